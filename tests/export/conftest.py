import re
import shutil
import socket
from functools import cache
from pathlib import Path

import huggingface_hub.constants
import pytest

from auricle.export.export import export_model
from auricle.store.run import read_delivery, read_record, write_record
from auricle.whisper.checkpoint import find_checkpoint

DOWNLOADED = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]


@pytest.fixture(scope="session")
def exported(run, tmp_path_factory):
    """The run's export, made without a network from only the files that Auricle downloads."""
    folder, delivery = tmp_path_factory.mktemp("exports"), read_delivery(run.path)
    snapshot = folder / "hub" / "models--openai--whisper-tiny" / "snapshots" / delivery.revision
    snapshot.mkdir(parents=True)
    for name in DOWNLOADED:
        (snapshot / name).symlink_to(find_checkpoint(delivery.base_model).folder / name)

    @cache
    def exported(target):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(folder / "hub"))
            patch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
            return export_model(run, to=target, out=folder / target).path

    return exported


@pytest.fixture
def variant(run, tmp_path):
    """A run like the real one, which delivers another adapter or has other settings."""

    def variant(adapter=None, **changes):
        record, path = read_record(run.path), tmp_path / "run"
        delivery = record.delivery.model_copy(update={"adapter": "adapter"} | changes)
        write_record(path, record.model_copy(update={"delivery": delivery}))
        shutil.copy(run.path / "report.json", path)
        shutil.copy(run.path / record.delivery.adapter, path / "adapter")
        if adapter:
            adapter.save(path / "adapter")
        return path

    return variant


@pytest.fixture
def follow_card(monkeypatch, capsys):
    """Run the example in an export's card on a recording. Returns what it printed."""

    def follow(export, recording):
        (code,) = re.findall(r"```python\n(.*?)```", Path(export, "README.md").read_text(), re.S)
        monkeypatch.chdir(export)
        capsys.readouterr()
        exec(code.replace('"interview.wav"', repr(str(recording))), {})
        return capsys.readouterr().out

    return follow
