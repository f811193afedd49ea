"""CUDA graphs. On short speech, launching a kernel takes longer than it runs."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch


def has_graphs(device: torch.device) -> bool:
    return device.type == "cuda"


def recorded[Result](work: Callable[[], Result], pool: Any = None) -> Callable[[], Result]:
    """Each call does the work again on the same tensors, and overwrites the last result.

    The work must never wait for the device. Recording does not do it.
    """
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool, _stream(torch.cuda.current_device())):
        result = work()

    def replay() -> Result:
        graph.replay()
        return result

    return replay


@cache
def _stream(device: int) -> torch.cuda.Stream:
    """torch's own stream for recording stays on the first device that used it."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
