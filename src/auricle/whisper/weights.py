"""Our weights under transformers' names: loading a checkpoint, and giving LoRA back."""

from collections.abc import Mapping

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from auricle.errors import AuricleError
from auricle.whisper.checkpoint import Checkpoint, weight_files
from auricle.whisper.network import Shape, Whisper

_TABLES = {
    "audio_positions": "encoder.embed_positions.weight",
    "token_positions": "decoder.embed_positions.weight",
    "embedding": "decoder.embed_tokens.weight",
}
_OUTSIDE_THE_LAYERS = {
    "conv1": "encoder.conv1",
    "conv2": "encoder.conv2",
    "encoder_norm": "encoder.layer_norm",
    "decoder_norm": "decoder.layer_norm",
}
_IN_A_LAYER = {
    "self_norm": ["self_attn_layer_norm"],
    "self_qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_out": ["self_attn.out_proj"],
    "cross_norm": ["encoder_attn_layer_norm"],
    "cross_q": ["encoder_attn.q_proj"],
    "cross_kv": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_out": ["encoder_attn.out_proj"],
    "feed_norm": ["final_layer_norm"],
    "feed_in": ["fc1"],
    "feed_out": ["fc2"],
}


def load_network(checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> Whisper:
    config = checkpoint.settings("config.json")
    if config.get("model_type") != "whisper":
        raise AuricleError(f"{checkpoint.name} is not a Whisper model.")
    try:
        shape = Shape(
            bands=config["num_mel_bins"],
            width=config["d_model"],
            heads=config["encoder_attention_heads"],
            encoder_layers=config["encoder_layers"],
            decoder_layers=config["decoder_layers"],
            vocabulary=config["vocab_size"],
            max_tokens=config["max_target_positions"],
        )
        theirs = {}
        for path in weight_files(checkpoint.folder):
            with safe_open(path, "pt") as file:
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    theirs[key.removeprefix("model.")] = file.get_tensor(key).to(device, dtype)
        for key, weight in theirs.items():
            if not all(extreme.isfinite() for extreme in weight.aminmax()):
                raise checkpoint.damaged(f"{key} holds values that are not numbers")
        with torch.device("meta"):
            network = Whisper(shape)
        ours = _rename(theirs, network)
    except SafetensorError as error:
        raise checkpoint.damaged(error) from error
    except KeyError as error:
        raise checkpoint.damaged(f"it has no {error}") from error
    if any(ours[name].shape != empty.shape for name, empty in network.state_dict().items()):
        raise checkpoint.damaged("its weights do not have the sizes that config.json gives")
    network.load_state_dict(ours, assign=True)
    return network.requires_grad_(False)


def their_lora(lora: Mapping[str, Tensor]) -> dict[str, tuple[Tensor, Tensor]]:
    """LoRA's A and B for each linear layer of `WhisperForConditionalGeneration`, by its name."""
    modules = [name.removesuffix(".down") for name in lora if name.endswith(".down")]
    return {
        f"model.{name}": (down, up)
        for module in modules
        for name, down, up in zip(
            _their_names(module), lora[f"{module}.down"], lora[f"{module}.up"], strict=True
        )
    }


def _their_names(module: str) -> list[str]:
    """There are several where we fuse the projections that share an input."""
    if module in _OUTSIDE_THE_LAYERS:
        return [_OUTSIDE_THE_LAYERS[module]]
    side, layer, part = module.split(".")
    return [f"{side}.layers.{layer}.{name}" for name in _IN_A_LAYER[part]]


def _rename(theirs: dict[str, Tensor], network: Whisper) -> dict[str, Tensor]:
    ours = {name: theirs.pop(source) for name, source in _TABLES.items()}
    if not torch.equal(theirs.pop("proj_out.weight", ours["embedding"]), ours["embedding"]):
        raise AuricleError("This checkpoint's output layer is not tied to its embedding.")

    def take(name: str) -> Tensor:
        if name.endswith("k_proj.bias"):  # Whisper's keys have no bias.
            theirs[name] = ours["embedding"].new_zeros(network.shape.width)
        return theirs.pop(name)

    for name in network.state_dict():
        if name not in _TABLES:
            module, kind = name.rsplit(".", 1)
            parts = [take(f"{source}.{kind}") for source in _their_names(module)]
            ours[name] = parts[0] if len(parts) == 1 else torch.cat(parts)
    if theirs:
        raise AuricleError(
            f"This checkpoint has weights that Whisper lacks, such as {min(theirs)}."
        )
    return ours
