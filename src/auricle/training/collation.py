"""A step's rows as tensors. Shapes: B rows, L tokens in each, N tokens that count in the loss."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from auricle.training.batches import Row
from auricle.whisper.model import Model

SIZE_RATIO = 1.3
"""Batches whose lengths are within this of each other may be padded to one size."""


class Size(NamedTuple):
    """The least that a batch is padded to."""

    rows: int = 0
    frames: int = 0
    tokens: int = 0
    targets: int = 0


class Batch(NamedTuple):
    features: Tensor  # [B, frames, bands]
    windows: Tensor  # [B]
    tokens: Tensor  # [B, L]
    speakers: Tensor  # [B], rows of the table of offsets
    known: Tensor  # [B], 1 where the speaker's offset is used
    places: Tensor  # [N], among the B * L tokens
    targets: Tensor  # [N]
    weights: Tensor  # [N]

    def to(self, device: torch.device) -> Batch:
        return Batch(*(part.to(device, non_blocking=True) for part in self))


def collate(
    model: Model,
    rows: Sequence[Row],
    features: Sequence[Tensor],
    speakers: Sequence[int | None] = (),
    slots: int = 0,
    size: Size = Size(),  # noqa: B008 (a tuple)
    targets: int = 0,
) -> Batch:
    """Filler has no weight, so the size changes neither the loss nor its gradient.

    If the rows are only part of a step, the loss is their part of a mean over its `targets`.
    """
    texts = [_text(model, row, slots) for row in rows]
    length = max(size.tokens, *(len(weights) for _, weights in texts))
    fillers = max(size.rows - len(rows), 0)
    texts += [([], [])] * fillers
    tokens = torch.tensor([own + [0] * (length + 1 - len(own)) for own, _ in texts])
    weights = torch.tensor([own + [0.0] * (length - len(own)) for _, own in texts]).flatten()
    places = weights.nonzero()[:, 0]
    spare = (0, max(size.targets - len(places), 0))
    speakers = [*speakers, *[None] * (len(texts) - len(speakers))]
    return Batch(
        *model.network.stack([*features, *[features[0][:1]] * fillers], size.frames),
        tokens=tokens[:, :-1].contiguous(),
        speakers=torch.tensor([number or 0 for number in speakers]),
        known=torch.tensor([float(number is not None) for number in speakers]),
        places=functional.pad(places, spare),
        targets=functional.pad(tokens[:, 1:].flatten()[places], spare),
        weights=functional.pad(weights[places] / (targets or len(places)), spare),
    )


def common_sizes(model: Model, batches: Sequence[Sequence[Row]], slots: int) -> list[Size]:
    """A size for each batch, such that there are few different ones."""
    rungs, members = [], defaultdict(list)
    for rows in batches:
        frames = max(row.frames for row in rows)
        tokens = max(len(_text(model, row, slots)[1]) for row in rows)
        rungs.append(int(math.log(frames, SIZE_RATIO)))
        members[rungs[-1]].append(Size(len(rows), frames, tokens, count_targets(model, rows)))
    largest = {rung: Size(*map(max, zip(*sizes, strict=True))) for rung, sizes in members.items()}
    return [largest[rung] for rung in rungs]


def count_targets(model: Model, rows: Sequence[Row]) -> int:
    return sum(weight != 0 for row in rows for weight in _text(model, row, 0)[1])


def _text(model: Model, row: Row, slots: int) -> tuple[list[int], list[float]]:
    """The tokens from the prompt to the end, and the weight of each but the first."""
    tokens = model.vocabulary.prompt(row.examples[0].language, slots)
    weights = [0.0] * (len(tokens) - 1)
    for example in row.examples:
        tokens += example.tokens
        *of_tokens, of_end = example.weights or [1.0] * (len(example.tokens) + 1)
        weights += of_tokens
    return [*tokens, model.vocabulary.end], [*weights, of_end]
