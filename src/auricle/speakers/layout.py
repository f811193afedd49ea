"""Where in the network a speaker's vectors go."""

from abc import ABC, abstractmethod

import torch
from pydantic import Field
from torch import Tensor

from auricle.speakers.kinds import Kind
from auricle.whisper.features import FULL_WINDOW, ORDINARY_PEAK, pad
from auricle.whisper.model import Model
from auricle.whisper.network import Conditioning

_DEEP_IN_THE_PADDING = 1000
SHIFT_GAIN, SCALE_GAIN = 0.15, 0.075
"""These act on every frame, so they must move less than a prompt does at the same learning rate."""


class Layout(Kind, ABC):
    @abstractmethod
    def neutral(self, model: Model) -> Tensor:
        """The [vectors, width] that change nothing, or next to nothing."""

    @abstractmethod
    def condition(self, vectors: Tensor) -> Conditioning:
        """From each utterance's vectors, [batch, vectors, width]."""

    def includes(self, other: Layout) -> bool:
        """Whether it is the other layout, or that with the deeper layers added."""
        return self.stored() in (other.stored(), other.stored() | {"deep": True})


class PromptLayout(Layout):
    """The encoder's prompt, then the decoder's, then a shift and a scale for each encoder layer."""

    length: int = Field(default=4, ge=0)
    decoder: bool = False
    deep: bool = False

    def neutral(self, model: Model) -> Tensor:
        network = model.network
        click = torch.full((1, network.shape.bands), ORDINARY_PEAK)
        padding = network.convolve(pad([click], FULL_WINDOW))[0, _DEEP_IN_THE_PADDING:]
        blank = network.embedding[model.vocabulary.blank].expand(int(self.decoder), -1)
        deep = padding.new_zeros(2 * (len(network.encoder) + 1) * self.deep, network.shape.width)
        return torch.cat([padding[: self.length], blank, deep]).detach().float().cpu()

    def condition(self, vectors: Tensor) -> Conditioning:
        encoder, decoder, deep = vectors.tensor_split([self.length, self.length + self.decoder], 1)
        residual = _shift_and_scale if self.deep else None
        return Conditioning(encoder, decoder if self.decoder else None, residual, deep)


def _shift_and_scale(vectors: Tensor, layer: int, x: Tensor) -> Tensor:
    shift, scale = vectors[:, 2 * layer : 2 * layer + 2, None].to(x).unbind(1)
    return torch.addcmul(SHIFT_GAIN * shift, x, SCALE_GAIN * scale)
