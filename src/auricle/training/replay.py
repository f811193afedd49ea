"""Training steps as CUDA graphs."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from auricle.training.collation import Batch
from auricle.whisper.graphs import recorded


class Replay:
    """Records a step once for each shape of batch. The step must never wait for the device."""

    def __init__(self, step: Callable[[Batch], Tensor], device: torch.device) -> None:
        self._step, self._device = step, device
        self._recorded: dict[object, tuple[Batch, Callable[[], Tensor]]] = {}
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
            inputs = batch.to(self._device)
            self._recorded[shapes] = inputs, recorded(partial(self._step, inputs), self._pool)
        inputs, replay = self._recorded[shapes]
        for place, part in zip(inputs, batch, strict=True):
            place.copy_(part.pin_memory(), non_blocking=True)
        return replay()
