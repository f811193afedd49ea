"""Where in a recording the text that has no times must lie."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from auricle.corpus.utterance import Utterance

ROOM_SECONDS = 0.2
"""No word fits in less."""


def with_bounds(utterances: Sequence[Utterance]) -> list[Utterance]:
    """One recording's utterances, each untimed one bounded by its timed neighbours."""
    runs = [list(run) for _, run in groupby(utterances, key=lambda u: u.untimed)]
    bounded = []
    for at, run in enumerate(runs):
        if run[0].untimed:
            before = runs[at - 1][-1] if at else None
            after = runs[at + 1][0] if at + 1 < len(runs) else None
            start, end = _bounds(before, after)
            run = [replace(u, start=start, end=end) for u in run]
        bounded += run
    return bounded


def _bounds(before: Utterance | None, after: Utterance | None) -> tuple[float | None, float | None]:
    start, end = before.end if before else None, after.start if after else None
    if end is None or end - (start or 0) >= ROOM_SECONDS:
        return start, end
    edges = [time for u in (before, after) if u for time in (u.start, u.end) if time is not None]
    return min(edges) if before else None, max(edges)


def last_start(recording: Sequence[Utterance]) -> float:
    return max((u.start or 0 for u in recording if not u.untimed), default=0)


def within(utterance: Utterance, last_start: float, length: float) -> Utterance:
    """Widen the bounds of text that follows an utterance which runs to the recording's end."""
    start = utterance.start or 0
    if not utterance.untimed or utterance.end is not None or length - start >= ROOM_SECONDS:
        return utterance
    return replace(utterance, start=min(last_start, start))
