"""Work that all processes do at once, adding up their parts at each step."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import torch
from torch import Tensor

from auricle.cluster.link import Link


class _AnotherFailed(Exception):
    pass


class Lockstep:
    def __init__(self, link: Link | None) -> None:
        self._link = link
        self.rank, self.size = (link.rank, link.size) if link else (0, 1)
        self.leads = self.rank == 0

    def run[Result](self, work: Callable[[Lockstep], Result]) -> Result | None:
        """None if another process failed, in which case this one stops at its next sum."""
        with suppress(_AnotherFailed):
            try:
                result = work(self)
            except _AnotherFailed:
                raise
            except Exception:
                self._failures(1)
                raise
            self._failures(0)
            return result
        return None

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its sum over the processes."""
        if self._link:
            joined = torch.cat([tensor.flatten() for tensor in tensors])
            if self._failures(0):
                raise _AnotherFailed
            sums = self._link.add_up(joined).split_with_sizes([each.numel() for each in tensors])
            for tensor, total in zip(tensors, sums, strict=True):
                tensor.copy_(total.view_as(tensor))

    def _failures(self, own: int) -> int:
        """Counted before each sum and at the end, so that nobody waits for one who has failed."""
        return int(self._link.add_up(torch.tensor(own))) if self._link else own
