import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import wave
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

import auricle
from auricle.corpus.audio import read_audio
from auricle.corpus.jsonl import to_jsonl

PACKAGE = Path(auricle.__file__).parent
TINY = "openai/whisper-tiny"
QUICK = """
confidence_inputs = "few"
beam = 2
subsets = 2
extra_rounds = 0
deliver = "last"
supervised = { epochs = 2, min_steps = 0, batch_seconds = 10 }
self_training = { epochs = 1, min_steps = 0 }
"""
SLOWEST = [
    "cli/test_demo.py",
    "adaptation/test_adapt.py",
    "adaptation/test_folders.py",
    "study/test_study.py",
    "cluster/test_team.py",
    "confidence/test_confidence.py",
    "adaptation/test_faults.py",
    "recognition/test_interviews.py",
    "recognition/test_recogniser.py",
    "recognition/test_online.py",
    "docs/test_pages.py",
]


def pytest_collection_modifyitems(items):
    """Slow files go first and those of many quick tests last, so that the workers end together."""
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(SLOWEST)}
    counts = Counter(item.path for item in items)
    items.sort(key=lambda item: (ranks.get(item.path, len(ranks)), counts[item.path], item.path))


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and annotation files."""
    folder = os.environ.get("AURICLE_TEST_DATA")
    if not folder:
        pytest.skip("needs real recordings: set AURICLE_TEST_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the command line as a user does, and return the finished process."""

    def run(*arguments, cwd=None):
        command = [sys.executable, "-m", "auricle", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def command(capsys, caplog):
    """Like `cli`, but in this process, which saves the seconds that importing torch takes."""
    from auricle.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.MonkeyPatch.context() as patch, caplog.at_level(logging.INFO, "auricle"):
            patch.setattr(sys, "argv", ["auricle", *map(str, arguments)])
            patch.setattr(logging.getLogger("auricle"), "handlers", [])
            patch.setattr(signal, "signal", lambda *_: None)  # Ctrl-C stays pytest's.
            with pytest.raises(SystemExit) as stop:
                main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or pytest.skip("needs chromium on the PATH")


@pytest.fixture
def write(tmp_path):
    """Write text, bytes or JSON rows to a file under the test's folder, and return its path."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def wav(write):
    """Write a WAV file of the given samples, or else of noise that depends on its name."""

    def wav(name, samples=None, *, seconds=1.0, rate=16_000):
        if samples is None:
            random = np.random.default_rng(zlib.crc32(name.encode()))
            samples = random.uniform(-0.3, 0.3, round(seconds * rate))
        path = write(name, b"")
        with wave.open(str(path), "wb") as file:
            file.setparams((samples.shape[1] if samples.ndim > 1 else 1, 2, rate, 0, "NONE", ""))
            file.writeframes((samples * 32768).round().astype("<i2").tobytes())
        return path

    return wav


@pytest.fixture(scope="session")
def sample():
    """The folder of the synthetic sample."""
    return PACKAGE / "demo" / "sample"


@pytest.fixture(scope="session")
def sentences():
    """Clear synthetic speech, by its text."""
    texts = {
        0: "the bus was late again this morning",
        2: "we painted the fence last spring",
        3: "i thought the film was too long but the music was very good",
        6: "please call me back",
        7: "she found her old school books in a box under the stairs",
    }
    folder = PACKAGE / "whisper" / "calibration"
    return {text: read_audio(folder / f"{number}.opus") for number, text in texts.items()}


@pytest.fixture(scope="session")
def features(sample):
    """Of eight of the sample's utterances, by their text."""
    from auricle.recognition.clips import read_clips

    utterances = auricle.read_corpus(sample / "dev.jsonl")[:8]
    return {utterances[clip.index].text: clip.features for clip in read_clips(utterances, 80)}


@pytest.fixture(scope="session")
def load_tiny():
    """Load whisper-tiny, in float32 so that results can be compared closely."""
    import torch

    from auricle.whisper.checkpoint import find_checkpoint
    from auricle.whisper.model import load_model

    def load(name=TINY, device="cpu", dtype=torch.float32, **options):
        return load_model(find_checkpoint(str(name)), torch.device(device), dtype, **options)

    return load


@pytest.fixture
def tiny(load_tiny):
    return load_tiny()


@pytest.fixture(scope="session")
def stock():
    return auricle.Recogniser.load(TINY)


@pytest.fixture(scope="session")
def utterances(sample):
    """Six each from s01 to s03, s10 and s11, all with text."""
    rows = [
        *auricle.read_corpus(sample / "train.jsonl"),
        *auricle.read_corpus(sample / "dev.jsonl"),
    ]
    roles = {"s10": "<b>$x^$</b>"}
    return [
        replace(row, role=roles.get(row.speaker, row.role))
        for row in rows
        if row.text and int(row.id[-3:]) <= 6
    ]


@pytest.fixture(scope="session")
def project(tmp_path_factory, utterances):
    """A folder with the files of a very small adaptation, in which s03's text is hidden."""
    folder = tmp_path_factory.mktemp("project")
    for name, is_dev in (("train.jsonl", False), ("dev.jsonl", True)):
        rows = [row for row in utterances if (row.speaker >= "s10") == is_dev]
        (folder / name).write_bytes(to_jsonl(rows, folder))
    (folder / "quick.toml").write_text(QUICK)
    (folder / "speakers.txt").write_text("s01\ns02\n")
    return folder


@pytest.fixture(scope="session")
def options(project):
    return {
        "dev": project / "dev.jsonl",
        "model": TINY,
        "labelled_speakers": project / "speakers.txt",
        "recipe": auricle.Recipe.load(project / "quick.toml"),
    }


@pytest.fixture(scope="session")
def run(project, options, tmp_path_factory):
    """The first of xdist's workers to need it trains it, and the others find it finished."""
    own = tmp_path_factory.getbasetemp()
    finished = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "finished-run"
    with FileLock(finished.with_suffix(".lock")):
        if not finished.exists():
            auricle.adapt(project / "train.jsonl", out=finished, **options)
        shutil.copytree(finished, project / "run")
    return auricle.adapt(project / "train.jsonl", out=project / "run", **options)
