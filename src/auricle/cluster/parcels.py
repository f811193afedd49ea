"""Work as it travels between processes. Each loads the model for itself, on its own device."""

import io
import os
import pickle
from functools import lru_cache
from typing import Any

from auricle.errors import AuricleError
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.device import choose_device
from auricle.whisper.model import Model, load_model
from auricle.whisper.padding_cache import PaddingCache


def pack(value: object) -> bytes:
    parcel = io.BytesIO()
    _Packer(parcel).dump(value)
    return parcel.getvalue()


class _Packer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, Model):
            return NotImplemented
        device, checkpoint = value.network.device, value.checkpoint
        if device.index:
            raise AuricleError("Under torchrun each process takes its own GPU. Give --device cuda.")
        full_window = not isinstance(value.network.padding, PaddingCache)
        return _own_model, (checkpoint.name, checkpoint.revision, device.type, full_window)


@lru_cache(maxsize=1)
def _own_model(name: str, revision: str, kind: str, full_window: bool) -> Model:
    device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}" if kind == "cuda" else kind)
    return load_model(find_checkpoint(name, revision), device, full_window=full_window)
