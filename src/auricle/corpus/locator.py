"""Finding the recordings that a manifest names, on whichever system it was written."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from auricle.corpus.media import fold, without_media_suffix

_ABSOLUTE = re.compile("/|[A-Za-z]:/")


class Locator:
    """Turns the paths that a file gives into absolute ones, one spelling for each recording.

    Links to folders are followed. A link to a file keeps its name, because the target's name
    is often a hash.
    """

    def __init__(self, base: Path) -> None:
        self._base = _Folder(base)
        self._found: dict[str, Path] = {}
        self._folders = {"": self._base}

    def __call__(self, typed: str) -> Path:
        if (path := self._found.get(typed)) is None:
            if "\0" in typed:
                raise ValueError(f"{typed!r} cannot be the name of a file")
            head, slash, name = typed.replace("\\", "/").rpartition("/")
            if (folder := self._folders.get(head + slash)) is None:
                folder = self._folders[head + slash] = self._folder(head + slash)
            path = self._found[typed] = folder.find(name)
        return path

    def _folder(self, typed: str) -> _Folder:
        top = "~/" if typed.startswith("~/") else Path(typed).anchor
        if top not in self._folders:
            self._folders[top] = _Folder(Path.home() if top == "~/" else self._base.path / top)
        steps = Path(typed).parts[bool(top) :]
        folder = self._folders[top].below(steps)
        if not folder.names and _ABSOLUTE.match(typed):
            return self._moved(steps) or folder
        return folder

    def _moved(self, steps: tuple[str, ...]) -> _Folder | None:
        """C:/Users/ann/study/audio is `audio` in the folder `study` that holds the manifest."""
        places = {fold(step): at for at, step in enumerate(steps)}
        for home in (self._base.path, *self._base.path.parents):
            if (at := places.get(fold(home.name))) is not None:
                folder = _Folder(home).below(steps[at + 1 :])
                return folder if folder.names else None
        return None


class _Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._children: dict[str, _Folder] = {}
        with suppress(ValueError):  # The locale may be unable to spell it.
            self.path = Path(os.path.realpath(path))

    @cached_property
    def names(self) -> set[str]:
        try:
            return set(os.listdir(self.path))  # noqa: PTH208 (a Path each is slow)
        except OSError, ValueError:
            return set()

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The names by their folded forms, and recordings also by those without the extension."""
        spellings = defaultdict(list)
        for name in self.names:
            for key in {fold(name), fold(without_media_suffix(name))}:
                spellings[key].append(name)
        return spellings

    def below(self, steps: tuple[str, ...]) -> _Folder:
        folder = self
        for at, step in enumerate(steps):
            if step not in folder._children:
                similar = [step] if step in folder.names or step == ".." else folder._alike(step)
                if len(similar) != 1:
                    return _Folder(folder.path.joinpath(*steps[at:]))
                folder._children[step] = _Folder(folder.path / similar[0])
            folder = folder._children[step]
        return folder

    def _alike(self, name: str) -> list[str]:
        return [each for each in self._spellings.get(fold(name), ()) if fold(each) == fold(name)]

    def find(self, name: str) -> Path:
        """The named file, or else the only recording that differs in letter case or extension."""
        if name in self.names:
            return self.path / name
        key = fold(name)
        similar = [each for each in self._alike(name) if without_media_suffix(each) != each]
        similar = similar or self._recordings(key) or self._recordings(without_media_suffix(key))
        return self.path / (similar[0] if len(similar) == 1 else name)

    def _recordings(self, stem: str) -> list[str]:
        return [each for each in self._spellings.get(stem, ()) if fold(each) != stem]
