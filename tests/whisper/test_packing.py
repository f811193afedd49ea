import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from auricle.whisper.decoding import decode
from auricle.whisper.packing import in_float16, in_int8

can_pack = pytest.mark.skipif(
    "fbgemm" not in torch.backends.quantized.supported_engines, reason="needs an x86 processor"
)


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def error(found, expected):
    return float(((found - expected).norm(dim=-1) / expected.norm(dim=-1)).max())


@can_pack
@pytest.mark.parametrize(("packing", "most"), [(in_float16, 1e-3), (in_int8, 0.03)])
def test_each_row_is_close_whatever_else_is_in_the_batch(packing, most):
    weight, bias = drawn(96, 384) * drawn(96, 1, seed=1), drawn(96, seed=2)
    x = drawn(3, 7, 384, seed=3) * torch.logspace(-3, 3, 7)[:, None]
    x[0, 0] = weight[0] = 0
    product = packing(weight, bias)
    assert error(product(x), functional.linear(x, weight, bias)) < most
    assert error(product(x[1, 2:3]), product(x)[1, 2:3]) < 1e-5


@can_pack
@pytest.mark.parametrize("rows", [1, 200])
def test_the_largest_integers_do_not_overflow(rows):
    x = torch.ones(rows, 512)
    patterns = [[1, 1, 1, 1], [-1, -1, -1, -1], [1, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]]
    weight = torch.tensor(patterns, dtype=torch.float32).repeat(8, 128)
    assert error(in_int8(weight, None)(x), x @ weight.T) < 0.01


@can_pack
def test_a_packed_network_follows_its_lora_and_still_trains(load_tiny, features):
    heard = list(features.values())[:2]
    whole, packed = load_tiny(), load_tiny()
    packed.network.pack()
    lora = whole.network.fresh_lora(4, seed=0, feed_forward=True)
    lora = {k: 0.03 * drawn(*v.shape) if k.endswith(".up") else v for k, v in lora.items()}
    said = decode(whole, heard[:1], "en")[0].tokens.tolist()
    tokens = torch.tensor([whole.vocabulary.prompt("en") + said] * 2)

    def chances(model):
        network = model.network
        return network.logits(network.decode(tokens, network.encode(heard)).hidden).log_softmax(2)

    def divergence(found, expected):
        return float((expected.exp() * (expected - found)).sum(2).mean())

    with torch.no_grad():
        stock = chances(whole)
        assert divergence(chances(packed), stock) < 0.02
        for model in (whole, packed):
            model.network.use_lora(lora)
        adapted = chances(whole)
        assert divergence(adapted, stock) > 0.2
        assert divergence(chances(packed), adapted) < 0.04
        with packed.network.as_stock():
            assert divergence(chances(packed), stock) < 0.02
    assert torch.equal(chances(packed), chances(whole))


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs AVX2")
def test_a_processor_without_bfloat16_does_not_emulate_it():
    program = (
        "import torch; from auricle.whisper.device import *; cpu = torch.device('cpu'); "
        "print(choose_dtype(cpu), gains_from_packing(cpu))"
    )
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    said = subprocess.check_output([sys.executable, "-c", program], env=capped, text=True)
    assert said.split() == ["torch.float32", "True"]
