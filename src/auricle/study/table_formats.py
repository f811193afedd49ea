"""A table as Markdown, CSV or LaTeX. In each, users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable

from auricle.scoring.measures import spreadsheet_cell
from auricle.study.tables import Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # which a line break would take up
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "–": "--",
}


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))

    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(map(escaped, cells)) + " |"

    rule = "|---" * table.text_columns + "|--:" * (len(table.header) - table.text_columns) + "|"
    return "\n".join(
        [line(table.header), rule, *map(line, table.rows), "", escaped(table.note), ""]
    )


def as_csv(table: Table) -> str:
    def cell(value: object) -> object:
        return f"{value:.5g}" if isinstance(value, float) else spreadsheet_cell(value)

    text = io.StringIO()
    writer, keys = csv.writer(text), dict.fromkeys(key for each in table.records for key in each)
    writer.writerow(keys)
    writer.writerows([cell(record.get(key)) for key in keys] for record in table.records)
    return "\N{BYTE ORDER MARK}" + text.getvalue()


def as_latex(table: Table) -> str:
    """It needs the booktabs and adjustbox packages."""

    def escaped(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(_LATEX))

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{escaped(table.title)}. {escaped(table.note)}}}",
        r"\begin{adjustbox}{max width=\textwidth}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
