"""Folders that stand for one another, such as transcripts/cookie and media/cookie."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from auricle.corpus.media import MEDIA_SUFFIXES, fold, is_hidden

Subject = tuple[str, ...]

KINDS = frozenset(
    {
        *("transcript", "transcripts", "transcription", "transcriptions", "trans", "corrected"),
        *("annotation", "annotations", "text", "texts", "txt", "captions", "subtitles", "subs"),
        *("cha", "chat", "clan", "eaf", "elan", "textgrid", "textgrids", "praat"),
        *("vtt", "srt", "stm", "ctm", "trn", "rttm"),
        *("media", "audio", "audios", "video", "videos", "sound", "sounds", "recordings", "files"),
        *("wav", "wavs", "0wav", "mp3", "mp3s", "mp4", "m4a", "flac"),
        *("raw", "original", "originals"),
        *("錄音", "录音", "音頻", "音频", "轉錄", "转录", "逐字稿", "文本"),
    }
)
"""Words that say what kind of file a folder holds, and nothing of who speaks or of what."""
LEVELS_UP = 4
"""How far above a transcript's folder a parallel tree may branch off."""


def subject(folder: Path) -> Subject:
    """Equal for parallel folders: `Pitt-media/cookie/0wav` and `Pitt/cookie` give one value."""
    return tuple(filter(None, map(_without_kinds, folder.parts)))


@lru_cache(maxsize=1 << 16)
def _without_kinds(name: str) -> str:
    return " ".join(word for word in re.split(r"[\s_-]+", fold(name)) if word not in KINDS)


def steps_between(one: Path, other: Path) -> int:
    return len({one, *one.parents} ^ {other, *other.parents})


class Surroundings:
    """Looks on the disk for the recordings parallel to a folder. No folder is listed twice."""

    def __init__(self) -> None:
        self._listings: dict[Path, tuple[dict[str, list[Path]], list[Path]]] = {}
        self._found: dict[Path, dict[str, list[Path]]] = {}

    def recordings(self, folder: Path) -> dict[str, list[Path]]:
        """By their folded stems."""
        if folder not in self._found:
            found = self._found[folder] = defaultdict(list)
            tops = (folder, *folder.parents[:LEVELS_UP])
            wanted = subject(folder)
            parallel = (p for top in tops for p in self._descend(top, wanted[len(subject(top)) :]))
            for each in dict.fromkeys(parallel):
                for path in self._list(each)[1]:
                    found[fold(path.stem)].append(path)
        return self._found[folder]

    def _descend(self, folder: Path, rest: Subject, kinds_left: int = 3) -> Iterator[Path]:
        children = self._list(folder)[0]
        if not rest:
            yield folder
        for child in children.get(rest[0], ()) if rest else ():
            yield from self._descend(child, rest[1:], kinds_left)
        for child in children.get("", ()) if kinds_left else ():
            yield from self._descend(child, rest, kinds_left - 1)

    def _list(self, folder: Path) -> tuple[dict[str, list[Path]], list[Path]]:
        """The folders in it, by what is left of their names, and its recordings."""
        if folder not in self._listings:
            children, recordings = self._listings[folder] = defaultdict(list), []
            try:
                paths = sorted(p for p in folder.iterdir() if not is_hidden(p.name))
            except OSError, ValueError:
                paths = []
            # What is no folder gives an empty listing later, which saves asking about each file.
            for path in paths:
                if path.suffix.lower() in MEDIA_SUFFIXES:
                    recordings.append(path)
                else:
                    children[_without_kinds(path.name)].append(path)
        return self._listings[folder]
