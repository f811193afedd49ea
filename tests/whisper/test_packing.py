import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from auricle.whisper.decoding import decode
from auricle.whisper.device import choose_dtype
from auricle.whisper.packing import in_bfloat16, in_float16, in_int8

can_pack = pytest.mark.skipif(
    "fbgemm" not in torch.backends.quantized.supported_engines, reason="needs an x86 processor"
)
has_bfloat16 = pytest.mark.skipif(
    choose_dtype(torch.device("cpu")) != torch.bfloat16, reason="needs a processor with bfloat16"
)


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def error(found, expected):
    return float(((found - expected).norm(dim=-1) / expected.norm(dim=-1)).max())


def chances(model, tokens, heard):
    network = model.network
    logits = network.logits if torch.is_grad_enabled() else network.rough_logits
    return logits(network.decode(tokens, network.encode(heard)).hidden).float().log_softmax(2)


def divergence(found, expected):
    return float((expected.exp() * (expected - found)).sum(2).mean())


@can_pack
@pytest.mark.parametrize(("packing", "most"), [(in_float16, 1e-3), (in_int8, 0.03)])
def test_each_row_is_close_whatever_else_is_in_the_batch(packing, most):
    weight, bias = drawn(96, 384) * drawn(96, 1, seed=1), drawn(96, seed=2)
    x = drawn(3, 7, 384, seed=3) * torch.logspace(-3, 3, 7)[:, None]
    x[0, 0] = weight[0] = 0
    product = packing(weight, bias)
    assert error(product(x), functional.linear(x, weight, bias)) < most
    assert error(product(x[1, 2:3]), product(x)[1, 2:3]) < 1e-5


@has_bfloat16
@pytest.mark.parametrize(("packing", "most"), [(in_bfloat16, 0.005), (in_int8, 0.03)])
@pytest.mark.parametrize("rows", [1, 300])
def test_rows_in_bfloat16_are_close_too(packing, most, rows):
    weight, bias = drawn(96, 384).bfloat16(), drawn(96, seed=2).bfloat16()
    x = (drawn(2, rows, 384, seed=3) * torch.logspace(-3, 3, rows)[:, None]).bfloat16()
    before = x.clone(), weight.clone()
    found = packing(weight, bias)(x)
    assert found.dtype == torch.bfloat16
    assert error(found.float(), functional.linear(x.float(), weight.float(), bias.float())) < most
    assert all(map(torch.equal, before, (x, weight), strict=True))


@has_bfloat16
def test_a_packed_network_in_bfloat16_is_close_to_float32(load_tiny, features):
    whole, packed = load_tiny(), load_tiny(dtype=torch.bfloat16)
    packed.network.pack()
    divergences = []
    for text, heard in features.items():
        tokens = torch.tensor([whole.vocabulary.prompt("en") + whole.vocabulary.encode(text)])
        with torch.no_grad():
            found, expected = (chances(model, tokens, [heard]) for model in (packed, whole))
        divergences.append(divergence(found, expected))
    assert sum(divergences) / len(divergences) < 0.02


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

    with torch.no_grad():
        stock = chances(whole, tokens, heard)
        assert divergence(chances(packed, tokens, heard), stock) < 0.02
        for model in (whole, packed):
            model.network.use_lora(lora)
        adapted = chances(whole, tokens, heard)
        assert divergence(adapted, stock) > 0.2
        assert divergence(chances(packed, tokens, heard), adapted) < 0.04
        with packed.network.as_stock():
            assert divergence(chances(packed, tokens, heard), stock) < 0.02
    assert torch.equal(chances(packed, tokens, heard), chances(whole, tokens, heard))


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs AVX2")
def test_a_processor_without_bfloat16_does_not_emulate_it():
    program = (
        "import torch; from auricle.whisper.device import *; cpu = torch.device('cpu'); "
        "print(choose_dtype(cpu), gains_from_packing(cpu))"
    )
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    said = subprocess.check_output([sys.executable, "-c", program], env=capped, text=True)
    assert said.split() == ["torch.float32", "True"]
