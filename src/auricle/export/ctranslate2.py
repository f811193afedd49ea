"""A model for CTranslate2, with the files that faster-whisper looks for beside it."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from ctranslate2.converters import TransformersConverter  # type: ignore[import-untyped]

from auricle.export import transformers
from auricle.export.source import Source
from auricle.whisper.features import FRAMES_PER_POSITION, FRAMES_PER_SECOND

NEVER = -1e4
"""As low as float16 safely goes."""
WHOLE_SECOND_BIAS = 1.0
"""Makes up for the other timestamps' probability, or a segment would be slower to end."""


class _InWholeSeconds(TransformersConverter):  # type: ignore[misc]
    """Leaves the model only the timestamps of whole seconds.

    faster-whisper asks for timestamps, which adapting never trains. A model that is unsure of one
    fills the beam with one text at several times. The search also divides that timestamp's cost
    by the text's length, so that added words win. faster-whisper ignores a model's list of
    suppressed tokens, so the rule goes into the output layer's bias.
    """

    def load_model(self, *arguments: Any, **options: Any) -> Any:
        model = super().load_model(*arguments, **options)
        bias = torch.zeros(model.config.vocab_size)
        timestamps = bias[model.generation_config.no_timestamps_token_id + 1 :]
        timestamps[:] = NEVER
        timestamps[:: FRAMES_PER_SECOND // FRAMES_PER_POSITION] = WHOLE_SECOND_BIAS
        model.proj_out.bias = torch.nn.Parameter(bias)
        return model


def write(source: Source, folder: Path) -> None:
    kind = _InWholeSeconds if source.adapter.lora else TransformersConverter
    # Windows does not delete weights that are still mapped.
    with TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as merged:
        transformers.write(source, Path(merged))
        converter = kind(merged, copy_files=["tokenizer.json", "preprocessor_config.json"])
        converter.convert(str(folder), quantization="float16", force=True)
    if source.language:
        # Detection is the default and was never trained, so it gets only the run's language.
        path = folder / "config.json"
        only = {"lang_ids": [source.model.vocabulary.languages[source.language]]}
        path.write_text(json.dumps(json.loads(path.read_bytes()) | only, indent=2), "utf-8")
