"""The one aligner, for scores and for confidence targets. Its costs are sclite's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice, pairwise

import kaldialign
from rapidfuzz.distance import Levenshtein

from auricle.scoring.lattice import fewest_errors
from auricle.scoring.normalise import Readings, readings, readings_by_word

Reading = tuple[str, ...]

_MARGIN = 3  # right units on each side of a point where a long text may be cut
_LONGEST_STRETCH = 200  # steps, after which it is cut even among errors
_LARGEST_TABLE = 2**21  # kaldialign's time and memory go with the product of the lengths


@dataclass(frozen=True, slots=True)
class Errors:
    """Counts of errors against a reference of `length` units. They add, and `Errors()` is zero."""

    substitutions: int = 0
    insertions: int = 0
    deletions: int = 0
    length: int = 0

    def __add__(self, other: Errors) -> Errors:
        return Errors(
            self.substitutions + other.substitutions,
            self.insertions + other.insertions,
            self.deletions + other.deletions,
            self.length + other.length,
        )

    @property
    def total(self) -> int:
        return self.substitutions + self.insertions + self.deletions

    @property
    def rate(self) -> float:
        """Errors per hundred units. An empty reference counts as one unit, to keep this finite."""
        return 100 * self.total / max(self.length, 1)


@dataclass(frozen=True, slots=True)
class Alignment:
    """How a hypothesis lines up with its reference."""

    reference: tuple[str, ...]
    """The reference's units, with each numeral in the reading that fitted."""
    steps: str
    """A letter a step: Correct, Substituted, Inserted or Deleted."""

    @property
    def errors(self) -> Errors:
        count = self.steps.count
        return Errors(count("S"), count("I"), count("D"), len(self.reference))


def align(reference: str, hypothesis: str, language: str | None = None) -> Alignment:
    """Normalise both texts and align their units."""
    return align_readings(*fit(readings(reference, language), readings(hypothesis, language)))


def align_readings(
    said: Sequence[Reading], heard: Sequence[Reading], *, settle_ties: bool = False
) -> Alignment:
    """Of the readings that `fit` chose.

    Three substitutions cost the same as two insertions and two deletions. sclite takes either, and
    `settle_ties` always takes the first, so that the counts do not hang on where a text was cut.
    """
    reference, hypothesis = _joined(said), _joined(heard)
    steps = _unit_steps(reference, hypothesis)
    if settle_ties and min(map(steps.count, "ID")) >= 2:
        steps = fewest_errors(reference, hypothesis)
    return Alignment(reference, steps)


def steps_by_piece(steps: str, pieces: Sequence[Reading], absent: str) -> list[str]:
    """The steps of each piece of one side, which has no unit in the `absent` kind of step."""
    own = iter(steps.replace(absent, ""))
    return ["".join(islice(own, len(reading))) for reading in pieces]


def count_errors(reference: str, hypothesis: str, language: str | None = None) -> Errors:
    """The substitutions, insertions and deletions that turn one text into the other."""
    return align(reference, hypothesis, language).errors


def correct_words(
    reference: str, words: Sequence[str], language: str | None = None
) -> list[bool | None]:
    """Whether all the units of each of a recogniser's raw words are right; None if it has none."""
    by_word = readings_by_word(words, language)
    said, heard = fit(readings(reference, language), list(chain.from_iterable(by_word)))
    steps = steps_by_piece(align_readings(said, heard).steps, heard, "D")
    pieces = iter([set(own) == {"C"} for own in steps])
    verdicts = [list(islice(pieces, len(word))) for word in by_word]
    return [all(verdict) if verdict else None for verdict in verdicts]


def _joined(chosen: Sequence[Reading]) -> tuple[str, ...]:
    return tuple(chain.from_iterable(chosen))


def _steps(said: Sequence[Reading], heard: Sequence[Reading]) -> str:
    return _unit_steps(_joined(said), _joined(heard))


def _unit_steps(reference: Reading, hypothesis: Reading) -> str:
    if reference == hypothesis:
        return "C" * len(reference)
    if len(reference) * len(hypothesis) > _LARGEST_TABLE:
        a, b = _middle(reference, hypothesis)
        first = _unit_steps(reference[:a], hypothesis[:b])
        return first + _unit_steps(reference[a:], hypothesis[b:])
    # Backwards and with the sides swapped, kaldialign breaks ties most nearly as sclite does: of a
    # repeated word, the last is the one that matches. The significance test's segments hang on it.
    pairs = kaldialign.align(hypothesis[::-1], reference[::-1], "", sclite_mode=True)[::-1]
    return "".join(["C" if h == r else "S" if h and r else "I" if h else "D" for h, r in pairs])


def _middle(reference: Reading, hypothesis: Reading) -> tuple[int, int]:
    """Where to cut two long texts: in the longest run of right units that is not near an end."""
    total = len(reference) + len(hypothesis)
    numbers = {unit: number for number, unit in enumerate({*reference, *hypothesis})}
    edits = Levenshtein.editops(*([numbers[u] for u in side] for side in (reference, hypothesis)))
    runs = [
        (run.size, run.a + run.size // 2, run.b + run.size // 2)
        for run in edits.as_matching_blocks()
        if total / 8 < run.a + run.b + run.size < total * 7 / 8
    ]
    _, ours, theirs = max(runs, default=(0, len(reference) // 2, len(hypothesis) // 2))
    return ours, theirs


def _cost(said: Sequence[Reading], heard: Sequence[Reading]) -> int:
    steps = _steps(said, heard)
    return len(steps) - steps.count("C")


def fit(
    reference: Sequence[Readings], hypothesis: Sequence[Readings]
) -> tuple[list[Reading], list[Reading]]:
    """Choose a reading of each piece of both texts."""
    said, heard = _usual(reference), _usual(hypothesis)
    if max(map(len, chain(reference, hypothesis)), default=1) == 1:
        return said, heard
    for ours, theirs in _stretches(said, heard):
        said[ours], heard[theirs] = _descend(reference[ours], hypothesis[theirs])
    return said, heard


def _usual(pieces: Sequence[Readings]) -> list[Reading]:
    return [ways[0] for ways in pieces]


def _stretches(said: Sequence[Reading], heard: Sequence[Reading]) -> list[tuple[slice, slice]]:
    """Matching slices of the pieces, cut inside runs of right units.

    Trying a reading costs an alignment, which must not be one of a whole interview.
    """
    said_starts, heard_starts = (
        {start: piece for piece, start in enumerate(accumulate(map(len, side), initial=0))}
        for side in (said, heard)
    )
    steps = _steps(said, heard)
    cuts, ours, theirs, last = [(0, 0)], 0, 0, 0
    for at, step in enumerate(steps):
        is_settled = at >= _MARGIN and steps.startswith("C" * 2 * _MARGIN, at - _MARGIN)
        is_due = is_settled or at - last > _LONGEST_STRETCH
        if is_due and ours in said_starts and theirs in heard_starts:
            cuts.append((said_starts[ours], heard_starts[theirs]))
            last = at
        ours += step != "I"
        theirs += step != "D"
    cuts.append((len(said), len(heard)))
    return [(slice(a[0], b[0]), slice(a[1], b[1])) for a, b in pairwise(cuts)]


def _descend(
    reference: Sequence[Readings], hypothesis: Sequence[Readings]
) -> tuple[list[Reading], list[Reading]]:
    """Start from the usual readings, and change one at a time while the errors fall."""
    said, heard = _usual(reference), _usual(hypothesis)
    choices = [
        (side, other, place, way)
        for pieces, side, other in ((reference, said, heard), (hypothesis, heard, said))
        for place, ways in enumerate(pieces)
        if len(ways) > 1
        for way in ways
    ]
    least = _cost(said, heard) if choices else 0
    while least:
        before = least
        for side, other, place, way in choices:
            current = side[place]
            # With no unit in common, a reading could only win by being shorter or longer.
            if way == current or set(way).isdisjoint(chain.from_iterable(other)):
                continue
            side[place] = way
            if (cost := _cost(said, heard)) < least:
                least = cost
            else:
                side[place] = current
        if least == before:
            break
    return said, heard
