"""What differs on Windows and macOS, as far as it can be brought about anywhere."""

import json
import mimetypes
import os
import re
import subprocess
import sys
import unicodedata
from types import SimpleNamespace

import numpy as np
import pytest
import typer.core

from auricle.corpus.transcripts.writers import WRITERS

SAID = "please call me back"
NAME = "Zoë 陳 [visit #1], 50%d & more"
ON_A_MAC = unicodedata.normalize("NFD", NAME)
WINDOWS = {"PYTHONIOENCODING": "cp1252"}
"""There, file names are Unicode, but pipes and text files default to a code page."""
ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.mark.parametrize(
    ("locale", "name", "transcript"),
    [
        (WINDOWS, "list.CSV", f'audio;speaker;text\r\n"Day 1\\{NAME}.wav";陳太;{SAID}\r\n'),
        (ASCII, f"Day 1/{ON_A_MAC}.SRT", f"1\r\n00:00:00,000 --> 00:00:02,000\r\n陳太: {SAID}\r\n"),
    ],
    ids=["windows", "ascii"],
)
def test_any_names_in_a_locale_that_is_not_utf8(
    wav, write, tmp_path, sentences, locale, name, transcript
):
    def auricle(*arguments):
        command = [sys.executable, "-X", "warn_default_encoding", "-m", "auricle", *arguments]
        result = subprocess.run(command, capture_output=True, cwd=tmp_path, env=os.environ | locale)
        messages = result.stderr.decode("cp1252")
        assert result.returncode == 0, messages
        assert not re.search(r"auricle([/\\]\w+){1,3}\.py:\d+: EncodingWarning", messages)
        return result.stdout.decode("utf-8")

    speech = np.pad(sentences[SAID] / 2, (0, 16_000))
    wav(f"Études/Day 1/{ON_A_MAC}.WAV", speech)
    write(f"Études/{name}", "\ufeff" + transcript)  # As Excel and Notepad begin a file.
    totals = json.loads(auricle("check", "Études", "--json"))
    assert (totals["utterances"], totals["labelled"], totals["problems"]) == (1, 1, [])

    options = ["--model", "openai/whisper-tiny", "--language", "en", "--beam", "1"]
    auricle("transcribe", "Études", "--out", "轉錄", *options, *map("--format={}".format, WRITERS))
    assert len([*tmp_path.glob("轉錄/Day 1/Zo*more.*")]) == len(WRITERS)
    scores = json.loads(auricle("score", "Études", "轉錄", "--json"))
    assert scores["systems"][0]["error_rate"] == 0
    assert "陳太" in auricle("score", "Études", "轉錄", "--by", "speaker")


def test_windows_expands_patterns_for_inputs_but_not_for_exclude(command, wav, monkeypatch):
    for name in "a.wav", "a-copy.wav", "b-copy.wav", "more/c.wav", "more/c-copy.wav":
        folder = wav(name).parent
    monkeypatch.chdir(folder.parent)
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    result = command("check", "?.wav", "more", "--exclude", "*-copy.wav", "--json")
    assert json.loads(result.stdout)["utterances"] == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a name be any bytes")
def test_a_folder_whose_name_is_not_utf8_is_refused_at_once(command, project, tmp_path):
    folder = tmp_path / os.fsdecode("Zoë".encode("cp1252"))
    model = "--model", "openai/whisper-tiny"
    for arguments in ("adapt", "--out"), ("transcribe", "--profiles"):
        result = command(*arguments, folder, project / "train.jsonl", *model)
        assert (result.returncode, "not in UTF-8" in result.stderr) == (2, True)
        assert not folder.exists()


def test_scripts_are_served_as_such_whatever_the_system_calls_them(stock, monkeypatch):
    from starlette.testclient import TestClient

    from auricle.server import serve

    types = []

    def host(app, **_):
        types.append(TestClient(app).get("/page/captions.js").headers["content-type"])

    monkeypatch.setattr(serve, "host_app", host)
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    serve.serve(stock, port=0)
    assert types == ["text/javascript; charset=utf-8"]
