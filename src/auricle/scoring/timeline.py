"""One recording's reference, laid out in time: what is scored, what is not, and what overlaps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auricle.corpus.utterance import Utterance
from auricle.corpus.verbatim import has_untranscribed
from auricle.scoring.pairing import span

UNCOVERED_SECONDS = 30
MOST_LANES = 3


@dataclass(frozen=True, slots=True)
class Stretch:
    """A row of the reference, or with no `position`, a long stretch that no row covers."""

    start: float
    end: float
    position: int | None = None
    speaker: str | None = None
    is_scored: bool = False
    is_timed: bool = True
    """Otherwise `start` and `end` are only bounds."""

    def distance(self, time: float) -> float:
        return max(self.start - time, time - self.end, 0)


def is_reference(row: Utterance) -> bool:
    """Unlike a training label, a reference may be empty: a person has said that it is silence."""
    return row.text is not None and row.source != "model" and not has_untranscribed(row.text)


def timeline(rows: Sequence[Utterance], last_heard: float) -> list[Stretch]:
    """In order of their starts. The recording is taken to last at least until `last_heard`."""
    stretches, covered = [], 0.0
    # A bare recording of which some parts have been corrected stands for all the rest of it.
    rest = next((n for n, row in enumerate(rows) if row.bare and row.end is None), None)
    longest_pause = UNCOVERED_SECONDS if rest is None else 1e-3
    for position, row in sorted(enumerate(rows), key=lambda each: each[1].start or 0):
        if position == rest:
            continue
        start, end = span(row)
        if start - covered >= longest_pause:
            stretches.append(Stretch(covered, start, rest))
        is_timed = not row.untimed and end < math.inf
        stretches.append(Stretch(start, end, position, row.speaker, is_reference(row), is_timed))
        covered = max(covered, end)
    if rest is not None or last_heard - covered >= UNCOVERED_SECONDS:
        stretches.append(Stretch(covered, math.inf, rest))
    return stretches


def touching(stretches: Sequence[Stretch], starts: ArrayLike, ends: ArrayLike) -> NDArray[np.bool_]:
    """Whether each span shares any time with the stretches, which are in order."""
    begun = np.searchsorted([each.start for each in stretches], ends, "right")
    reached = np.maximum.accumulate([-math.inf, *(each.end for each in stretches)])
    return np.asarray(reached[begun] >= np.asarray(starts))


def widened(stretches: Sequence[Stretch], hypotheses: Sequence[Utterance]) -> list[Stretch]:
    """Two speakers' rows that overlap, and have no word times, say nothing of their words' order.

    So the stretches in their time are made to overlap as well.
    """
    rows = sorted((r for r in hypotheses if r.end and not (r.words or r.untimed)), key=span)
    starts, ends = np.array([(each.start, each.end) for each in stretches]).T
    wider = np.array([starts, ends])
    longest = None
    for row in rows:
        start, end = span(row)
        if longest and start < span(longest)[1] and row.speaker != longest.speaker:
            inside = (starts < span(longest)[1]) & (ends > start)
            wider[0, inside] = np.minimum(wider[0, inside], start)
            wider[1, inside] = np.maximum(wider[1, inside], span(longest)[1])
        if not longest or end > span(longest)[1]:
            longest = row
    return [
        replace(each, start=start, end=end) if each.is_scored else each
        for each, (start, end) in zip(stretches, wider.T.tolist(), strict=True)
    ]


def in_lanes(stretches: Sequence[Stretch]) -> list[list[int]]:
    """The stretches' indices, shared out so that speakers who overlap are in different lanes."""
    lanes: list[list[int]] = [[] for _ in range(MOST_LANES)]
    last = [Stretch(0, -math.inf)] * MOST_LANES
    for index, new in enumerate(stretches):
        lane = 0
        if new.is_timed:
            # The speaker's own unfinished lane, or the first free one, or the first to come free.
            ranks = [
                (not (old.end > new.start and new.speaker and old.speaker == new.speaker), free)
                for old in last
                for free in [max(old.end, new.start)]
            ]
            lane = ranks.index(min(ranks))
            last[lane] = new if new.end >= last[lane].end else last[lane]
        lanes[lane].append(index)
    return [lane for lane in lanes if lane]
