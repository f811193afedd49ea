"""Files of named tensors with a JSON note. They are safetensors, so opening one runs no code."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from auricle.errors import AuricleError
from auricle.files import require_utf8, write_atomically

_CHECKSUM = "checksum"
"""A tensor, as the order of several notes in a file is left to chance."""


def save_tensors(
    path: Path, tensors: Mapping[str, Tensor], note: object = None, *, checked: bool = False
) -> None:
    """`checked` adds a checksum, for a file that is not in a finished stage, which has its own."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    text = json.dumps(note)
    if checked:
        plain[_CHECKSUM] = torch.tensor(_checksum(plain, text))
    write_atomically(path, safetensors.torch.save(plain, {"note": text}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    with _opened(path) as file:
        names, text = file.keys(), file.metadata()["note"]
        # Copied, so that the file is not left mapped and can be replaced.
        tensors = {name: file.get_tensor(name).clone() for name in names}
        if _CHECKSUM in tensors and tensors.pop(_CHECKSUM).item() != _checksum(tensors, text):
            raise ValueError("its checksum is wrong")
        return tensors, json.loads(text)


def is_intact(path: Path) -> bool:
    """Whether the file is there, and reads as it was written."""
    try:
        load_tensors(path)
    except FileNotFoundError, AuricleError:
        return False
    return True


def load_tensor(path: Path, name: str) -> Tensor:
    with _opened(path) as file:
        tensor: Tensor = file.get_tensor(name).clone()
        return tensor


def load_note(path: Path) -> Any:
    with _opened(path) as file:
        return json.loads(file.metadata()["note"])


def _checksum(tensors: Mapping[str, Tensor], note: str) -> int:
    value = zlib.crc32(f"{sorted(tensors)}{note}".encode())
    for name in sorted(tensors):
        value = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, value)
    return value


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_utf8(path)
    try:
        with safetensors.safe_open(path, "pt") as file:
            yield file
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise AuricleError(f"{path} is damaged: {error}") from error
