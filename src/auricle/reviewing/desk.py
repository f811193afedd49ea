"""All that a transcriber can do. Each action is on disk when it returns."""

import threading
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from auricle.adaptation.overlay import Placed, is_corrected, is_same, wording
from auricle.corpus.fields import standard_role
from auricle.corpus.naming import local_name, local_prefix, shown_name
from auricle.corpus.transcripts.roles import one_line, role_of
from auricle.corpus.utterance import Utterance
from auricle.errors import AuricleError
from auricle.reviewing.clips import Clips
from auricle.reviewing.recordings import RecordingSheet, Saved
from auricle.reviewing.recutting import Part, gap, halves, joined
from auricle.reviewing.sheet import Sheet, is_checked
from auricle.store.corrections import Change, Correction, Journal, Place
from auricle.store.stages import digest


class Conflict(AuricleError):
    """Another tab or command has changed what the transcriber was looking at."""


class Seen(NamedTuple):
    """A line as the page last had it."""

    key: str
    version: str


@dataclass(frozen=True)
class Line:
    place: Place
    row: Utterance
    speakers: Sequence[str]
    """Who is heard in its recording."""

    @property
    def key(self) -> str:
        return digest(self.place)

    @property
    def seen(self) -> Seen:
        row = self.row
        return Seen(self.key, digest([row.text, is_checked(row), row.speaker, row.role]))


class Desk:
    def __init__(
        self, title: str, sheets: Sequence[Sheet], journal: Journal, next_step: str
    ) -> None:
        """`next_step` is the command that learns from the corrections."""
        self.title, self.sheets, self.journal, self.next_step = title, sheets, journal, next_step
        self._clips, self._lock = Clips(), threading.RLock()
        self._shown: dict[tuple[int, str], Place] = {}

    def close(self) -> None:
        self._clips.close()

    def progress(self) -> list[tuple[int, int]]:
        with self._lock:
            self.journal.refresh()
            return [sheet.progress(self.journal) for sheet in self.sheets]

    def lines(self, number: int) -> list[Line]:
        with self._lock:
            self.journal.refresh()
            placed = self._sheet(number).lines(self.journal)
            names = {
                recording: [name for name in voices if name]
                for recording, voices in self._voices(number, placed).items()
            }
            lines = [Line(place, row, names[place.recording]) for place, row in placed]
            self._shown |= {(number, line.key): line.place for line in lines}
            return lines

    def clip(self, number: int, key: str) -> bytes:
        """As a WAV file."""
        place = self._shown.get((number, key)) or _find(self.lines(number), key).place
        audio, wanted = self._sheet(number).sound(place)
        return self._clips.wav(audio, place.channel, (place.start, place.end), wanted)

    def correct(self, number: int, seen: Seen, text: str | None, speaker: str | None) -> str:
        """Confirm a line's text, give it another speaker, or both. Returns the change's id."""
        with self._writing():
            lines = self.lines(number)
            line = _unchanged(lines, seen)
            row = line.row
            if (name := _clean(speaker)) and name != shown_name(row):
                voices = self._voices(number, [(each.place, each.row) for each in lines])
                row = _spoken_by(row, name, voices[line.place.recording])
            return self._record(number, [(line, row)], None if text is None else _clean(text))

    def cut(self, number: int, seen: Seen, before: str, after: str, time: float | None) -> str:
        """Make two lines of one, whose text is now what is `before` and `after` the cursor."""
        with self._writing():
            lines = self.lines(number)
            line = _unchanged(lines, seen)
            parts = halves(line.place, line.row.words, _clean(before + after), _clean(before), time)
            return self._recut(number, lines, line, [line], parts)

    def join(self, number: int, seen: Sequence[Seen], texts: Sequence[str]) -> str:
        """Make one line of these, with the first one's speaker."""
        with self._writing():
            lines = self.lines(number)
            old = [_unchanged(lines, each) for each in seen]
            part = joined([line.place for line in old], [*map(_clean, texts)])
            return self._recut(number, lines, old[0], old, [part])

    def add(self, number: int, seen: Seen, is_after: bool) -> str:
        """Make a line of the gap beside this one, for speech that was missed."""
        with self._writing():
            lines, seconds = self.lines(number), self._recording(number).seconds
            line = _unchanged(lines, seen)
            part = gap(line.place, [each.place for each in lines], is_after, seconds)
            return self._recut(number, lines, line, [], [part])

    def rename(self, number: int, speaker: str | None, name: str, role: str | None) -> str:
        """Give all of a speaker's lines this name and role. Another's name merges the two."""
        with self._writing():
            lines, voices = self._speakers(number, speaker)
            if not (name := _clean(name)):
                raise AuricleError("A speaker needs a name.")
            like = _spoken_by(voices[speaker], name, voices)
            if name == speaker or name not in voices:
                like = replace(like, role=standard_role(_clean(role)) or None, role_guessed=False)
            own = [line for line in lines if shown_name(line.row) == speaker]
            return self._record(number, [(line, _as(line.row, like)) for line in own])

    def swap(self, number: int, one: str | None, other: str | None) -> str:
        """Give each speaker's lines to the other. A role goes with its name, and is now stated."""
        with self._writing():
            lines, voices = self._speakers(number, one, other)
            partner = {
                name: replace(voices[to], role_guessed=False)
                for name, to in ((one, other), (other, one))
            }
            own = [(line, partner.get(shown_name(line.row))) for line in lines]
            return self._record(number, [(line, _as(line.row, to)) for line, to in own if to])

    def undo(self, id: str) -> None:
        with self._writing():
            if id not in self.journal.changes:
                raise AuricleError("There is no such change to undo.")
            for each in self.journal.changes[id].corrections:
                latest = self.journal.latest(each.place)
                if not latest or latest[0].id != id:
                    raise Conflict("That has been changed since, elsewhere, so it is not undone.")
            self.journal.add(Change(undoes=id))

    def save(self, number: int, kind: str) -> Saved:
        sheet = self._recording(number)
        with self._writing():
            return sheet.shelf.save(sheet, kind, self.journal)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, self.journal.held():
            yield

    def _sheet(self, number: int) -> Sheet:
        if not 0 <= number < len(self.sheets):
            raise AuricleError("There is no such list. Load the page again.")
        return self.sheets[number]

    def _recording(self, number: int) -> RecordingSheet:
        if not isinstance(sheet := self._sheet(number), RecordingSheet):
            raise AuricleError("That is done in a whole recording, not in a queue.")
        return sheet

    def _voices(
        self, number: int, lines: Sequence[Placed]
    ) -> dict[str, dict[str | None, Utterance]]:
        """For each recording, a row of each of its speakers."""
        voices: dict[str, dict[str | None, Utterance]] = {}
        for place, row in lines:
            if place.recording not in voices:
                others = self.sheets[number].voices(place)
                voices[place.recording] = {shown_name(other): other for other in others}
            voices[place.recording].setdefault(shown_name(row), row)
        return voices

    def _speakers(
        self, number: int, *needed: str | None
    ) -> tuple[list[Line], dict[str | None, Utterance]]:
        self._recording(number)
        lines = self.lines(number)
        voices = {shown_name(line.row): line.row for line in reversed(lines)}
        if not all(name in voices for name in needed):
            raise Conflict("The speakers have been changed in another tab or program.")
        return lines, voices

    def _record(
        self, number: int, changed: Sequence[tuple[Line, Utterance]], text: str | None = None
    ) -> str:
        corrections = [self._correction(number, line, row, text) for line, row in changed]
        return self.journal.add(Change(corrections=corrections)).id

    def _recut(
        self, number: int, lines: Sequence[Line], like: Line, old: Sequence[Line], new: list[Part]
    ) -> str:
        """The `new` parts take the place of the `old` lines, and are still to be confirmed."""
        self._recording(number)
        if any(line.row.untimed for line in (like, *old)):
            raise AuricleError("Text that has no times cannot be cut or joined.")
        places = [
            like.place._replace(start=round(a, 3), end=round(b, 3), line=0) for a, b, _ in new
        ]
        if any(is_same(place, line.place._replace(line=0)) for place in places for line in lines):
            raise AuricleError("An utterance already has just those times.")
        # A correction of its own keeps an overlapping line from being cut around the parts.
        beside = [
            self._correction(number, line, line.row)
            for line in lines
            if line not in old and line.place.start < new[-1].end and new[0].start < line.place.end
        ]
        gone = [self._correction(number, line, line.row) for line in old]
        shared = {"text": None, "replaces": sorted({r for each in gone for r in each.replaces})}
        first = self._correction(number, like, like.row)
        parts = [
            first.model_copy(update={**shared, "place": place, "draft": part.text})
            for place, part in zip(places, new, strict=True)
        ]
        gone = [each.model_copy(update={"is_gone": True}) for each in gone]
        return self.journal.add(Change(corrections=[*beside, *gone, *parts])).id

    def _correction(
        self, number: int, line: Line, row: Utterance, text: str | None = None
    ) -> Correction:
        """With the speaker of `row`. Without a `text`, the line keeps its own."""
        was, latest = line.row, self.journal.latest(line.place)
        replaces = [*latest[1].replaces] if latest else []
        replaces += [wording(was.text)] if is_checked(was) else []
        kept = was.text if is_corrected(was) and latest else None
        return Correction(
            place=line.place,
            file=(was.audio or Path()).name,
            purpose=self.sheets[number].purpose,
            text=kept if text is None else text,
            draft=latest[1].draft if latest and text is None and not is_checked(was) else None,
            speaker=shown_name(row),
            is_local=local_name(row) is not None,
            role=row.role,
            role_guessed=row.role_guessed,
            language=row.language,
            untimed=row.untimed,
            replaces=list(dict.fromkeys(replaces)),
        )


def _find(lines: Sequence[Line], key: str) -> Line:
    for line in lines:
        if line.key == key:
            return line
    raise Conflict("This recording has been cut in another way since the page was loaded.")


def _unchanged(lines: Sequence[Line], seen: Seen) -> Line:
    if (line := _find(lines, seen.key)).seen != seen:
        raise Conflict("This utterance has been changed in another tab or program.")
    return line


def _clean(text: str | None) -> str:
    return unicodedata.normalize("NFC", one_line(text))


def _as(row: Utterance, like: Utterance) -> Utterance:
    return replace(row, speaker=like.speaker, role=like.role, role_guessed=like.role_guessed)


def _spoken_by(row: Utterance, name: str, voices: dict[str | None, Utterance]) -> Utterance:
    """A new name reaches beyond the recording only if the one that it replaces did."""
    if name in voices:
        return _as(row, voices[name])
    is_local = row.speaker is None or local_name(row) is not None
    speaker = local_prefix([row]) * is_local + name
    return replace(row, speaker=speaker, role=role_of(name), role_guessed=False)
