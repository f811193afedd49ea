"""Weights packed for decoding, on x86 processors that have no bfloat16.

The speech gives a product hundreds of rows, so arithmetic bounds it, and 8-bit integers halve that.
A decoder step gives it a few, so reading the weights bounds it, and float16 halves that.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

Product: TypeAlias = Callable[[Tensor], Tensor]
Packing: TypeAlias = Callable[[Tensor, Tensor | None], Product]
"""From W and b to the function x Wᵀ + b."""

LARGEST = 127
ZERO = 128


def unpacked(weight: Tensor, bias: Tensor | None) -> Product:
    return partial(functional.linear, weight=weight, bias=bias)


def in_float16(weight: Tensor, bias: Tensor | None) -> Product:
    """Only the stored weights are rounded. Whisper's own were published in float16."""
    packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)
    return partial(torch.ops.quantized.linear_dynamic_fp16, W_prepack=packed)


def in_int8(weight: Tensor, bias: Tensor | None) -> Product:
    """Each row of the weight and of the input has its own scale, so a batch changes no result."""
    # Without VNNI, the products of two neighbouring weights are summed in 16 bits, and must fit.
    scales = torch.maximum(_peaks(weight), _peaks(weight[:, ::2] + weight[:, 1::2])) / LARGEST
    packed = torch.ops.onednn.qlinear_prepack((weight / scales).round_().to(torch.int8), None)
    weights = packed, scales.flatten(), torch.zeros(len(weight), dtype=torch.long)
    offset = weight.new_zeros(()) if bias is None else bias
    rounding = torch.tensor(ZERO + 0.5)

    def product(x: Tensor) -> Tensor:
        steps = _peaks(x) / LARGEST
        inputs = torch.addcdiv(rounding, x, steps).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            inputs, 1.0, ZERO, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(offset, sums, steps, out=sums)

    return product


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(-1, True), -rows.amin(-1, True)).clamp_(min=1e-12)
