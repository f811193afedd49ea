"""Finding a Hugging Face checkpoint, on the hub or in a folder."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auricle.errors import AuricleError
from auricle.files import file_digest
from auricle.store.stages import digest
from auricle.whisper.defaults import DEFAULT_MODEL

_SETTINGS = ["config.json", "generation_config.json", "tokenizer.json"]
_WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors"]


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str
    """The hub's commit, or a digest of a folder's weights."""
    folder: Path

    def settings(self, name: str) -> dict[str, Any]:
        try:
            return {**json.loads((self.folder / name).read_bytes())}
        except (ValueError, TypeError) as error:
            raise self.damaged(f"{name}: {error}") from error

    def damaged(self, fault: object) -> AuricleError:
        # The hub's snapshots only link to the files, which lie two folders above.
        is_from_hub = not Path(self.name).is_absolute()
        fix = f" Delete {self.folder.parents[1]} to download it again." if is_from_hub else ""
        return AuricleError(f"The checkpoint in {self.folder} is damaged: {fault}.{fix}")


def find_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    """A model that was downloaded before is used as it is, without asking the hub."""
    if not Path(name).is_dir():
        if revision and Path(name).is_absolute():
            raise AuricleError(f"The run was adapted from {name}, which is gone. Put it back.")
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) or _is_a_slip(Path(name)):
            raise AuricleError(
                f"There is no run or checkpoint folder {name}. "
                f"A model on the Hugging Face hub has a name such as {DEFAULT_MODEL}."
            )
        folder = _download(name, revision)
        return Checkpoint(name, folder.name, folder)
    folder = Path(name).resolve()
    _require_files(name, folder)
    weights = digest([file_digest(path) for path in weight_files(folder)])
    if revision not in (None, weights):
        raise AuricleError(f"The weights in {folder} have changed since the run was adapted.")
    return Checkpoint(str(folder), weights, folder)


def _is_a_slip(path: Path) -> bool:
    """A mistyped local path may name a study or a participant, and must not be sent to the hub."""
    return path.parent.is_dir() and not path.name.startswith(("whisper", "distil"))


def weight_files(folder: Path) -> list[Path]:
    return sorted(path for pattern in _WEIGHTS for path in folder.glob(pattern))


def _require_files(name: str, folder: Path) -> None:
    missing = [file for file in _SETTINGS if not (folder / file).is_file()]
    if not weight_files(folder):
        missing.append(_WEIGHTS[0])
    if missing:
        raise AuricleError(
            f"{name} is neither a run nor a Whisper checkpoint: it has no {', '.join(missing)}."
        )


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    def snapshot(cached: bool) -> Path:
        folder = snapshot_download(
            name, revision=revision, allow_patterns=_SETTINGS + _WEIGHTS, local_files_only=cached
        )
        _require_files(name, Path(folder))
        return Path(folder)

    try:
        return snapshot(cached=True)
    except OSError, ValueError, AuricleError:
        pass
    try:
        return snapshot(cached=False)
    except AuricleError:
        raise
    except Exception as error:  # The hub passes on its HTTP library's errors too.
        raise AuricleError(
            f"The model {name} is not a folder, and could not be fetched from the Hugging Face "
            f"hub. Without a network, copy its folder from another machine's cache. {error}"
        ) from error
