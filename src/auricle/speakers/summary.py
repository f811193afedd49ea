"""Prompts from a running summary of all that has been heard of a speaker."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from auricle.speakers import voices
from auricle.speakers.online import Design, History, OnlineNetwork, Sound
from auricle.whisper.features import FRAMES_PER_SECOND
from auricle.whisper.network import Shape, Whisper

HEARD_FRAMES = 150


class SummaryDesign(Design):
    summarises = True

    width: int = Field(default=64, ge=1)
    dropout: float = Field(default=0.2, ge=0, lt=1)

    def build(self, shape: Shape, vectors: int) -> OnlineNetwork:
        return SummaryNetwork(self, voices.SIZE + voices.BANDS, shape, vectors)


class SummaryNetwork(OnlineNetwork):
    def __init__(self, design: SummaryDesign, size: int, shape: Shape, vectors: int) -> None:
        """`size` is that of a sound's vector, whose values should be about 1 apart."""
        super().__init__()
        self.vectors = vectors
        self.hidden = nn.Sequential(
            nn.Dropout(design.dropout), nn.Linear(size, design.width), nn.Tanh()
        )
        self.output = nn.Linear(design.width, vectors * shape.width, bias=False)
        nn.init.zeros_(self.output.weight)

    def listen(self, network: Whisper, features: Sequence[Tensor]) -> list[Sound]:
        """A voice's embedding, and its long-term spectrum."""
        heard, spectra = [], []
        for utterance in features:
            spoken = voices.spoken_frames(utterance)
            middle = max(len(spoken) - HEARD_FRAMES, 0) // 2
            frames = np.resize(np.arange(middle, len(spoken)), HEARD_FRAMES)
            heard.append(spoken[torch.from_numpy(frames)])
            spectra.append(spoken.mean(0) - spoken.mean())
        embeddings = voices.embed(torch.stack(heard)) * voices.SIZE**0.5
        vectors = torch.cat([embeddings, 5 * torch.stack(spectra)], 1)
        return [
            Sound(v, len(f) / FRAMES_PER_SECOND) for v, f in zip(vectors, features, strict=True)
        ]

    def speaker_vector(self, history: History) -> Tensor:
        assert history.summary is not None
        return history.summary.mean

    def forward(self, network: Whisper, histories: Sequence[History]) -> Tensor:
        speakers = torch.stack([self.speaker_vector(history) for history in histories])
        offsets: Tensor = self.output(self.hidden(speakers.to(self.output.weight)))
        return offsets.view(len(histories), self.vectors, -1)
