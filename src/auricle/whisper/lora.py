"""Low-rank adaptation: y = x (W + (alpha / rank) B A)ᵀ + b, with W frozen."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.whisper.packing import Packing, Product, unpacked

ALPHA_OVER_RANK = 2


class Projection(nn.Module):
    """One or more linear maps of the same input, fused into one product, each with its own LoRA."""

    weight: Tensor
    bias: Tensor
    down: Tensor | None  # A: [parts, rank, inputs]
    up: Tensor | None  # B: [parts, outputs, rank]

    def __init__(self, inputs: int, outputs: int, parts: int = 1) -> None:
        super().__init__()
        self.parts = parts
        self.weight = nn.Parameter(torch.empty(parts * outputs, inputs))
        self.bias = nn.Parameter(torch.empty(parts * outputs))
        self.register_parameter("down", None)
        self.register_parameter("up", None)
        self.is_stock = False
        self.packing: Packing = unpacked
        """For when no gradient is wanted."""
        self._products: dict[tuple[bool, Packing], Product] = {}
        """By whether LoRA is merged into them, and by their packing."""

    def fresh_lora(self, rank: int, generator: torch.Generator) -> dict[str, Tensor]:
        """Weights that change nothing yet."""
        outputs, inputs = len(self.weight) // self.parts, self.weight.shape[1]
        down = (2 * torch.rand(self.parts, rank, inputs, generator=generator) - 1) / inputs**0.5
        return {"down": down, "up": torch.zeros(self.parts, outputs, rank)}

    def set_lora(self, down: Tensor | None, up: Tensor | None) -> None:
        self.down, self.up = (
            None if part is None else nn.Parameter(part.to(self.weight.device, copy=True), False)
            for part in (down, up)
        )
        self._forget_merged()

    def _forget_merged(self) -> None:
        self._products = {key: product for key, product in self._products.items() if not key[0]}

    def forward(self, x: Tensor) -> Tensor:
        down, up = (None, None) if self.is_stock else (self.down, self.up)
        if up is not None and up.requires_grad:
            self._forget_merged()
            output: Tensor = _LoraProduct.apply(x, self.weight, self.bias, down, up)
            return output
        packing = unpacked if torch.is_grad_enabled() else self.packing
        if (key := (up is not None, packing)) not in self._products:
            weight = self.weight if down is None or up is None else _merge(self.weight, down, up)
            self._products[key] = packing(weight, self.bias)
        return self._products[key](x)


def _merge(weight: Tensor, down: Tensor, up: Tensor) -> Tensor:
    parts = weight.view(len(down), -1, weight.shape[1])
    merged = parts.baddbmm(up.to(weight.dtype), down.to(weight.dtype), alpha=ALPHA_OVER_RANK)
    return merged.view_as(weight)


class _LoraProduct(torch.autograd.Function):
    """Merging costs less than a second pass over the activations, and no gradient of W is made."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, down: Tensor, up: Tensor
    ) -> Tensor:
        down, up = down.to(x.dtype), up.to(x.dtype)
        merged = _merge(weight, down, up)
        ctx.save_for_backward(x, merged, down, up)
        return functional.linear(x, merged, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, None, None, Tensor, Tensor]:
        x, merged, down, up = ctx.saved_tensors
        parts, width, rank = up.shape
        dx = gradients[0] @ merged if ctx.needs_input_grad[0] else None
        dy, x = gradients[0].flatten(0, -2), x.flatten(0, -2)
        blocks = torch.block_diag(*up) if parts > 1 else up[0]  # type: ignore[no-untyped-call]
        d_down = _scaled_product((dy @ blocks).T, x).view_as(down)
        d_blocks = _scaled_product((x @ down.flatten(0, 1).T).T, dy)
        d_up = d_blocks.view(parts, rank, parts, width).diagonal(dim1=0, dim2=2).permute(2, 1, 0)
        return dx, None, None, d_down, d_up.to(torch.float32, memory_format=torch.contiguous_format)


def _scaled_product(first: Tensor, second: Tensor) -> Tensor:
    return first.new_empty(len(first), second.shape[1]).addmm_(
        first, second, beta=0, alpha=ALPHA_OVER_RANK
    )
