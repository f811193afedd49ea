"""Attention, and the interface through which the padding cache joins it.

Shapes: B utterances, H heads, E width of a head, S positions attended to.
"""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Memory:
    """What an attention looks at."""

    keys: Tensor  # [B, H, S, E]
    values: Tensor  # [B, H, S, E]
    bias: Tensor | None = None  # added to the scores, so it broadcasts to [B, H, queries, S]

    def scores(self, queries: Tensor) -> Tensor:
        batch, heads = queries.shape[:2]
        scale: float = queries.shape[-1] ** -0.5
        if self.bias is None:
            return (queries * scale) @ self.keys.mT
        parts = self.bias.expand(batch, heads, -1, -1), queries, self.keys.mT
        scores = torch.baddbmm(*(part.flatten(0, 1) for part in parts), alpha=scale)
        return scores.view(batch, heads, *scores.shape[1:])

    def attend(self, queries: Tensor) -> Tensor:
        """[B, H, queries, E] to [B, queries, H * E]."""
        if queries.is_cuda or queries.dtype == torch.float32:
            heard = functional.scaled_dot_product_attention(
                queries, self.keys, self.values, self.bias
            )
        else:
            # In bfloat16, the CPU's fused kernel takes two to six times as long as two products.
            heard = self.scores(queries).softmax(-1) @ self.values
        return heard.transpose(1, 2).flatten(2)

    def select(self, rows: Tensor) -> Memory:
        bias = None if self.bias is None else self.bias.index_select(0, rows)
        return Memory(self.keys.index_select(0, rows), self.values.index_select(0, rows), bias)

    def blank(self, batch: int, positions: int) -> Memory:
        """One like this with so much room, in which nothing can be attended to yet."""
        _, heads, _, width = self.keys.shape
        keys, values = (self.keys.new_zeros(batch, heads, positions, width) for _ in range(2))
        return Memory(keys, values, keys.new_full((batch, heads, 1, positions), -torch.inf))

    def put(self, rows: slice, part: Memory) -> None:
        """Into a `blank` one."""
        assert self.bias is not None
        own = slice(part.keys.shape[2])
        self.keys[rows, :, own], self.values[rows, :, own] = part.keys, part.values
        self.bias[rows, :, :, own] = 0 if part.bias is None else part.bias


class Padding(Protocol):
    """How the network deals with the 30 s that Whisper expects and an utterance does not fill."""

    def window(self, frames: int) -> int:
        """How many frames to encode for an utterance of this length."""

    def complete(
        self, layer: int, keys: Tensor, values: Tensor, windows: Tensor, prefix: int
    ) -> Memory:
        """Add what the rest of the 30 s would have given to an attention over audio.

        Layers count the encoder's, then the decoder's cross-attentions. `windows` holds each
        utterance's own window in positions. The keys hold a prefix of that length, then the speech.
        """
