"""People's corrections: a journal that only grows, so that no two writers can lose one.

A correction names its recording by content and its speech by time. It holds no path and no id,
and so outlives a move of the corpus and a new segmentation.
"""

import json
import os
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field

from auricle.errors import AuricleError
from auricle.files import make_private_folder, remove_unfinished, write_atomically
from auricle.store.versions import refuse_newer

FORMAT = 2
"""Format 1 had no drafts and no places that are gone."""
JOURNAL = "journal.jsonl"

Purpose = Literal["queue", "dev", "recording"]
"""Why the speech was heard: the model doubted it, chance chose it, or its turn came."""


class Place(NamedTuple):
    recording: str
    """A digest of its bytes."""
    start: float
    end: float
    channel: int | None = None
    line: int = 0
    """Tells apart the utterances that have the same times."""


class Correction(BaseModel):
    """All that a person has said of one place."""

    model_config = ConfigDict(frozen=True)

    place: Place
    file: str
    """The recording's name when it was corrected."""
    purpose: Purpose
    text: str | None = None
    """None if only the speaker or the times were changed."""
    draft: str | None = None
    """The text of a place that a person has cut or joined, until they confirm one."""
    is_gone: bool = False
    """Whether it has been cut or joined into other places since."""
    speaker: str | None = None
    is_local: bool = False
    """Whether the speaker goes by that name in this recording alone."""
    role: str | None = None
    role_guessed: bool = False
    language: str | None = None
    untimed: bool = False
    replaces: list[str] = []
    """Digests of the people's texts that it was made over. Any other is later work."""


class Change(BaseModel):
    """One action, which is undone as a whole."""

    format: int = FORMAT
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    time: float = 0
    corrections: list[Correction] = []
    undoes: str | None = None
    dev: list[str] = []
    """Digests of the recordings that are kept for dev from now on."""


class Corrections:
    """What some changes amount to."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        self.changes: dict[str, Change] = {}
        self.dev: set[str] = set()
        self.files: set[str] = set()
        self._undone: set[str | None] = set()
        self._places: defaultdict[str, dict[Place, list[tuple[Change, Correction]]]]
        self._places = defaultdict(dict)
        for change in changes:
            self._take(change)

    def _take(self, change: Change) -> None:
        if self.changes.setdefault(change.id, change) is change:
            self._undone.add(change.undoes)
            self.dev.update(change.dev)
            for each in change.corrections:
                self.files.add(each.file)
                self._places[each.place.recording].setdefault(each.place, []).append((change, each))

    def latest(self, place: Place) -> tuple[Change, Correction] | None:
        made = self._places.get(place.recording, {}).get(place, ())
        standing = (pair for pair in made if pair[0].id not in self._undone)
        return max(standing, key=lambda pair: pair[0].time, default=None)

    def of(self, recording: str) -> list[Correction]:
        """Those that stand, the oldest first."""
        found = filter(None, map(self.latest, self._places.get(recording, ())))
        in_order = sorted(found, key=lambda pair: pair[0].time)
        return [correction for _, correction in in_order if not correction.is_gone]

    @property
    def recordings(self) -> set[str]:
        return {recording for recording in self._places if self.of(recording)}


class Journal(Corrections):
    """The corrections in one folder, which other processes may be adding to."""

    def __init__(self, folder: Path, others: Iterable[Change] = ()) -> None:
        """The `others` count too, but are kept elsewhere."""
        super().__init__(others)
        self._others = set(self.changes)
        self.folder, self._path = folder, folder / JOURNAL
        self._bytes_read = self._lines_read = 0
        self._last_line = b""
        self._last_time = max((change.time for change in self.changes.values()), default=0)
        self.refresh()

    def refresh(self) -> None:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._bytes_read - len(self._last_line))
            if file.read(len(self._last_line)) != self._last_line:  # Someone has replaced it.
                self._bytes_read = self._lines_read = file.seek(0)
                self._last_line = b""
            # Half a line is still being written, or was cut off before it was confirmed.
            for line in (line for line in file if line.endswith(b"\n") or _is_whole(line)):
                if line.strip():
                    self._take(change := self._parse(line))
                    self._last_time = max(self._last_time, change.time)
                self._bytes_read, self._last_line = self._bytes_read + len(line), line
                self._lines_read += line.endswith(b"\n")

    def _parse(self, line: bytes) -> Change:
        try:
            content = json.loads(line)
            refuse_newer(self._path, content["format"], FORMAT)
            return Change.model_validate(content)
        except ValueError, KeyError, TypeError:
            raise AuricleError(
                f"{self._path}:{self._lines_read + 1} is damaged. Mend or remove that line."
            ) from None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other writers out, with all that they have written read."""
        make_private_folder(self.folder)
        with FileLock(self.folder / ".lock", mode=0o600):
            remove_unfinished(self.folder)
            if not self._path.exists():
                # It was removed under us if anything has been read, so write that again.
                own = (each for id, each in self.changes.items() if id not in self._others)
                write_atomically(self._path, b"".join(map(_line, own)))
            self.refresh()
            yield

    def add(self, change: Change) -> Change:
        """On disk when this returns. The journal must be `held`."""
        change = change.model_copy(update={"time": max(time.time(), self._last_time + 1e-3)})
        self._append([change])
        return change

    def copy_from(self, other: Corrections) -> None:
        if other.changes.keys() - self.changes.keys():
            with self.held():
                self._append([each for id, each in other.changes.items() if id not in self.changes])

    def _append(self, changes: Iterable[Change]) -> None:
        with self._path.open("r+b") as file:
            file.truncate(self._bytes_read)
            file.seek(max(self._bytes_read - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.write(b"\n")
            file.writelines(map(_line, changes))
            file.flush()
            os.fsync(file.fileno())
        self.refresh()


def _is_whole(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


def _line(change: Change) -> bytes:
    content = {"format": FORMAT, **change.model_dump(exclude_defaults=True), "id": change.id}
    return json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
