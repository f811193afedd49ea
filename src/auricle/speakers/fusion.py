"""The four ways to fuse a speaker's history of speech with its text (the paper's figure 2)."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

Fusion = Literal["early", "late", "cross", "dual"]

LAYERS = 3
HEADS = 4


@dataclass(frozen=True)
class Padded:
    """Sequences of different lengths."""

    values: Tensor  # [batch, length, width]
    is_filler: Tensor  # [batch, length]

    @classmethod
    def of(cls, sequences: list[Tensor]) -> Padded:
        values = nn.utils.rnn.pad_sequence(sequences, batch_first=True)
        lengths = torch.tensor([len(each) for each in sequences]).to(
            values.device, non_blocking=True
        )
        return cls(values, torch.arange(values.shape[1], device=values.device) >= lengths[:, None])

    def then(self, other: Padded) -> Padded:
        values = torch.cat([self.values, other.values], 1)
        return Padded(values, torch.cat([self.is_filler, other.is_filler], 1))


class Attending(nn.Module):
    """A transformer block whose queries look at themselves, or at another sequence."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.query_norm, self.key_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, HEADS, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, queries: Padded, keys: Padded) -> Padded:
        x, seen = queries.values, self.key_norm(keys.values)
        attended, _ = self.attention(self.query_norm(x), seen, seen, keys.is_filler, False)
        x = x + self.dropout(attended)
        return Padded(x + self.dropout(self.feed_forward(x)), queries.is_filler)


class Fuser(nn.Module):
    def __init__(self, fusion: Fusion, width: int, dropout: float) -> None:
        super().__init__()
        self.fusion = fusion
        self.of_speech = nn.ModuleList(Attending(width, dropout) for _ in range(LAYERS))
        text_layers = LAYERS if fusion in ("late", "dual") else 0
        self.of_text = nn.ModuleList(Attending(width, dropout) for _ in range(text_layers))

    def forward(self, speech: Padded, text: Padded) -> Padded:
        fused: Padded = getattr(self, f"{self.fusion}_fusion")(speech, text)
        return fused

    def early_fusion(self, speech: Padded, text: Padded) -> Padded:
        return _self_attend(self.of_speech, text.then(speech))

    def late_fusion(self, speech: Padded, text: Padded) -> Padded:
        return _self_attend(self.of_text, text).then(_self_attend(self.of_speech, speech))

    def cross_fusion(self, speech: Padded, text: Padded) -> Padded:
        for layer in self.of_speech:
            speech = layer(speech, text)
        return speech

    def dual_fusion(self, speech: Padded, text: Padded) -> Padded:
        for hearing, reading in zip(self.of_speech, self.of_text, strict=True):
            speech, text = hearing(speech, text), reading(text, speech)
        return text.then(speech)


def _self_attend(layers: nn.ModuleList, sequence: Padded) -> Padded:
    for layer in layers:
        sequence = layer(sequence, sequence)
    return sequence
