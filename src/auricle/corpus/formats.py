"""Which reader takes which file. A new format joins `READERS` or `TRANSCRIPT_READERS`."""

from collections.abc import Callable
from pathlib import Path

from auricle.corpus.commonvoice import is_common_voice, read_common_voice
from auricle.corpus.fields import FIELDS
from auricle.corpus.jsonl import read_jsonl
from auricle.corpus.table import open_table, read_table
from auricle.corpus.text import UnreadableError
from auricle.corpus.transcripts.captions import read_captions
from auricle.corpus.transcripts.chat import read_chat
from auricle.corpus.transcripts.elan import read_eaf
from auricle.corpus.transcripts.nist import read_ctm, read_rttm, read_stm, read_trn
from auricle.corpus.transcripts.plain import read_txt
from auricle.corpus.transcripts.textgrid import read_textgrid
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Corpus

Reader = Callable[[Path], Corpus]
"""Gives a bad row as a problem, and raises `UnreadableError` for a file that is of no use."""


def _read_any_table(path: Path) -> Corpus:
    table = open_table(path)
    return read_common_voice(table) if is_common_voice(table) else read_table(table)


READERS: dict[str, Reader] = {
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".csv": _read_any_table,
    ".tsv": _read_any_table,
}

READERS_IF_NAMED: dict[str, Reader] = {".json": read_jsonl, ".txt": _read_any_table}
"""In a folder, files of these kinds are mostly settings and notes."""

TRANSCRIPT_READERS: dict[str, Callable[[Path], list[Transcript]]] = {
    ".cha": read_chat,
    ".textgrid": read_textgrid,
    ".eaf": read_eaf,
    ".vtt": read_captions,
    ".srt": read_captions,
    ".stm": read_stm,
    ".ctm": read_ctm,
    ".trn": read_trn,
    ".rttm": read_rttm,
    ".txt": read_txt,
}

NAME_THEIR_RECORDINGS = (".stm", ".ctm", ".rttm")
"""Each line of these names its recording, so the file's own name need say nothing."""

UNSUPPORTED = frozenset(
    {
        *(".lab", ".trs", ".exb", ".odt"),
        *(".xlsx", ".xls", ".ods", ".numbers", ".docx", ".doc", ".rtf", ".parquet", ".zip", ".gz"),
    }
)
"""Files that are likely to hold transcripts, so that the user should hear when they go unread."""


def is_text_table(path: Path) -> bool:
    """Whether a .txt file is a table. A transcript, too, can open with the line `Transcript`."""
    names = _header(path)
    return "audio" in names or ("text" in names and len(FIELDS.keys() & names) > 1)


def is_measures(path: Path) -> bool:
    """Whether this is the table that `transcribe` writes beside its transcripts."""
    return path.name == "measures.csv" and "text" not in _header(path)


def _header(path: Path) -> tuple[str, ...]:
    try:
        return open_table(path).names
    except UnreadableError:
        return ()
