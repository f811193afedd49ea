"""How well confidences tell right words from wrong ones, and whether they mean what they say."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

BINS = 10


@dataclass(frozen=True, slots=True)
class Bin:
    """The words whose confidence falls in one tenth of the range from 0 to 1."""

    confidence: float
    """Their mean confidence."""
    accuracy: float
    """The fraction of them that is correct."""
    count: int


@dataclass(frozen=True, slots=True)
class Quality:
    """Of a system's word confidences."""

    words: int
    auc: float | None
    calibration_error: float
    reliability: list[Bin]

    @classmethod
    def of(cls, confidences: ArrayLike, correct: ArrayLike) -> Quality:
        pair = confidences, correct
        return cls(np.size(correct), auc(*pair), calibration_error(*pair), reliability(*pair))


def auc(confidences: ArrayLike, correct: ArrayLike) -> float | None:
    """The chance that a right word outranks a wrong one, a tie counting half.

    None unless there are words of both kinds.
    """
    values, is_right = np.asarray(confidences, dtype=float), np.asarray(correct, dtype=bool)
    right, wrong = values[is_right], np.sort(values[~is_right])
    if not right.size or not wrong.size:
        return None
    below, not_above = wrong.searchsorted(right, "left"), wrong.searchsorted(right, "right")
    return float((below + not_above).mean() / (2 * wrong.size))


def reliability(confidences: ArrayLike, correct: ArrayLike) -> list[Bin]:
    """Those of ten equal-width bins that hold any words, from the least confident up."""
    values, is_right = np.asarray(confidences, dtype=float), np.asarray(correct, dtype=bool)
    places = np.clip(values * BINS, 0, BINS - 1).astype(int)
    members = (places == place for place in np.unique(places))
    return [
        Bin(float(values[inside].mean()), float(is_right[inside].mean()), int(inside.sum()))
        for inside in members
    ]


def calibration_error(confidences: ArrayLike, correct: ArrayLike) -> float:
    """Expected calibration error: the bins' gap between confidence and accuracy, by their size."""
    bins = reliability(confidences, correct)
    gaps = sum(each.count * abs(each.confidence - each.accuracy) for each in bins)
    return gaps / max(sum(each.count for each in bins), 1)
