"""Choosing where the network runs, and in which number format."""

import os

import torch
from torch.backends import quantized

from auricle.errors import AuricleError


def choose_device(name: str | None, threads: int | None = None) -> torch.device:
    # oneDNN and torch each keep compiled kernels for the last 1,024 shapes. Our shapes seldom come
    # back, so that costs over a gigabyte and gains nothing. Both read their limit at first use.
    for limit in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(limit, "128")
    # cuDNN's attention is planned anew for each shape, which takes longer than a batch does.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if threads is not None:
        torch.set_num_threads(threads)
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in present:
        raise AuricleError(f"There is no device {name!r} here. Choose from: {', '.join(present)}.")
    if name.startswith("cuda:"):
        torch.cuda.set_device(name)  # Graphs are recorded on the current one.
    return torch.device(name)


def choose_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Its emulation is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        # The second is false where ONEDNN_MAX_CPU_ISA keeps oneDNN from using it.
        native = _has("avx512_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def gains_from_packing(device: torch.device) -> bool:
    return device.type == "cpu" and _has("avx2") and "fbgemm" in quantized.supported_engines


def leaves_cores_free(device: torch.device) -> bool:
    return device.type != "cpu"


def _has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))
