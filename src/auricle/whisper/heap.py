"""Keeping memory flat with glibc, whose heap fills with holes that aligned tensors do not fit."""

import ctypes
import platform
from dataclasses import dataclass

TRIMMED_EVERY = 3
"""Full batches. What is given back has to be faulted in again, so it is not done after each."""


@dataclass
class _Heap:
    batches: float = 0

    def used_for(self, share_of_a_batch: float) -> None:
        self.batches += share_of_a_batch
        if self.batches >= TRIMMED_EVERY and platform.libc_ver()[0] == "glibc":
            self.batches = 0
            ctypes.CDLL(None).malloc_trim(0)


heap = _Heap()
