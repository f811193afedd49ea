"""A checkpoint, loaded and ready to run."""

from dataclasses import dataclass

import platformdirs
import torch

from auricle.errors import AuricleError
from auricle.progress import log
from auricle.store.stages import VERSION
from auricle.whisper.checkpoint import Checkpoint
from auricle.whisper.device import choose_dtype, gains_from_packing
from auricle.whisper.network import Whisper
from auricle.whisper.padding_cache import PaddingCache, build_padding_cache
from auricle.whisper.tensors import load_tensors, save_tensors
from auricle.whisper.tokens import Vocabulary
from auricle.whisper.weights import load_network


@dataclass(frozen=True)
class Model:
    checkpoint: Checkpoint
    network: Whisper
    vocabulary: Vocabulary
    alignment_heads: list[tuple[int, int]]


def load_model(
    checkpoint: Checkpoint,
    device: torch.device,
    dtype: torch.dtype | None = None,
    full_window: bool = False,
) -> Model:
    """With no `dtype`, it takes the number formats that are quickest on the device."""
    network = load_network(checkpoint, device, dtype or choose_dtype(device))
    layers, heads = network.shape.decoder_layers, network.shape.heads
    named = checkpoint.settings("generation_config.json").get("alignment_heads")
    later_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    # Distilled checkpoints may still list their teacher's heads.
    usable = named and all(layer < layers for layer, _ in named)
    model = Model(
        checkpoint,
        network,
        Vocabulary(checkpoint),
        [(layer, head) for layer, head in named or ()] if usable else later_half,
    )
    if not full_window:
        network.padding = _padding_cache(model)
    if dtype is None and gains_from_packing(device):
        network.pack()
    return model


def _padding_cache(model: Model) -> PaddingCache:
    """Built once for each model, and kept in the user's cache folder. It holds no user's data."""
    dtype = str(model.network.embedding.dtype).removeprefix("torch.")
    name = f"padding-{VERSION}-{model.checkpoint.revision}-{dtype}.safetensors"
    path = platformdirs.user_cache_path("auricle") / name
    try:
        tensors, _ = load_tensors(path)
        return PaddingCache(**{key: part.to(model.network.device) for key, part in tensors.items()})
    except OSError, AuricleError:
        log.info("Preparing %s for its first use", model.checkpoint.name)
    cache = build_padding_cache(model.network, model.vocabulary)
    try:
        save_tensors(path, vars(cache))
    except OSError as error:
        log.warning("This will be repeated next time, since it could not be saved: %s", error)
    return cache
