"""A residual adapter block for each speaker: h + LN(Dropout(Up(GELU(Down(h)))))."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from auricle.speakers.layout import Layout
from auricle.whisper.model import Model
from auricle.whisper.network import Conditioning

DROPOUT = 0.1


class ResidualAdapterLayout(Layout):
    """A speaker's vectors are the rows of Down, those of Up, and the norm's gain and bias."""

    bottleneck: int = Field(default=256, ge=1)
    layer: int = Field(default=0, ge=0)
    """The encoder layer that it comes before: 0 is right after the convolutions."""

    def neutral(self, model: Model) -> Tensor:
        width, generator = model.network.shape.width, torch.Generator().manual_seed(0)
        matrices = torch.randn(2 * self.bottleneck, width, generator=generator)
        # The norm would blow up any small output, so it is its gain that starts at zero.
        return torch.cat([matrices, torch.zeros(2, width)])

    def condition(self, vectors: Tensor) -> Conditioning:
        return Conditioning(vectors[:, :0], residual=self._block, vectors=vectors)

    def _block(self, vectors: Tensor, layer: int, h: Tensor) -> Tensor:
        if layer != self.layer:
            return h.new_zeros(())
        down, up, gain, bias = vectors.to(h).split_with_sizes([self.bottleneck] * 2 + [1, 1], 1)
        inner = functional.gelu(h @ down.mT * h.shape[2] ** -0.5) @ up
        dropped = functional.dropout(inner, DROPOUT, training=vectors.requires_grad)
        return functional.layer_norm(dropped, h.shape[2:]) * gain + bias
