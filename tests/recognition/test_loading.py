"""Models that cannot be had or used."""

import json
import socket

import huggingface_hub.constants
import pytest
import safetensors.torch
import torch

from auricle import AuricleError, Recogniser
from auricle.whisper.checkpoint import find_checkpoint

TINY = "openai/whisper-tiny"


def test_a_model_that_is_not_cached_says_so_without_a_network(monkeypatch, tmp_path):
    def no_network(*_, **__):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    with pytest.raises(AuricleError, match=r"could not be fetched.*Without a network"):
        Recogniser.load(TINY)


def with_other_sizes(path):
    return json.dumps(json.loads(path.read_bytes()) | {"vocab_size": 9}).encode()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("config.json", lambda _: b"[]"),
        ("config.json", with_other_sizes),
        ("generation_config.json", lambda path: path.read_bytes()[:99]),
        ("model.safetensors", lambda _: b""),
        ("model.safetensors", lambda _: safetensors.torch.save({"a": torch.ones(1)})),
    ],
)
def test_a_damaged_download_says_what_to_delete(stock, monkeypatch, tmp_path, name, damage):
    whole, model = stock.model.checkpoint, tmp_path / "models--openai--whisper-tiny"
    snapshot = model / "snapshots" / whole.revision
    snapshot.mkdir(parents=True)
    for file in whole.folder.iterdir():
        if file.name != name:
            (snapshot / file.name).symlink_to(file)
    (snapshot / name).write_bytes(damage(whole.folder / name))
    (model / "refs").mkdir()
    (model / "refs/main").write_text(whole.revision)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(AuricleError, match=r"is damaged.*Delete \S+whisper-tiny to download"):
        Recogniser.load(TINY)


def test_weights_that_are_not_numbers_are_refused(stock, tmp_path):
    for file in stock.model.checkpoint.folder.glob("*.json"):
        (tmp_path / file.name).symlink_to(file)
    safetensors.torch.save_file({"a": torch.tensor([0, torch.nan])}, tmp_path / "model.safetensors")
    with pytest.raises(AuricleError, match="not numbers"):
        Recogniser.load(tmp_path)


def test_a_runs_base_model_that_has_moved_is_named(tmp_path):
    with pytest.raises(AuricleError, match=r"adapted from \S+base, which is gone"):
        find_checkpoint(str(tmp_path / "base"), "revision")
