"""A LoRA adapter for peft, which is loaded on top of the base model."""

from pathlib import Path

from peft import LoraConfig
from safetensors.torch import save_file
from torch.nn import functional

from auricle.export.source import Source
from auricle.export.transformers import write_settings
from auricle.whisper.lora import ALPHA_OVER_RANK
from auricle.whisper.weights import their_lora


def write(source: Source, folder: Path) -> None:
    # peft refuses an adapter without weights, so the stock model gets some that change nothing.
    lora = their_lora(source.adapter.lora or source.model.network.fresh_lora(rank=1, seed=0))
    # A run that went on from another may mix ranks. Zeros fill them up to one.
    rank = max(len(down) for down, _ in lora.values())
    weights = {}
    for name, (down, up) in lora.items():
        spare = rank - len(down)
        weights[f"base_model.model.{name}.lora_A.weight"] = functional.pad(down, (0, 0, 0, spare))
        weights[f"base_model.model.{name}.lora_B.weight"] = functional.pad(up, (0, spare))
    save_file(weights, folder / "adapter_model.safetensors", {"format": "pt"})

    LoraConfig(
        r=rank,
        lora_alpha=ALPHA_OVER_RANK * rank,
        target_modules=sorted({name.rpartition(".")[2] for name in lora}),
        base_model_name_or_path=source.hub_name,
        revision=source.hub_name and source.delivery.revision,
        inference_mode=True,
    ).save_pretrained(
        str(folder),
        auto_mapping_dict={
            "base_model_class": "WhisperForConditionalGeneration",
            "parent_library": "transformers",
        },
    )
    write_settings(source, folder)
