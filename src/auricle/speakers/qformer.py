"""Audio-textual prompts: the last utterances' speech and text, fused and then compressed."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from auricle.speakers.fusion import HEADS, Fuser, Fusion, Padded
from auricle.speakers.online import Design, History, OnlineNetwork, Sound
from auricle.whisper.features import FRAMES_PER_POSITION, FRAMES_PER_SECOND, pad
from auricle.whisper.network import Shape, Whisper

BLOCKS = 8
POOLED = 4
"""Positions of the convolutions' output that are averaged into one, which costs a quarter."""


class QFormerDesign(Design):
    fusion: Fusion | Literal["audio"] = "dual"
    width: int = Field(default=64, ge=HEADS, multiple_of=HEADS)
    dropout: float = Field(default=0.1, ge=0, lt=1)

    @property
    def reads_text(self) -> bool:
        return self.fusion != "audio" and self.history > 0

    def build(self, shape: Shape, vectors: int) -> OnlineNetwork:
        return AudioTextualPrompts(self, shape, vectors)


class QFormer(nn.Module):
    """Learnt queries attend to one another, and to a sequence of any length."""

    def __init__(self, queries: int, width: int, dropout: float) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(queries, width))
        block = nn.TransformerDecoderLayer(
            width, HEADS, 2 * width, dropout, "gelu", batch_first=True, norm_first=True
        )
        self.blocks = nn.TransformerDecoder(block, BLOCKS, nn.LayerNorm(width))
        self.norm = nn.LayerNorm(width)
        for weight in self.blocks.parameters():  # The blocks start as copies of one.
            if weight.dim() > 1:
                nn.init.xavier_uniform_(weight, 0.5)

    def forward(self, fused: Padded) -> Tensor:
        queries = self.queries.expand(len(fused.values), -1, -1)
        compressed: Tensor = self.blocks(
            queries, self.norm(fused.values), memory_key_padding_mask=fused.is_filler
        )
        return compressed


class AudioTextualPrompts(OnlineNetwork):
    def __init__(self, design: QFormerDesign, shape: Shape, vectors: int) -> None:
        super().__init__()
        width = design.width
        self.from_speech = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, width))
        self.from_text = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, width))
        self.markers = nn.Parameter(0.1 * torch.randn(2, width))
        """Of the current speech, and of the start of the text."""
        self.fuser = (
            None if design.fusion == "audio" else Fuser(design.fusion, width, design.dropout)
        )
        self.qformer = QFormer(vectors, width, design.dropout)
        self.output = nn.Linear(width, shape.width, bias=False)
        nn.init.zeros_(self.output.weight)

    def listen(self, network: Whisper, features: Sequence[Tensor]) -> list[Sound]:
        """Whisper's own convolutions."""
        lengths = [-(-len(utterance) // FRAMES_PER_POSITION) for utterance in features]
        convolved = network.convolve(pad(features, max(lengths) * FRAMES_PER_POSITION)).float()
        convolved -= network.audio_positions[: max(lengths)]
        sounds = []
        for x, length, utterance in zip(convolved, lengths, features, strict=True):
            pooled = functional.avg_pool1d(x[None, :length].mT, min(POOLED, length)).mT[0]
            sounds.append(Sound(pooled.mean(0), len(utterance) / FRAMES_PER_SECOND, pooled))
        return sounds

    def forward(self, network: Whisper, histories: Sequence[History]) -> Tensor:
        speech = Padded.of([self._speech(history) for history in histories])
        if self.fuser:
            speech = self.fuser(speech, Padded.of([self._text(network, h) for h in histories]))
        offsets: Tensor = self.output(self.qformer(speech))
        return offsets

    def _speech(self, history: History) -> Tensor:
        sequences = [sound.sequence for sound in history.sounds if sound.sequence is not None]
        x = self.from_speech(torch.cat(sequences))
        earlier, current = x.tensor_split([len(x) - len(sequences[-1])])
        return torch.cat([earlier, current + self.markers[0]])

    def _text(self, network: Whisper, history: History) -> Tensor:
        tokens = [token for text in history.texts for token in text][-network.shape.max_tokens :]
        rows = torch.tensor(tokens, dtype=torch.long).to(network.device, non_blocking=True)
        embedded = network.embedding[rows] + network.token_positions[: len(tokens)]
        return torch.cat([self.markers[1:], self.from_text(embedded.float())])
