"""From the voice embeddings of a recording's phrases to its speakers.

Time and memory grow in proportion to the number of phrases.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from auricle.corpus.speaker_hint import MOST_SPEAKERS

Floats = NDArray[np.floating]
Labels = NDArray[np.intp]

LEAST_SECONDS = 2.5
LEAST_SHARE = 0.01
"""A voice with less speech than either of these is taken for another's odd moments."""
SECOND_APART, FURTHER_APART = 0.4, 0.6
"""The least squared distance between two speakers' means, over the variance within them.
Most recordings are of two people, so a second speaker is believed in more readily than a third."""
CHANCE = 2.5
"""Neighbouring phrases are alike, so a small group's mean strays this much further than chance."""
VARIETY_SECONDS = 2
WORD_SECONDS = 0.6
SHARPNESS = 15
"""Nats for each unit of cosine, in a phrase of one second."""


def cluster(embeddings: Floats, seconds: Floats, costs: Floats, count: int | None) -> list[int]:
    """Each phrase's speaker, given the `costs` in nats of a change of speaker before each.

    Start with too many speakers, and merge the nearest two until those left are far apart.
    """
    points, weights = embeddings.astype(np.float64), seconds.clip(max=2)
    start = max(count or 2, min(MOST_SPEAKERS, len(points) // 3))
    labels = _split(points, weights, min(start, len(points)))
    least = max(LEAST_SECONDS, LEAST_SHARE * float(seconds.sum()))
    while True:
        resegmented = _resegment(points, weights, costs, labels)
        if resegmented.max() + 1 >= (count or 1):
            labels = resegmented
        if labels.max() < (count or 1):
            break
        distances = _distances(points, weights, labels)
        # One person's many "mhm"s are alike too, so a third speaker must say more than that.
        totals = np.bincount(labels, seconds * (seconds > WORD_SECONDS if labels.max() > 1 else 1))
        pairs = [pair for pair in distances if totals.min() >= least or totals.argmin() in pair]
        kept, merged = min(pairs, key=distances.__getitem__)
        apart = SECOND_APART if len(totals) == 2 else FURTHER_APART
        if count is None and totals.min() >= least and distances[kept, merged] >= apart:
            break
        labels = _numbered(np.where(labels == merged, kept, labels))
    return [int(label) for label in labels]


def _numbered(labels: Labels) -> Labels:
    """From zero, in order of first appearance."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def _means(points: Floats, weights: Floats, labels: Labels) -> Floats:
    return np.stack(
        [np.average(points[labels == k], 0, weights[labels == k]) for k in range(labels.max() + 1)]
    )


def _split(points: Floats, weights: Floats, count: int) -> Labels:
    """Halve the most scattered group along its main axis, until there are `count` groups."""
    labels = np.zeros(len(points), dtype=np.intp)
    for new in range(1, count):
        offsets = (points - _means(points, weights, labels)[labels]) * np.sqrt(weights)[:, None]
        members = np.flatnonzero(labels == np.bincount(labels, (offsets**2).sum(1)).argmax())
        axis = np.linalg.eigh(offsets[members].T @ offsets[members])[1][:, -1]
        side = offsets[members] @ axis > 1e-6
        if side.all() or not side.any():
            break
        labels[members[side]] = new
    return _numbered(labels)


def _resegment(points: Floats, weights: Floats, costs: Floats, labels: Labels) -> Labels:
    """Give the phrases to the speakers again, by the likeliest path through them all."""
    for _ in range(3):
        means = _means(points, weights, labels)
        cosines = points @ (means / np.linalg.norm(means, axis=1, keepdims=True)).T
        before, labels = labels, _numbered(_viterbi(SHARPNESS * weights[:, None] * cosines, costs))
        if np.array_equal(before, labels):
            break
    return labels


def _viterbi(scores: Floats, costs: Floats) -> Labels:
    totals = scores.copy()
    for n in range(1, len(totals)):
        totals[n] += np.maximum(totals[n - 1], totals[n - 1].max() - costs[n])
    path: Labels = totals.argmax(1)
    for n in range(len(totals) - 1, 0, -1):
        if totals[n - 1, path[n]] >= totals[n - 1, path[n - 1]] - costs[n]:
            path[n - 1] = path[n]
    return path


def _distances(points: Floats, weights: Floats, labels: Labels) -> dict[tuple[int, int], float]:
    """Between each two groups' means, less what chance gives to the means of small groups."""
    means, totals = _means(points, weights, labels), np.bincount(labels, weights)
    scatter = (weights * ((points - means[labels]) ** 2).sum(1)).sum()
    variance = max(scatter / max(len(points) - len(means), 1), 1e-9)  # Of a one-second phrase.
    variety = [_variety(points[labels == k] - mean) for k, mean in enumerate(means)]
    chance = CHANCE / np.minimum(totals, VARIETY_SECONDS * np.array(variety))
    return {
        (a, b): float(((means[a] - means[b]) ** 2).sum() / variance - chance[a] - chance[b])
        for a, b in combinations(range(len(means)), 2)
    }


def _variety(offsets: Floats) -> float:
    """About how many different phrases a group holds. One phrase said often is no more evidence."""
    scatter = offsets.T @ offsets
    return 1 + float(scatter.trace() ** 2 / max((scatter**2).sum(), 1e-12))
