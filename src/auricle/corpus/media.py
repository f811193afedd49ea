"""Finding and naming recordings, without opening them."""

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
_SYSTEM_FILES = frozenset(
    {"thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "__macosx", "icon\r"}
    | {"#recycle", "#snapshot", "@eadir", "lost+found"}
)


def is_hidden(name: str) -> bool:
    """Whether a system or an editor keeps this for itself. A disk's bin holds deleted files."""
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES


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
