"""The lines of the formats in which spacing means nothing."""

from pathlib import Path

from auricle.corpus import limits
from auricle.corpus.text import UnreadableError, stream_lines
from auricle.corpus.transcripts.roles import one_line
from auricle.corpus.utterance import Origin


def tidy_lines(path: Path, most_bytes: int = limits.TRANSCRIPT_BYTES) -> list[str]:
    lines = list(map(one_line, stream_lines(path, most_bytes)))
    if not any(lines):
        raise UnreadableError(Origin(path), "is empty", is_error=False)
    return lines
