"""Finding and naming recordings, without opening them."""

import os
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from pathlib import Path

MEDIA_SUFFIXES = frozenset(
    {
        *(".wav", ".wave", ".w64", ".rf64", ".bwf", ".aif", ".aiff", ".aifc", ".au", ".caf"),
        *(".sph", ".flac", ".ape", ".wv", ".mp2", ".mp3", ".mpga", ".m4a", ".m4b", ".aac", ".ac3"),
        *(".ogg", ".oga", ".opus", ".spx", ".wma", ".amr", ".gsm", ".dss", ".mka", ".weba"),
        *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv"),
        *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".vob", ".mxf", ".dv", ".3gp", ".3gpp", ".3g2"),
    }
)


def fold(name: str) -> str:
    """A file name as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def without_media_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in MEDIA_SUFFIXES else name


def longest_ending(recording: str, names: Container[str]) -> str | None:
    """The folded name, without an extension, that has the most of this recording's path."""
    steps = without_media_suffix(fold(recording)).split("/")
    endings = ("/".join(steps[first:]) for first in range(len(steps)))
    return next((ending for ending in endings if ending in names), None)


class Locator:
    """Turns the paths that a file gives into absolute ones, one spelling for each recording.

    Links to folders are followed. A link to a file keeps its name, because the target's name
    is often a hash.
    """

    def __init__(self, base: Path) -> None:
        self._base = base
        self._found: dict[str, Path] = {}
        self._folders: dict[str, _Folder] = {}

    def __call__(self, typed: str) -> Path:
        if (path := self._found.get(typed)) is None:
            if "\0" in typed:
                raise ValueError(f"{typed!r} cannot be the name of a file")
            head, slash, name = typed.replace("\\", "/").rpartition("/")
            if (folder := self._folders.get(head + slash)) is None:
                given = Path.home() / head[2:] if typed.startswith("~/") else head + slash
                folder = self._folders[head + slash] = _Folder(self._base / given)
            path = self._found[typed] = folder.find(name)
        return path


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path = Path(os.path.realpath(path))
        try:
            self._names = set(os.listdir(self._path))  # noqa: PTH208 (a Path each is slow)
        except OSError:
            self._names = set()
        self._spellings: dict[str, list[str]] | None = None

    def find(self, name: str) -> Path:
        """The named file, or else the only recording that differs in letter case or extension."""
        if name in self._names or not self._names:
            return self._path / name
        if self._spellings is None:
            self._spellings = {}
            for other in self._names:
                if (stem := without_media_suffix(other)) != other:
                    self._spellings.setdefault(fold(other), []).append(other)
                    self._spellings.setdefault(fold(stem), []).append(other)
        key = fold(name)
        similar = self._spellings.get(key) or self._spellings.get(without_media_suffix(key), [])
        return self._path / (similar[0] if len(similar) == 1 else name)


def short_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Name each path by its stem, with only as many folders in front as tell it from the others."""
    names: dict[Path, str] = {}
    left = list(dict.fromkeys(paths))
    stems = Counter((*path.parts[:-1], path.stem) for path in left)
    steps = {}
    for path in left:
        parts = (*path.parts[:-1], path.stem)
        steps[path] = (parts if stems[parts] == 1 else path.parts)[path.is_absolute() :]
    depth = 1
    while left:
        tails = ["/".join(steps[path][-depth:]) for path in left]
        counts = Counter(tails)
        unsettled = []
        for path, tail in zip(left, tails, strict=True):
            if counts[tail] == 1 or depth >= len(steps[path]):
                names[path] = tail
            else:
                unsettled.append(path)
        left = unsettled
        depth += 1
    return names
