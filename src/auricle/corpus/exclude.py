"""The files that `--exclude` leaves out."""

import os
import re
from collections.abc import Iterable
from fnmatch import translate
from pathlib import Path

from auricle.corpus.jsonl import relative_path
from auricle.corpus.media import fold
from auricle.corpus.utterance import Utterance


class Exclusions:
    """Globs that name a file or a folder, anywhere inside a source or from the current folder.

    A `Path` in place of a glob names exactly one file or folder, which need not be there.
    """

    def __init__(self, globs: str | Iterable[str | Path]) -> None:
        given = [globs] if isinstance(globs, str) else list(globs)
        self._paths = {path.resolve() for path in given if isinstance(path, Path)}
        self._patterns = {glob: _compile(glob) for glob in given if isinstance(glob, str)}
        self.unused = list(self._patterns)

    def match(self, path: Path, root: Path) -> bool:
        if self._paths and path.resolve() in self._paths:
            return True
        if not self._patterns:
            return False
        # The folders above the source are not its own: *test* must not match /home/tester.
        inside = f"/{relative_path(path, root)}/"
        absolute = Path(os.path.normpath(path.absolute())).as_posix() + "/"
        matched = [
            glob
            for glob, (anywhere, from_here) in self._patterns.items()
            if anywhere.match(fold(inside)) or (from_here and from_here.match(fold(absolute)))
        ]
        self.unused = [glob for glob in self.unused if glob not in matched]
        return bool(matched)

    def filter(self, utterances: Iterable[Utterance], root: Path) -> tuple[Utterance, ...]:
        """Drop the utterances whose recordings are excluded."""
        kept = tuple(utterances)
        if not (self._patterns or self._paths):
            return kept
        root = root.resolve()
        recordings = {utterance.audio for utterance in kept if utterance.audio}
        dropped = {audio for audio in recordings if self.match(audio, root)}
        return tuple(utterance for utterance in kept if utterance.audio not in dropped)


def _compile(glob: str) -> tuple[re.Pattern[str], re.Pattern[str] | None]:
    glob = glob.replace("\\", "/").replace("/**/", "/*").removeprefix("./").rstrip("/")
    anywhere = re.compile(translate(fold(f"*/{re.sub(r'^[*]+/', '', glob)}/*")))
    if "/" not in glob or glob.startswith("*"):
        return anywhere, None
    return anywhere, re.compile(translate(fold(f"{Path(glob).resolve().as_posix()}/*")))
