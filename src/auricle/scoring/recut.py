"""Sharing a recording's hypothesis out among reference utterances that are cut differently."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, count, islice

import numpy as np

from auricle.corpus.utterance import Utterance
from auricle.scoring.align import Reading, fit
from auricle.scoring.heard import Heard, in_order
from auricle.scoring.lattice import Floats, Ints, Lane, Step, Stream, guide, search
from auricle.scoring.normalise import Readings, readings
from auricle.scoring.timeline import Stretch, in_lanes, timeline, touching, widened

COLLAR_SECONDS = 1.0
"""How far outside its utterance a word may be timed. Neither side's times are exact."""
_ANCHOR_RUN = 3
_ANCHORS_AWAY = 8


@dataclass(frozen=True)
class Share:
    """What a hypothesis has for one reference utterance."""

    said: list[Readings]
    heard: list[Heard] = field(default_factory=list)
    before: list[Heard] = field(default_factory=list)
    """Heard outside any utterance, and nearest to this one. So is `after`."""
    after: list[Heard] = field(default_factory=list)


@dataclass(frozen=True)
class Shares:
    by_row: list[Share]
    left_out: int
    """Units heard in the time of references that are left out."""
    uncovered: int
    """Units heard in long stretches that the reference does not cover."""


def share_out(
    references: Sequence[Utterance], hypotheses: Sequence[Utterance], language: str | None
) -> Shares:
    heard = in_order(hypotheses, language or references[0].language)
    ends = [end for piece in heard if (end := piece.span[1]) < math.inf]
    stretches = timeline(references, max(ends, default=0))
    shares = [Share(readings(row.text or "", language or row.language)) for row in references]
    scored = [each for each in stretches if each.is_scored]
    holes = [each for each in stretches if not each.is_scored]

    starts, ends = np.array([piece.span for piece in heard]).reshape(-1, 2).T
    is_near = touching(scored, starts - COLLAR_SECONDS, ends + COLLAR_SECONDS)
    near = [piece for piece, flag in zip(heard, is_near, strict=True) if flag]
    far = [piece for piece, flag in zip(heard, is_near, strict=True) if not flag]
    said = [[] if each.position is None else shares[each.position].said for each in stretches]
    dropped = []
    for piece, index in _owners(stretches, said, near, hypotheses):
        if index is None or not stretches[index].is_scored:
            dropped.append(piece)
        else:
            shares[stretches[index].position or 0].heard.append(piece)

    spans = np.array([(each.start, each.end) for each in scored]).reshape(-1, 2).T
    for piece, is_dropped in zip(far, touching(holes, *_bounds(far)), strict=True):
        if is_dropped or not scored:
            dropped.append(piece)
        else:
            nearest = scored[np.maximum(spans[0] - piece.time, piece.time - spans[1]).argmin()]
            share = shares[nearest.position or 0]
            (share.before if piece.time < nearest.start else share.after).append(piece)

    gaps = [each for each in holes if each.position is None]
    in_gaps = touching(gaps, *_bounds(dropped))
    times = [piece.time for piece in dropped]
    in_gaps &= ~touching([each for each in holes if each.position is not None], times, times)
    lengths = np.array([len(piece.ways[0]) for piece in dropped], int)
    return Shares(shares, int(lengths[~in_gaps].sum()), int(lengths[in_gaps].sum()))


def _bounds(pieces: Sequence[Heard]) -> Floats:
    """[2, pieces]: the earliest and latest that the middle of each can be."""
    bounds = [(piece.time, piece.time) if piece.word else piece.span for piece in pieces]
    return np.array(bounds, float).reshape(-1, 2).T


def _owners(
    stretches: Sequence[Stretch],
    said: Sequence[Sequence[Readings]],
    heard: Sequence[Heard],
    hypotheses: Sequence[Utterance],
) -> Iterator[tuple[Heard, int | None]]:
    """Each piece with its stretch. A numeral that spans two of them is split into its units."""
    if not heard:
        return
    ours, theirs = fit(list(chain.from_iterable(said)), [piece.ways for piece in heard])
    chosen = iter(ours)
    units = [list(chain.from_iterable(islice(chosen, len(each)))) for each in said]
    owners = iter(_align(stretches, units, heard, theirs, hypotheses))
    for piece, reading in zip(heard, theirs, strict=True):
        own = list(islice(owners, len(reading)))
        if len(set(own)) == 1:
            yield piece, own[0]
        else:
            for unit, owner in zip(reading, own, strict=True):
                yield piece._replace(ways=((unit,),)), owner


def _align(
    stretches: Sequence[Stretch],
    said: Sequence[Sequence[str]],
    heard: Sequence[Heard],
    chosen: Sequence[Reading],
    hypotheses: Sequence[Utterance],
) -> list[int | None]:
    """The stretch of each unit of the hypothesis, or None if it is left out."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    ours = [np.array([numbers[unit] for unit in each], np.int64) for each in said]
    theirs = np.array([numbers[unit] for reading in chosen for unit in reading], np.int64)
    pieces = [piece for piece, reading in zip(heard, chosen, strict=True) for _ in reading]
    wide = widened(stretches, hypotheses)
    members = in_lanes(wide)
    lanes = [_lane([wide[i] for i in each], [ours[i] for i in each]) for each in members]

    reach = np.array([piece.span for piece in pieces]).T + np.c_[[-COLLAR_SECONDS, COLLAR_SECONDS]]
    has_word = np.array([piece.word is not None for piece in pieces])
    if not has_word.all():
        reach = np.where(has_word, reach, _reach_by_text(_lane(wide, ours), theirs))
    times = np.array([piece.time for piece in pieces])
    holes = [each for each in stretches if each.is_timed and not each.is_scored]
    optional = has_word & touching(holes, times, times)
    steps = search(lanes, Stream(theirs, times, _bounds(pieces), reach, optional))

    edges = [list(accumulate((len(ours[i]) for i in each), initial=0)) for each in members]
    return list(_place(steps, pieces, stretches, members, edges))


def _place(
    steps: Sequence[Step],
    pieces: Sequence[Heard],
    stretches: Sequence[Stretch],
    members: Sequence[Sequence[int]],
    edges: Sequence[Sequence[int]],
) -> Iterator[int | None]:
    """The stretch of each step. Each lane has `members`, which begin at the positions `edges`."""
    paired = {
        at: members[step.lane][bisect_right(edges[step.lane], step.positions[step.lane]) - 1]
        for at, step in enumerate(steps)
        if step.lane is not None
    }
    order = list(paired)
    for at, (piece, step) in enumerate(zip(pieces, steps, strict=True)):
        if at in paired or step.dropped:
            yield paired.get(at)
            continue
        # An insertion goes by its time, or else with a neighbour, first one of its own row.
        following = bisect_left(order, at)
        neighbours = order[max(following - 1, 0) : following + 1]
        yield min(
            (
                not stretches[index].is_scored,
                stretches[index].distance(piece.time) if piece.span[1] < math.inf else 0,
                -sum(1 + (pieces[n].row is piece.row) for n in neighbours if paired[n] == index),
                index,
            )
            for indices, starts, position in zip(members, edges, step.positions, strict=True)
            for index in indices[
                max(bisect_left(starts, position) - 1, 0) : bisect_right(starts, position)
            ]
        )[-1]


def _lane(stretches: Sequence[Stretch], units: Sequence[Ints]) -> Lane:
    lengths = [len(each) for each in units]
    spans = np.repeat([(each.start, each.end) for each in stretches], lengths, 0).T.copy()
    holes = np.full((2, sum(lengths) + 1), np.nan)
    for each, end, length in zip(stretches, accumulate(lengths), lengths, strict=True):
        if not each.is_scored:
            starts, ends = holes[:, end - length : end + 1]
            starts[:], ends[:] = np.fmin(starts, each.start), np.fmax(ends, each.end)
    return Lane(np.concatenate(units), spans, holes)


def _reach_by_text(reference: Lane, hypothesis: Ints) -> Floats:
    """[2, units]: the times of the utterances around each unit, between runs of right units."""
    positions, runs = guide(reference.units, hypothesis)
    anchors = np.flatnonzero(runs >= _ANCHOR_RUN)
    starts, ends = reference.spans
    earliest = np.minimum.accumulate(starts[::-1])[::-1][positions[anchors]]
    latest = np.maximum.accumulate(ends)[positions[anchors]]
    passed = anchors.searchsorted(np.arange(len(hypothesis)))
    edge = np.full(_ANCHORS_AWAY + 1, math.inf)
    return np.array([np.r_[-edge, earliest][passed], np.r_[latest, edge][passed + _ANCHORS_AWAY]])
