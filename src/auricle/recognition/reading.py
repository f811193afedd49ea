"""From recordings to lots of clips: all of transcribing that comes before Whisper."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from auricle.corpus.merge import origin_of
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.utterance import Problem, Utterance
from auricle.errors import AuricleError
from auricle.recognition.clips import Clip, Failure, read_clips
from auricle.recognition.rows import found_rows
from auricle.recognition.turns import find_turns
from auricle.whisper.features import FRAMES_PER_SECOND

Recordings = Mapping[Path, Sequence[Utterance]]
Lots = Iterator[list[Clip]]


@dataclass
class Reader:
    hint: SpeakerHint
    bands: int
    seconds_in_a_lot: float
    reads_ahead: bool
    """Whether the next lot is read while this one is in use, as it may be on another device."""
    _begun: Reading | None = None

    def read(self, group: Recordings, following: Recordings | None) -> Reading:
        """`following` is the group of the next call."""
        reading = self._begun or Reading(group, self)
        self._begun = Reading(following, self) if following else None
        return reading


class Reading:
    """Of one group. `rows` is known from its first lot on, and the rest after its last."""

    def __init__(self, group: Recordings, reader: Reader) -> None:
        self.cut = {path: [u for u in rows if not u.is_uncut] for path, rows in group.items()}
        """Each readable recording's timed utterances, and those found in the rest of it."""
        self.rows: list[Utterance] = []
        self.problems: list[Problem] = []
        lots = self._lots(group, reader)
        self.lots = _one_ahead(lots) if reader.reads_ahead else lots

    def _lots(self, group: Recordings, reader: Reader) -> Lots:
        """Clips with speech, as many at a time as memory should hold."""
        self._find_utterances(group, reader.hint)
        self.rows += [row for own in self.cut.values() for row in own]
        lot: list[Clip] = []
        frames = 0
        for result in read_clips(self.rows, reader.bands):
            if isinstance(result, Failure):
                self._fail(self.rows[result.indices[0]], result.message)
                # What was read of it must not count in a history or a profile.
                lot = [clip for clip in lot if self.rows[clip.index].audio in self.cut]
            elif len(result.features):
                if lot and frames >= reader.seconds_in_a_lot * FRAMES_PER_SECOND:
                    yield lot
                    lot, frames = [], 0
                lot.append(result)
                frames += len(result.features)
        if lot:
            yield lot

    def _find_utterances(self, group: Recordings, hint: SpeakerHint) -> None:
        uncut = {path: rows for path, rows in group.items() if len(rows) > len(self.cut[path])}
        for path, turns in find_turns(uncut, hint):
            if isinstance(turns, AuricleError):
                self._fail(group[path][0], str(turns))
            else:
                self.cut[path] += found_rows(group[path], turns)

    def _fail(self, row: Utterance, message: str) -> None:
        assert row.audio is not None
        origin = origin_of(row)
        self.problems.append(Problem(origin, message.removeprefix(f"{origin}: ")))
        del self.cut[row.audio]


def _one_ahead(lots: Lots) -> Lots:
    """A thread begins on the first at once, and on each later one as its forerunner is taken."""
    thread = ThreadPoolExecutor(1)
    coming = thread.submit(next, lots, None)

    def taken() -> Lots:
        nonlocal coming
        with thread:
            while (lot := coming.result()) is not None:
                coming = thread.submit(next, lots, None)
                yield lot

    return taken()
