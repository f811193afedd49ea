"""A bootstrap interval for an error rate. It draws speakers, whose errors are not independent."""

from collections.abc import Sequence

import numpy as np

from auricle.scoring.align import Errors

FEWEST_SPEAKERS = 5
_RESAMPLES = 2000
_DRAWS_AT_ONCE = 2**20  # bounds the memory when there are very many speakers


def speaker_interval(speakers: Sequence[Errors]) -> tuple[float, float] | None:
    """The central 95% of resampled rates, in percent, or None if the speakers are too few."""
    count = len(speakers)
    if count < FEWEST_SPEAKERS:
        return None
    # Speakers with the same counts are drawn as one kind. Those are sorted, and the draws seeded,
    # so that the same rows in any order give the same interval.
    kinds, members = np.unique([(s.total, s.length) for s in speakers], axis=0, return_counts=True)
    random = np.random.default_rng(0)
    batch = max(_DRAWS_AT_ONCE // len(kinds), 1)
    totals = [
        random.multinomial(count, members / count, min(batch, _RESAMPLES - done)) @ kinds
        for done in range(0, _RESAMPLES, batch)
    ]
    errors, lengths = np.concatenate(totals).T
    low, high = np.percentile(100 * errors / np.maximum(lengths, 1), [2.5, 97.5])
    return float(low), float(high)
