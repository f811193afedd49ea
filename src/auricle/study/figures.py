"""A study's figures."""

from collections import defaultdict
from itertools import cycle, product

from matplotlib.figure import Figure
from matplotlib.text import Text

from auricle.adaptation.pages import ACCENT, COLOURS, INK, MUTED, new_plot
from auricle.study.results import Results, Row, Score
from auricle.study.tables import title_of

MAPS_IN_A_LINE = 3


def figures(results: Results) -> dict[str, Figure]:
    scored = [(row, score) for row in results.rows if (score := row.score(results.headline))]
    label = f"{results.measure} on {results.headline} (%)"
    found = {}
    if scored:
        found["errors"] = (_sweep if results.sweep else _by_system)(results, scored, label)
    if "voices" in results.show and (mapped := [row for row in results.rows if row.voices]):
        found["voices"] = _voices(mapped)
    for figure in found.values():
        for text in figure.findobj(Text):
            text.set_parse_math(False)  # Names are the user's text.
    return found


def _by_system(results: Results, scored: list[tuple[Row, Score]], label: str) -> Figure:
    figure, axes = new_plot(f"{label}, with each seed in grey", "")
    figure.set_figheight(1 + 0.3 * len(scored))
    for place, (row, score) in enumerate(scored):
        axes.plot(score.by_seed, [place] * len(score.by_seed), "|", color=MUTED, markersize=11)
        axes.plot(score.error_rate, place, "o", color=ACCENT)
        if row.system.name == results.baseline:
            axes.axvline(score.error_rate, color=INK, linestyle=":", linewidth=1)
    axes.set_yticks(range(len(scored)), [_short(title_of(row)) for row, _ in scored])
    axes.set_ylim(len(scored) - 0.5, -0.5)
    return figure


def _sweep(results: Results, scored: list[tuple[Row, Score]], label: str) -> Figure:
    figure, axes = new_plot((results.sweep or "").replace("_", " "), label)
    series = defaultdict(list)
    for row, score in scored:
        series[title_of(row)].append((row.system.swept, score.error_rate))
    lines = []
    styles = cycle(product("os^", (ACCENT, *COLOURS, INK)))
    for points, (marker, colour) in zip(series.values(), styles, strict=False):
        if swept := sorted((x, y) for x, y in points if x is not None):
            lines += axes.plot(*zip(*swept, strict=True), marker=marker, color=colour)
        else:
            lines.append(axes.axhline(points[0][1], color=colour, linestyle="--"))
    axes.set_xticks(sorted({row.system.swept for row, _ in scored if row.system.swept is not None}))
    figure.set_figheight(3.3 + 0.12 * len(lines))
    names = [*map(_short, series)]
    figure.legend(lines, names, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _voices(rows: list[Row]) -> Figure:
    lines = -(-len(rows) // MAPS_IN_A_LINE)
    figure = Figure(figsize=(7.6, 2.6 * lines), layout="constrained")
    for place, row in enumerate(rows, start=1):
        assert row.voices is not None
        axes = figure.add_subplot(lines, MAPS_IN_A_LINE, place, xticks=[], yticks=[])
        speakers = zip("AB", row.voices.points, row.voices.determinants, strict=True)
        for (name, points, size), style in zip(speakers, ("o", "^"), strict=True):
            colour = ACCENT if name == "A" else COLOURS[0]
            label = f"{name} ({size:.2g})"
            axes.plot(*zip(*points, strict=True), style, color=colour, markersize=4, label=label)
        axes.set_title(_short(title_of(row), 30), fontsize=10)
        axes.set_aspect("equal", adjustable="datalim")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize=8)
    return figure


def _short(text: str, length: int = 48) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
