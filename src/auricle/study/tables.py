"""What a study's tables hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from auricle.study.results import Results, Row, Score

NOTHING = "–"
BETTER, WORSE = "*", "†"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str
    text_columns: int
    """So many columns at the left are words, and the rest are numbers."""
    records: Sequence[dict[str, object]]
    """The same figures, a plain number to a cell, for the CSV file."""


def tables(results: Results) -> dict[str, Table]:
    found = {"errors": _errors(results)}
    if "ranks" in results.show and (ranked := [r for r in results.rows if any(r.first_ranks)]):
        found["ranks"] = _ranks(results, ranked)
    if "voices" in results.show and any(row.voices for row in results.rows):
        found["voices"] = _voices(results)
    return found


def title_of(row: Row) -> str:
    return ": ".join(filter(None, (row.system.name, row.system.about)))


def _at_its_point(row: Row) -> str:
    return title_of(row) + ("" if row.system.swept is None else f", at {row.system.swept:g}")


def _errors(results: Results) -> Table:
    headline = results.headline

    def of_headline(describe: Callable[[Score], str]) -> list[str]:
        return [describe(s) if (s := row.score(headline)) else "" for row in results.rows]

    rows = results.rows
    columns = {
        "System": [row.system.name for row in rows],
        "Description": [row.system.about for row in rows],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    text_columns = len(columns)
    if results.sweep:
        columns[results.sweep] = [_number(row.system.swept, "g") for row in rows]
    scored = dict.fromkeys((s.test, s.role) for row in rows for s in row.scores)
    for test, role in scored or [(headline, None)]:
        name = f"{test}, {role}" if role else test
        columns[name] = ["failed" if row.failure else _rate(row.score(test, role)) for row in rows]
    columns |= {
        f"95% interval, {headline}": of_headline(
            lambda s: "{:.1f} to {:.1f}".format(*s.interval) if s.interval else ""
        ),
        "Fewer errors": of_headline(lambda s: _number(s.fewer_errors, ".1f", "%")),
        "Gap closed": of_headline(lambda s: _number(s.gap_closed, ".0f", "%")),
        "Hours trained": [_number(row.hours, ".1f") for row in rows],
        "RTF": [f"{row.speed.real_time_factor:.2g}" if row.speed else "" for row in rows],
        "Parameters a speaker": [_number(row.parameters, ",") for row in rows],
    }
    for corpus in dict.fromkeys(corpus for row in rows for corpus in row.system.paper):
        columns[f"Paper, {corpus}"] = [_number(r.system.paper.get(corpus), ".2f") for r in rows]
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    cells = [[cell or NOTHING for cell in line] for line in zip(*columns.values(), strict=True)]
    unscored: list[Score | None] = [None]
    records = [_record(row, score) for row in rows for score in row.scores or unscored]
    return Table(results.title, [*columns], cells, _errors_note(results), text_columns, records)


def _errors_note(results: Results) -> str:
    sentences = [f"{results.measure} in percent."]
    if any(len(row.system.seeds) > 1 for row in results.rows):
        sentences += ["Means over seeds, ± their standard deviation."]
    if results.baseline:
        sentences += [
            f"{BETTER} and {WORSE} mark significantly fewer and more errors than system "
            f"{results.baseline} (MAPSSWE, p < 0.05). Fewer errors is relative to it, on "
            f"{results.headline}."
        ]
    if results.gap:
        sentences += ["The gap runs from system {} to system {}.".format(*results.gap)]
    if devices := sorted({row.speed.device for row in results.rows if row.speed}):
        sentences += [f"RTF is the real-time factor on {' or '.join(devices)}."]
    return " ".join(sentences)


def _rate(score: Score | None) -> str:
    if score is None:
        return ""
    mark = (BETTER if (score.fewer_errors or 0) > 0 else WORSE) if score.is_significant else ""
    spread = "" if score.deviation is None or score.role else f" ± {score.deviation:.1f}"
    return f"{score.error_rate:.1f}{mark}{spread}"


def _number(value: float | None, format: str, unit: str = "") -> str:
    return "" if value is None else f"{value:{format}}{unit}"


def _record(row: Row, score: Score | None) -> dict[str, object]:
    system = row.system
    low, high = (score and score.interval) or (None, None)
    return {
        "system": system.name,
        "about": system.about,
        "swept": system.swept,
        "seeds": len(score.by_seed) if score else 0,
        **{key: getattr(score, key, None) for key in ("test", "role", "error_rate", "deviation")},
        "interval_low": low,
        "interval_high": high,
        **{key: getattr(score, key, None) for key in ("fewer_errors", "p_value", "gap_closed")},
        "hours_trained": row.hours,
        "real_time_factor": row.speed and row.speed.real_time_factor,
        "parameters_a_speaker": row.parameters,
        "failure": row.failure,
        **{f"paper_{corpus}": rate for corpus, rate in system.paper.items()},
    }


def _ranks(results: Results, ranked: Sequence[Row]) -> Table:
    lines, firsts = [], []
    for row in ranked:
        if row.first_ranks not in firsts:  # Systems often share theirs.
            firsts.append(row.first_ranks)
            lines.append((f"First labels of {_at_its_point(row)}", row.first_ranks))
        lines.append((_at_its_point(row), row.last_ranks))
    count = max(len(rates) for _, rates in lines)
    return Table(
        "Label quality by rank",
        ["Labels", *(f"Rank {number + 1}" for number in range(count))],
        [
            [name, *(_number(rate, ".1f") or NOTHING for rate in [*rates, *[None] * count][:count])]
            for name, rates in lines
        ],
        f"{results.measure} in percent of each system's pseudo-labels as it last learnt them, "
        "against the hidden transcripts. Rank 1 is the most trusted fifth.",
        1,
        [
            {"labels": name, "rank": number, "error_rate": rate}
            for name, rates in lines
            for number, rate in enumerate(rates, start=1)
        ],
    )


def _voices(results: Results) -> Table:
    lines = [
        (
            _at_its_point(row),
            row.voices.determinants[0],
            row.voices.determinants[1],
            100 * row.voices.within,
        )
        for row in results.rows
        if row.voices
    ]
    return Table(
        "Consistency of speakers' representations",
        ["System", "Determinant, speaker A", "Determinant, speaker B", "Variance within speakers"],
        [[name, f"{a:.2g}", f"{b:.2g}", f"{within:.0f}%"] for name, a, b, within in lines],
        "Lower is more consistent. The determinants are of the covariance of two speakers' points "
        f"on a t-SNE map of unit variance. The last column is of all {results.headline} speakers, "
        "before t-SNE.",
        1,
        [
            dict(zip(("system", "determinant_a", "determinant_b", "within"), line, strict=True))
            for line in lines
        ],
    )
