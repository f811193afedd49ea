"""What each training step sees. The plan follows from the seed, so a resumed run repeats it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import torch
from torch import Tensor

from auricle.training.augment import frames_at
from auricle.training.settings import MAX_EPOCHS, Training
from auricle.whisper.batching import by_length
from auricle.whisper.features import FRAMES_PER_SECOND, FULL_WINDOW

LONGEST_JOIN_FRAMES = 12 * FRAMES_PER_SECOND
LONGEST_JOIN_TOKENS = 200
SORTED_TOGETHER = 512


@dataclass(frozen=True, slots=True)
class Example:
    features: Callable[[], Tensor]
    frames: int
    speaker: str
    language: str
    tokens: Sequence[int]
    weights: Sequence[float] | None = None
    """How much each token counts, then the end of the text. Without them, all count fully."""


@dataclass(frozen=True, slots=True)
class Row:
    """One speaker's utterances, heard end to end."""

    examples: Sequence[Example]
    tempo: float
    pitch: float

    def features(self) -> Tensor:
        return torch.cat([example.features() for example in self.examples])

    @property
    def frames(self) -> int:
        return frames_at(sum(example.frames for example in self.examples), self.tempo)


def plan(examples: Sequence[Example], settings: Training, seed: Sequence[int]) -> list[list[Row]]:
    random = np.random.default_rng(seed)
    batches = _epoch(examples, settings, random)
    steps = count_steps(len(batches), settings)
    while len(batches) < steps:
        batches += _epoch(examples, settings, random)
    return batches[:steps]


def count_steps(epoch: int, settings: Training) -> int:
    """From the number of batches in an epoch."""
    return max(1, round(settings.epochs * epoch), min(settings.min_steps, MAX_EPOCHS * epoch))


def _epoch(
    examples: Sequence[Example], settings: Training, random: np.random.Generator
) -> list[list[Row]]:
    rows = []
    shuffled = [examples[index] for index in random.permutation(len(examples)).tolist()]
    for group in _join(shuffled, settings.joining, random):
        speed = settings.speeds[random.integers(len(settings.speeds))]
        tempo, pitch = (speed * np.exp(settings.jitter * random.uniform(-1, 1, 2))).tolist()
        row = Row(group, tempo, pitch)
        rows.append(row if row.frames <= FULL_WINDOW else Row(group, 1, pitch))
    rows = [rows[index] for index in random.permutation(len(rows))]

    budget = round(settings.batch_seconds * FRAMES_PER_SECOND)
    batches = []
    for pool in batched(rows, SORTED_TOGETHER, strict=False):
        for indices in by_length([row.frames for row in pool], budget):
            batches.append([pool[index] for index in indices])
    return [batches[index] for index in random.permutation(len(batches))]


def _join(
    examples: Sequence[Example], share: float, random: np.random.Generator
) -> Iterator[list[Example]]:
    """Most utterances alone, and a share joined to others of their speaker."""
    waiting: defaultdict[str, list[Example]] = defaultdict(list)
    # The shorter an utterance, the likelier it is joined: one-word turns teach stopping early.
    for example in examples:
        if random.random() >= share * max(1, 3 * FRAMES_PER_SECOND / example.frames):
            yield [example]
            continue
        group = waiting[example.speaker]
        frames = example.frames + sum(other.frames for other in group)
        tokens = len(example.tokens) + sum(len(other.tokens) for other in group)
        if group and (frames > LONGEST_JOIN_FRAMES or tokens > LONGEST_JOIN_TOKENS):
            yield waiting.pop(example.speaker)
        waiting[example.speaker].append(example)
    yield from waiting.values()
