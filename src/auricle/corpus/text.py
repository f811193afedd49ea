"""Text files as numbered lines."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from auricle.corpus import limits
from auricle.corpus.utterance import Origin, Problem
from auricle.errors import AuricleError

_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class UnreadableError(AuricleError):
    """A whole file is of no use. Reading goes on with the other files."""

    def __init__(self, origin: Origin, message: str, *, is_error: bool = True) -> None:
        self.problem = Problem(origin, message, is_error)
        super().__init__(str(self.problem))


@contextmanager
def reading(path: Path, most_bytes: int) -> Iterator[None]:
    """Refuse a file that is too large, and name one that the system fails to read."""
    try:
        if (size := path.stat().st_size) > most_bytes:
            message = f"has {size / 1e6:,.0f} MB, and the limit is {most_bytes / 1e6:,.0f} MB"
            raise UnreadableError(Origin(path), f"{message}: divide it, or leave it out")
        if not path.is_file():  # Reading a pipe could wait for ever.
            raise UnreadableError(Origin(path), "not a file")
        yield
    except OSError as error:
        raise UnreadableError(Origin(path), f"cannot be read ({error.strerror})") from None


def stream_lines(path: Path, most_bytes: int = limits.LIST_BYTES) -> Iterator[str]:
    """The lines of a UTF-8 file, without their endings, as an editor counts them."""
    # Bad bytes are let through, and looked for in each line, to give that line's number.
    with (
        reading(path, most_bytes),
        path.open(encoding="utf-8-sig", errors="surrogateescape") as file,
    ):
        number, ending = 0, "\n"
        while ending:
            line, ending, _ = file.readline(limits.LINE_CHARACTERS + 1).partition("\n")
            number += 1
            if not line.isascii() and _NOT_UTF8.search(line):
                message = 'not UTF-8 text: save the file as UTF-8 (in a spreadsheet, "CSV UTF-8")'
                raise UnreadableError(Origin(path, number), message)
            if len(line) > limits.LINE_CHARACTERS:
                message = f"the line is over the limit of {limits.LINE_CHARACTERS:,} characters"
                raise UnreadableError(Origin(path, number), message)
            yield line


def read_lines(path: Path, most_bytes: int = limits.LIST_BYTES) -> list[str]:
    return list(stream_lines(path, most_bytes))
