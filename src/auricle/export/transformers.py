"""A whole model for transformers, with LoRA merged into its weights."""

import json
import shutil
from pathlib import Path

from transformers import GenerationConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

from auricle.export.source import Source
from auricle.whisper.lora import ALPHA_OVER_RANK
from auricle.whisper.weights import their_lora

FIRST_TIMESTAMP_STEPS = 50
"""Whisper's own rule: a window's first timestamp is within a second."""


def write(source: Source, folder: Path) -> None:
    model = WhisperForConditionalGeneration.from_pretrained(source.model.checkpoint.folder)
    for name, (down, up) in their_lora(source.adapter.lora).items():
        weight = model.get_parameter(f"{name}.weight")
        weight.data = weight.data.float().addmm(up, down, alpha=ALPHA_OVER_RANK).to(weight.dtype)
    model.save_pretrained(folder)
    write_settings(source, folder)


def write_settings(source: Source, folder: Path) -> None:
    """They are made rather than copied, since Auricle downloads only the files that it reads."""
    checkpoint = source.model.checkpoint
    added = checkpoint.settings("tokenizer.json")["added_tokens"]
    special = {token["content"]: token["id"] for token in added}
    # transformers takes the timestamps to follow the last of these.
    names = [name for name in special if special[name] <= special["<|notimestamps|>"]]
    tokenizer = {
        "tokenizer_class": "WhisperTokenizer",
        "processor_class": "WhisperProcessor",
        "pad_token": "<|endoftext|>",
        "additional_special_tokens": sorted(names, key=special.__getitem__),
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer, indent=2), "utf-8")
    shutil.copyfile(checkpoint.folder / "tokenizer.json", folder / "tokenizer.json")
    WhisperFeatureExtractor(source.model.network.shape.bands).save_pretrained(folder)  # type: ignore[no-untyped-call]
    _generation(source, special).save_pretrained(folder)


def _generation(source: Source, special: dict[str, int]) -> GenerationConfig:
    """The run's language and beam are the defaults."""
    model, vocabulary = source.model, source.model.vocabulary
    no_timestamps = special["<|notimestamps|>"]
    settings = {
        "decoder_start_token_id": vocabulary.start,
        "bos_token_id": vocabulary.end,
        "eos_token_id": vocabulary.end,
        "pad_token_id": vocabulary.end,
        "prev_sot_token_id": special["<|startofprev|>"],
        "no_timestamps_token_id": no_timestamps,
        "suppress_tokens": [*vocabulary.never, *range(vocabulary.start, no_timestamps)],
        "begin_suppress_tokens": vocabulary.never_first,
        "max_initial_timestamp_index": FIRST_TIMESTAMP_STEPS,
        "max_length": model.network.shape.max_tokens,
        "alignment_heads": model.alignment_heads,
        "num_beams": source.delivery.beam,
        "is_multilingual": bool(source.language),
    }
    if source.language:
        settings |= {
            "language": source.language,
            "task": "transcribe",
            "lang_to_id": {f"<|{code}|>": token for code, token in vocabulary.languages.items()},
            "task_to_id": {task: special[f"<|{task}|>"] for task in ("transcribe", "translate")},
        }
    return GenerationConfig(**settings)  # type: ignore[no-untyped-call]
