"""Training steps as CUDA graphs. On short speech, launching a kernel takes longer than it runs."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from auricle.training.collation import Batch


@cache
def _stream(device: int) -> torch.cuda.Stream:
    """torch's own stream for recording stays on the first device that used it."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


class Replay:
    """Records a step once for each shape of batch. The step must never wait for the device."""

    def __init__(self, step: Callable[[Batch], Tensor], device: torch.device) -> None:
        self._step, self._device = step, device
        self._recorded: dict[object, tuple[torch.cuda.CUDAGraph, Batch, Tensor]] = {}
        self._pool = torch.cuda.graph_pool_handle()
        self._is_warm = False

    def __call__(self, batch: Batch) -> Tensor:
        """The result lasts until the next call."""
        if not self._is_warm:
            # The first step makes the optimiser's state, which a recording would make every time.
            self._is_warm = True
            return self._step(batch.to(self._device))
        shapes = tuple(part.shape for part in batch)
        if shapes not in self._recorded:
            graph, inputs = torch.cuda.CUDAGraph(), batch.to(self._device)
            with torch.cuda.graph(graph, self._pool, _stream(torch.cuda.current_device())):
                self._recorded[shapes] = graph, inputs, self._step(inputs)
        graph, inputs, result = self._recorded[shapes]
        for place, part in zip(inputs, batch, strict=True):
            place.copy_(part.pin_memory(), non_blocking=True)
        graph.replay()
        return result
