import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "arguments", [["--help"], ["check", "dev.jsonl"], ["score", "dev.jsonl", "dev.jsonl"]]
)
def test_these_never_import_torch(sample, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "auricle", *arguments]
    imports = subprocess.run(command, cwd=sample, capture_output=True, text=True, check=True).stderr
    assert "auricle.cli" in imports
    assert not re.search(r"\| +torch$", imports, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["transcribe", "missing.wav"], "missing.wav"),
        (["transcribe", "dev.jsonl", "--model", "./no/such/run"], "no run or checkpoint folder"),
        (["transcribe", "dev.jsonl", "--device", "tpu"], "no device 'tpu'"),
        (["adapt", "train.jsonl", "--out", "OUT", "--recipe", "best"], "one of: default"),
        (["adapt", "train.jsonl", "--out", "OUT", "--labelled-speakers", "10"], "at most 1"),
        (["adapt", "train.jsonl", "--out", "OUT", "--dev", "train.jsonl"], "s01, s02, s03"),
        (["adapt", "train.jsonl", "--out", "OUT", "--language", "xx"], "no language 'xx'"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(
    command, sample, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(sample)
    arguments = [tmp_path / "out" if each == "OUT" else each for each in arguments]
    result = command(arguments[0], "--model", "openai/whisper-tiny", *arguments[1:])
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_help_gives_each_commands_whole_summary(command):
    listed = command("--help").stdout.partition("Commands:")[2]
    assert "transcribe" in listed
    assert "..." not in listed


def test_the_version_is_the_packages(command):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    result = command("--version")
    assert (result.returncode, result.stdout) == (0, f"auricle {project['version']}\n")
