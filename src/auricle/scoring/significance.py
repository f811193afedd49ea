"""The matched-pairs sentence-segment word error test (MAPSSWE), as NIST's sc_stats runs it.

Utterances are cut into segments wherever both systems get two units in a row right. With d the
difference in their errors in each of the n segments that hold any, Z = mean(d) / (sd(d) / sqrt(n)).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auricle.scoring.align import Alignment

BOUNDARY_UNITS = 2
SIGNIFICANCE = 0.05


@dataclass(frozen=True, slots=True)
class Significance:
    segments: int
    z: float | None
    """Negative when the first system makes fewer errors. None if d is one constant, not zero."""
    p_value: float
    """Two-tailed."""


def mapsswe(first: Sequence[Alignment], second: Sequence[Alignment]) -> Significance:
    """Test two systems, given their alignments of the same utterances in the same order."""
    differences = np.array(
        [each for a, b in zip(first, second, strict=True) for each in _differences(a, b)]
    )
    count = len(differences)
    if not differences.any():
        return Significance(count, 0.0, 1.0)
    if np.ptp(differences) == 0:
        # There is no variance to divide by, so take the chance that all have the same sign.
        return Significance(count, None, 2.0 ** (1 - count))
    z = float(differences.mean() / differences.std(ddof=1)) * math.sqrt(count)
    return Significance(count, z, math.erfc(abs(z) / math.sqrt(2)))


def _differences(a: Alignment, b: Alignment) -> Iterator[int]:
    """For each segment of one utterance, how many more errors `a` has than `b`."""
    if a.reference != b.reference:
        # They read a numeral differently and share no boundaries: the utterance is one segment.
        if a.errors.total or b.errors.total:
            yield a.errors.total - b.errors.total
        return
    difference, units_to_close = 0, 0
    for (inserted_a, wrong_a), (inserted_b, wrong_b) in zip(_marks(a), _marks(b), strict=True):
        difference += inserted_a + wrong_a - inserted_b - wrong_b
        if inserted_a or inserted_b or wrong_a or wrong_b:
            # A right unit after an insertion is already the first of a boundary.
            units_to_close = BOUNDARY_UNITS if wrong_a or wrong_b else BOUNDARY_UNITS - 1
        elif units_to_close:
            units_to_close -= 1
            if not units_to_close:
                yield difference
                difference = 0
    if units_to_close:
        yield difference


def _marks(alignment: Alignment) -> Iterator[tuple[int, bool]]:
    """For each reference unit, then the end: the insertions before it, and whether it is wrong."""
    inserted = 0
    for step in alignment.steps:
        if step == "I":
            inserted += 1
        else:
            yield inserted, step != "C"
            inserted = 0
    yield inserted, False
