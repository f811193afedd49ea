"""Mozilla Common Voice: tab-separated lists beside a folder of clips."""

from collections.abc import Collection
from pathlib import Path

from auricle.corpus.rows import read_rows
from auricle.corpus.table import Table
from auricle.corpus.utterance import Corpus


def common_voice_list(folder: Path, names: Collection[str]) -> Path | None:
    """The one list to read, if this folder that holds `names` is a release.

    The train, dev and test lists are parts of it, and nobody vouches for the text of the others.
    """
    return folder / "validated.tsv" if "validated.tsv" in names and "clips" in names else None


def is_common_voice(table: Table) -> bool:
    header = table.header.lower()
    return "audio" in table.names and "client_id" in header and "sentence" in header


def read_common_voice(table: Table) -> Corpus:
    folder = table.path.parent
    rows = list(table.rows(quoted=_quotes_cells(table)))
    has_folders = any(isinstance(row, tuple) and "/" in row[1].get("audio", "") for row in rows)
    in_clips = (folder / "clips").is_dir() and not has_folders
    return read_rows(rows, folder / "clips" if in_clips else folder)


def _quotes_cells(table: Table) -> bool:
    """In most releases no cell is quoted, and quotation marks belong to the sentences."""
    if table.delimiter != "\t" or '"' in table.header:
        return True
    return any('""' in line for line in table.lines)
