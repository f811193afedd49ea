"""A model for CTranslate2, with the files that faster-whisper looks for beside it."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from ctranslate2.converters import TransformersConverter  # type: ignore[import-untyped]

from auricle.export import transformers
from auricle.export.source import Source


def write(source: Source, folder: Path) -> None:
    with TemporaryDirectory(dir=folder.parent) as merged:
        transformers.write(source, Path(merged))
        converter = TransformersConverter(
            merged, copy_files=["tokenizer.json", "preprocessor_config.json"]
        )
        converter.convert(str(folder), quantization="float16", force=True)
    if source.language:
        # Detection is the default and was never trained, so it gets only the run's language.
        path = folder / "config.json"
        only = {"lang_ids": [source.model.vocabulary.languages[source.language]]}
        path.write_text(json.dumps(json.loads(path.read_bytes()) | only, indent=2))
