"""`report.html`: one page that needs no other file and no network."""

from datetime import timedelta
from pathlib import Path

from auricle.adaptation.findings import FINDINGS, REPORT, Findings
from auricle.adaptation.pages import ACCENT, COLOURS, INK, MUTED, as_image, new_plot, templates
from auricle.files import write_atomically


def write_report(run: Path, findings: Findings) -> None:
    write_atomically(run / REPORT, render_report(findings))
    write_atomically(run / FINDINGS, findings.model_dump_json(indent=2))


def render_report(findings: Findings) -> str:
    environment = templates()
    environment.filters["percent"] = lambda rate: "–" if rate is None else f"{rate:.1f}%"
    environment.filters["clock"] = lambda seconds: timedelta(seconds=round(seconds))
    measure = "CER" if findings.unit == "character" else "WER"
    return environment.get_template("adaptation/report.html.jinja").render(
        run=findings,
        measure=measure,
        rounds_plot=findings.validated and _error_by_round(findings, measure),
        ranks_plot=findings.ranks and _quality_by_rank(findings, measure),
        reliability_plot=_reliability(findings),
    )


def _error_by_round(findings: Findings, measure: str) -> str:
    figure, axes = new_plot(None, f"Dev {measure} (%)")
    names = [each.name for each in findings.rounds]
    lines = axes.plot(
        names, [each.error_rate for each in findings.rounds], "o-", color=ACCENT, linewidth=2.5
    )
    labels = ["all"]
    roles = list(findings.rounds[0].by_role)
    for role, colour in zip(roles if len(roles) > 1 else (), COLOURS, strict=False):
        lines += axes.plot(
            names, [each.by_role[role] for each in findings.rounds], ".--", color=colour
        )
        labels.append(role)
    delivered = findings.delivered_round
    lines += axes.plot(
        delivered.name, delivered.error_rate, "o", markersize=15, fillstyle="none", color=INK
    )
    legend = axes.legend(
        lines, [*labels, "delivered"], frameon=False, ncols=len(lines), loc="lower left"
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # A role is the user's text.
    axes.set_ylim(bottom=0)
    return as_image(figure)


def _quality_by_rank(findings: Findings, measure: str) -> str:
    figure, axes = new_plot("Rank, from the most confident", f"Label {measure} (%)")
    first = {
        n: rank.first_error_rate
        for n, rank in enumerate(findings.ranks, 1)
        if rank.first_error_rate is not None
    }
    last = {
        n: rank.last_error_rate
        for n, rank in enumerate(findings.ranks, 1)
        if rank.last_error_rate is not None
    }
    shift = 0.19 if last else 0
    for rates, side, colour, label in (
        (first, -shift, MUTED, "first labels"),
        (last, shift, ACCENT, "as last learnt"),
    ):
        if rates:
            bars = axes.bar(
                [n + side for n in rates], list(rates.values()), 0.38, color=colour, label=label
            )
            axes.bar_label(bars, fmt="%.0f", padding=2)
    axes.set_xticks(range(1, len(findings.ranks) + 1))
    axes.margins(y=0.12)
    axes.legend(frameon=False, loc="upper left")
    return as_image(figure)


def _reliability(findings: Findings) -> str | None:
    if findings.confidence_kind not in findings.confidence:
        return None
    bins = findings.confidence[findings.confidence_kind].reliability
    figure, axes = new_plot("Confidence", "Share of words that were right")
    axes.plot([0, 1], [0, 1], ":", color=MUTED, label="perfect calibration")
    confidences, accuracies = [each.confidence for each in bins], [each.accuracy for each in bins]
    most = max(each.count for each in bins)
    areas = [15 + 250 * each.count / most for each in bins]
    axes.scatter(
        confidences, accuracies, areas, color=ACCENT, clip_on=False, label="words, by area"
    )
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False, loc="lower right", markerscale=0.6)
    return as_image(figure)
