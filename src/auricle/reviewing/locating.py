"""Finding recordings again, and knowing them by their bytes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from auricle.corpus.earlier_output import most_alike
from auricle.corpus.media import fold
from auricle.corpus.read import read_corpus
from auricle.errors import AuricleError
from auricle.files import file_digest


def content_of(audio: Path) -> str:
    status = audio.stat()
    return _digest(audio, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4096)
def _digest(audio: Path, size: int, written: int) -> str:
    return file_digest(audio)


class Locator:
    def __init__(self, corpus: Path | None) -> None:
        """`corpus` is where the user says that the recordings are now."""
        self._namesakes: defaultdict[str, set[Path]] = defaultdict(set)
        for row in read_corpus(corpus) if corpus else ():
            if row.audio:
                self._namesakes[fold(row.audio.name)].add(row.audio)

    def is_there(self, places: Sequence[Path]) -> bool:
        """Whether `find` has any file to try."""
        return any(map(Path.is_file, places)) or fold(places[0].name) in self._namesakes

    def find(self, places: Sequence[Path], content: str | None = None) -> Path:
        """One of the places, or else a file of that name: with this content, if it is known."""
        namesakes = self._namesakes.get(fold(places[0].name), set())
        likeliest = filter(None, [*places, most_alike(places[0], namesakes)])
        files = [path for path in (*likeliest, *(namesakes if content else ())) if path.is_file()]
        for path in files:
            if content in (None, content_of(path)):
                return path
        raise missing(files[0], "has changed since it was heard") if files else missing(places[0])


def missing(path: Path, fault: str = "is not there") -> AuricleError:
    return AuricleError(
        f"The recording {path} {fault}. If the recordings have moved, say where they are now: "
        "add --corpus PATH to `auricle review`."
    )
