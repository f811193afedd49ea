"""Weights packed for decoding on x86 processors.

The speech gives a product hundreds of rows, so arithmetic bounds it, and 8-bit integers halve that.
A decoder step gives it a few, so reading the weights bounds it: they are kept in 16 bits, and in
the order in which they are read.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

type Product = Callable[[Tensor], Tensor]
type Packing = Callable[[Tensor, Tensor | None], Product]
"""From W and b to the function x Wᵀ + b."""

LARGEST = 127
ZERO = 128
ROUNDING = 1.5 * 2**23
"""A float32 of this size has no fraction, and its last byte is that of the integer added to it."""
USUAL_ROWS = 64


def unpacked(weight: Tensor, bias: Tensor | None) -> Product:
    return partial(functional.linear, weight=weight, bias=bias)


def in_float16(weight: Tensor, bias: Tensor | None) -> Product:
    """Only the stored weights are rounded. Whisper's own were published in float16."""
    packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)
    return partial(torch.ops.quantized.linear_dynamic_fp16, W_prepack=packed)


def in_bfloat16(weight: Tensor, bias: Tensor | None) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_ROWS)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")


def in_int8(weight: Tensor, bias: Tensor | None) -> Product:
    """Each row of the weight and of the input has its own scale, so a batch changes no result."""
    # Without VNNI, the products of two neighbouring weights are summed in 16 bits, and must fit.
    weight = weight.to(torch.float32, copy=True)
    scales = torch.maximum(_peaks(weight), _peaks(weight[:, ::2] + weight[:, 1::2])) / LARGEST
    packed = torch.ops.onednn.qlinear_prepack(weight.div_(scales).round_().to(torch.int8), None)
    weights = packed, scales.flatten(), torch.zeros(len(weight), dtype=torch.long)
    rounding = torch.full(weight.shape[1:], ROUNDING + ZERO)

    def product(x: Tensor) -> Tensor:
        exact = x.float()
        steps = (_peaks(exact) / (LARGEST - 1)).to(x.dtype)  # With room for its own rounding.
        rounded = torch.addcdiv(rounding, exact, steps.float(), out=None if exact is x else exact)
        inputs = rounded.view(torch.int32).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            inputs, 1.0, ZERO, *weights, None, 1.0, 0, x.dtype, "none", [], ""
        )
        return sums.mul_(steps) if bias is None else torch.addcmul(bias, sums, steps, out=sums)

    return product


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(-1, True), -rows.amin(-1, True)).clamp_(min=1e-12)
