"""CUDA graphs. On short speech, launching a kernel takes longer than it runs."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

import torch

Result = TypeVar("Result")


def has_graphs(device: torch.device) -> bool:
    return device.type == "cuda"


class Recorder:
    """Its recordings share their working memory, so only one may be replayed at a time."""

    def __init__(self) -> None:
        # The memory lasts while any graph has it.
        self._latest: dict[int, torch.cuda.CUDAGraph] = {}

    def __call__(self, work: Callable[[], Result]) -> Callable[[], Result]:
        """Each call does the work again on the same tensors, and overwrites the last result.

        The work must never wait for the device. Recording does not do it.
        """
        device, graph = torch.cuda.current_device(), torch.cuda.CUDAGraph()
        pool = self._latest[device].pool() if device in self._latest else None
        # torch.cuda.graph would first wait for the device, and give back all cached memory.
        with torch.cuda.stream(_stream(device)):
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                result = work()
            finally:
                graph.capture_end()
        self._latest[device] = graph

        def replay() -> Result:
            graph.replay()
            return result

        return replay


@cache
def _stream(device: int) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
