"""Grouping utterances of like length, so that little of a batch is filler."""

from collections.abc import Iterator, Sequence

import torch

from auricle.whisper.features import FRAMES_PER_POSITION
from auricle.whisper.heap import heap
from auricle.whisper.network import Whisper

CPU_POSITIONS = {2: 8192, 4: 4096}
"""In a batch, by the bytes of a number."""


def by_length(frames: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices in batches, longest first, each padded to no more than `budget` frames in all."""
    order = sorted(range(len(frames)), key=lambda index: -frames[index])
    start = 0
    while start < len(order):
        size = max(1, budget // frames[order[start]])
        yield order[start : start + size]
        start += size


def decoding_batches(network: Whisper, frames: Sequence[int]) -> Iterator[list[int]]:
    shape = network.shape
    vector = shape.width * network.embedding.element_size()
    if network.device.type == "cuda":
        memory = torch.cuda.get_device_properties(network.device).total_memory // 16
        positions = min(memory // (2 * shape.decoder_layers * vector), 64_000)
    else:
        positions = CPU_POSITIONS[network.embedding.element_size()]
    windows = [network.padding.window(length) for length in frames]
    budget = positions * FRAMES_PER_POSITION
    for batch in by_length(windows, budget):
        yield batch
        heap.used_for(len(batch) * windows[batch[0]] / budget)
