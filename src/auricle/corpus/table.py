"""CSV and TSV tables, as spreadsheets save them and as people type them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from auricle.corpus import limits
from auricle.corpus.fields import AMBIGUOUS_COMMA, FIELDS, name_fields
from auricle.corpus.notices import warn_once
from auricle.corpus.rows import Row, read_rows
from auricle.corpus.text import UnreadableError, read_lines, stream_lines
from auricle.corpus.utterance import Corpus, Origin, Problem

DELIMITERS = ",\t;|"
HEADER_WITHIN_LINES = 20
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "NULL"})
TIMES = ("start", "end", "duration")


@dataclass(frozen=True)
class Table:
    path: Path
    header: str
    header_index: int
    delimiter: str
    names: tuple[str, ...]

    @cached_property
    def lines(self) -> list[str]:
        """Read only now, as a large table of something else may lie among the recordings."""
        return read_lines(self.path)

    def rows(self, *, quoted: bool = True) -> Iterator[tuple[Origin, Row] | Problem]:
        """Each row's filled cells, by name. Empty rows and repeats of the header are skipped."""
        header = _cells(self.header, self.delimiter)
        width = len(self.names)
        for number, cells in self._records(quoted):
            origin = Origin(self.path, number)
            if cells is None:
                yield Problem(
                    origin,
                    'a quotation mark is not doubled as "", or is not closed within '
                    f"{csv.field_size_limit():,} characters and {limits.LINES_IN_A_ROW:,} lines",
                )
            elif any(cells[width:]):
                yield Problem(
                    origin,
                    f"{len(cells)} cells under a header of {width}: "
                    f"put text that holds {self.delimiter!r} in quotation marks",
                )
            elif any(cells) and cells != header:
                pairs = zip(self.names, cells, strict=False)
                yield origin, {name: cell for name, cell in pairs if cell}

    def _records(self, quoted: bool) -> Iterator[tuple[int, list[str] | None]]:
        index = self.header_index + 1
        while index < len(self.lines):
            line = self.lines[index].lstrip("\ufeff")
            cells: list[str] | None = line.split(self.delimiter)
            length = 1
            if quoted and '"' in line:
                if record := self._quoted_record(index):
                    cells, length = record
                elif self.delimiter != "\t":  # Most programs write tabs with no quoting at all.
                    cells = None
            yield index + 1, cells and [cell.strip() for cell in cells]
            index += length

    def _quoted_record(self, index: int) -> tuple[list[str], int] | None:
        """The cells that start on this line, and how many lines they take."""
        stop = min(index + limits.LINES_IN_A_ROW, len(self.lines))
        rest = (self.lines[at].rstrip(" ") + "\n" for at in range(index, stop))
        reader = csv.reader(rest, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            return None
        # Two stray quotation marks would otherwise swallow all the rows between them.
        taken = [line for line in self.lines[index : index + reader.line_num] if line]
        full = max(len(self.names) - 1, 1)
        if len(taken) > 1 and all(line.count(self.delimiter) >= full for line in taken):
            return None
        return cells, reader.line_num


def open_table(path: Path) -> Table:
    """Find the header and the delimiter: the pair that names the most fields."""
    lines = list(islice(stream_lines(path), HEADER_WITHIN_LINES))
    if not any(map(str.strip, stream_lines(path))):
        raise UnreadableError(Origin(path), "the file is empty", is_error=False)

    def known(candidate: tuple[int, str]) -> tuple[int, int, int]:
        index, delimiter = candidate
        names = name_fields(tuple(_cells(lines[index], delimiter)))
        return len(FIELDS.keys() & names), -index, len(names)

    top = range(len(lines))
    index, delimiter = max(((at, mark) for at in top for mark in DELIMITERS), key=known)
    cells = _cells(lines[index], delimiter)
    while cells and not cells[-1]:
        cells.pop()
    names = name_fields(tuple(cell or f"column {at}" for at, cell in enumerate(cells, 1)))
    for name, count in Counter(names).items():
        if count > 1:
            raise UnreadableError(Origin(path, index + 1), f"two columns are called {name!r}")
    return Table(path, lines[index], index, delimiter, names)


def read_table(table: Table) -> Corpus:
    if "audio" not in table.names and "text" not in table.names:
        found = ", ".join(table.names)[:80]
        raise UnreadableError(
            Origin(table.path, table.header_index + 1),
            f"not read, as no column is called audio or text (the header is: {found})",
            is_error=False,
        )
    items = list(table.rows())
    rows = [item for item in items if not isinstance(item, Problem)]
    warnings = [*_drop_missing_values(rows), *_half_timed(rows)]
    _settle_decimal_commas([row for _, row in rows], table.delimiter)
    if any("audio" in row for _, row in rows):
        items = [_unless_hollow(item) for item in items]
    return read_rows([*items, *warnings], table.path.parent)


def _drop_missing_values(rows: list[tuple[Origin, Row]]) -> list[Problem]:
    """R writes NA in an empty cell. That can be a speaker's name, but is no transcript or time."""
    dropped = [
        Problem(origin, f"{name} is {row.pop(name)}, which is taken as empty")
        for origin, row in rows
        for name in ("text", "start", "end")
        if row.get(name) in MISSING
    ]
    return warn_once(dropped)


def _half_timed(rows: list[tuple[Origin, Row]]) -> list[Problem]:
    if not any("start" in row and "end" in row for _, row in rows):
        return []
    return [
        Problem(origin, f"{empty} is empty, so the recording's {empty} is used", is_error=False)
        for origin, row in rows
        for empty, filled in (("start", "end"), ("end", "start"))
        if filled in row and empty not in row
    ]


def _settle_decimal_commas(rows: list[Row], delimiter: str) -> None:
    """1,234 alone could be thousands. Semicolons, or a time such as 1,5, show that it is not."""
    times = [(row, name) for row in rows for name in TIMES if "," in row.get(name, "")]
    unclear = [(row, name) for row, name in times if AMBIGUOUS_COMMA.fullmatch(row[name])]
    if any(re.search(r",\d+\.", row[name]) for row, name in times):
        return
    if delimiter == ";" or len(unclear) < len(times):
        for row, name in unclear:
            row[name] = row[name].replace(",", ".")


def _unless_hollow(item: tuple[Origin, Row] | Problem) -> tuple[Origin, Row] | Problem:
    """A total or a note under the table is no utterance."""
    if isinstance(item, Problem) or "audio" in item[1] or "text" in item[1]:
        return item
    return Problem(item[0], "the row has neither audio nor text")


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]
