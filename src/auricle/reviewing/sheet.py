"""A list of utterances to work through: a queue, or one recording."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from auricle.adaptation.overlay import Placed, corrected
from auricle.corpus.naming import local_prefix
from auricle.corpus.utterance import Utterance
from auricle.reviewing.clips import Span
from auricle.reviewing.locating import Locator
from auricle.store.corrections import Corrections, Place, Purpose
from auricle.store.queue import Draft, Queue


def is_checked(row: Utterance) -> bool:
    return row.text is not None and row.source != "model"


class Sheet(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def purpose(self) -> Purpose: ...

    def lines(self, corrections: Corrections) -> list[Placed]:
        """As they stand now."""

    def progress(self, corrections: Corrections) -> tuple[int, int]:
        """How many lines are checked, and how many there are."""

    def voices(self, place: Place) -> Sequence[Utterance]:
        """A row for each other speaker who is known in this recording."""

    def sound(self, place: Place) -> tuple[Path, Sequence[Span]]:
        """The recording, and all the spans of it that may be played."""


@dataclass
class QueueSheet:
    name: str
    purpose: Purpose
    drafts: Sequence[Draft]
    queue: Queue
    folder: Path
    locator: Locator

    def __post_init__(self) -> None:
        self._lines = [
            (Place(d.recording, d.start, d.end, d.channel), d.row(self.places(d.recording)[0]))
            for d in self.drafts
        ]
        self._spans: defaultdict[str, list[Span]] = defaultdict(list)
        for draft in (*self.queue.dev, *self.queue.doubtful):
            self._spans[draft.recording].append((draft.start, draft.end))

    def places(self, recording: str) -> list[Path]:
        known = self.queue.recordings[recording]
        beside = os.path.normpath(self.folder.resolve() / known.relative)
        return [Path(beside), Path(known.absolute)]

    def lines(self, corrections: Corrections) -> list[Placed]:
        def now(place: Place, row: Utterance) -> Utterance:
            latest = corrections.latest(place)
            return corrected(row, latest[1], local_prefix([row])) if latest else row

        return [(place, now(place, row)) for place, row in self._lines]

    def progress(self, corrections: Corrections) -> tuple[int, int]:
        return sum(is_checked(row) for _, row in self.lines(corrections)), len(self._lines)

    def voices(self, place: Place) -> Sequence[Utterance]:
        row = Utterance("", self.places(place.recording)[0])
        known = self.queue.speakers.get(place.recording, {})
        return [replace(row, speaker=speaker, role=role) for speaker, role in known.items()]

    def sound(self, place: Place) -> tuple[Path, Sequence[Span]]:
        audio = self.locator.find(self.places(place.recording), place.recording)
        return audio, self._spans[place.recording]
