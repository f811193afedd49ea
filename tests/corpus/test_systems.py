"""Corpora from Windows and macOS, and systems whose locale is not UTF-8."""

import os
import subprocess
import sys
from unicodedata import normalize

import pytest

from auricle import check, read_corpus

DECOMPOSED = normalize("NFD", "José")


@pytest.mark.parametrize(
    "typed",
    [
        "..\\Audio\\José\\P01.wav",
        ".\\..\\AUDIO\\josé\\p01.WAV",
        "../Audio//José/P01",
        "C:\\Users\\ann\\Study\\Audio\\José\\P01.wav",
        "\\\\server\\share\\study\\Audio\\José\\P01.wav",
        "/Users/ann/study/Audio/José/P01.wav",
    ],
)
def test_a_path_from_another_system_finds_its_one_recording(tmp_path, write, typed):
    audio = write(f"study/Audio/{DECOMPOSED}/P01.wav", "")
    write("study/lists/a.csv", f"audio,text\r\n{typed},yes\r\n")
    assert [(u.audio, u.text) for u in read_corpus(tmp_path / "study")] == [(audio, "yes")]


def test_another_studys_recording_is_not_taken(write, wav):
    wav("study/audio/a.wav")
    summary = check(write("study/a.jsonl", [{"audio": "D:\\pilot\\audio\\a.wav"}]))
    assert "D:/pilot/audio/a.wav: no such file" in summary.problems[0].message


def test_folders_that_differ_only_in_case_are_not_guessed_between(write):
    lower, upper = write("ab/a.wav", ""), write("AB/a.wav", "")
    if lower.samefile(upper):
        pytest.skip("needs a file system that tells cases apart")
    corpus = read_corpus(write("a.jsonl", [{"audio": f"{x}/a.wav"} for x in ("ab", "AB", "Ab")]))
    assert [u.audio.exists() for u in corpus] == [True, True, False]


def test_a_kaldi_folder_from_windows(tmp_path, write):
    audio = write("wav/a.wav", "")
    write("data/train/wav.scp", "\ufeffa WAV\\a.wav\r\n")
    write("data/train/text", "a the boy\r\n")
    assert [(u.audio, u.text) for u in read_corpus(tmp_path / "data/train")] == [(audio, "the boy")]


def test_a_name_is_one_however_its_accents_are_stored(tmp_path, write, chat):
    rows = [{"id": f"{n}{x}", "speaker": x} for n, x in enumerate(["José", DECOMPOSED])]
    corpus = read_corpus(write("a.jsonl", rows))
    assert [(u.id, u.speaker) for u in corpus] == [("0José", "José"), ("1José", "José")]
    audio = write(f"in/{DECOMPOSED}.wav", "")
    chat("in/visit.cha", media="José")
    corpus = read_corpus(tmp_path / "in")
    assert (corpus[0].id, corpus[0].speaker, corpus[0].audio) == ("José-0001", "José/INV", audio)


@pytest.mark.parametrize(("stored", "typed"), [(DECOMPOSED, "josé"), ("José", DECOMPOSED)])
def test_exclude_matches_either_spelling(tmp_path, write, stored, typed):
    write(f"{stored}/a.wav", "")
    write("b.wav", "")
    assert [u.id for u in read_corpus(tmp_path, exclude=[typed])] == ["b"]


def test_the_systems_own_files_are_no_part_of_a_corpus(tmp_path, write, chat):
    write("a.wav", "")
    chat("a.cha")
    write("references/text", "b yes\n")
    clean = read_corpus(tmp_path)
    for name in (
        *("._a.wav", "._a.cha", ".DS_Store", "~$a.docx", "~$list.csv", "__MACOSX/._a.cha"),
        *("references/Thumbs.db", "references/desktop.ini", "$RECYCLE.BIN/S-1/$R1X.wav"),
    ):
        write(name, b"\0\5\x16\7\xff")
    assert read_corpus(tmp_path) == clean


def test_a_locale_that_cannot_spell_a_name_is_named_as_the_cause(tmp_path, write, wav):
    wav("錄音/é.wav")
    write("a.jsonl", '{"audio": "錄音/é.wav", "text": "早晨"}\n')
    write("kaldi/wav.scp", "a ../錄音/b.wav\n")
    write("b.vtt", "WEBVTT\n\n00:00.000 --> 00:01.000\n早晨\n")
    write("c.cha", "@Begin\n@Media:\t錄/音, audio\n*PAR:\t早晨 .\n")
    script = (
        "import auricle, sys\n"
        "summary = auricle.check('.')\n"
        "assert summary.labelled == 3\n"
        "named = sum('PYTHONUTF8=1' in problem.message for problem in summary.problems)\n"
        "assert named >= 2 or sys.getfilesystemencoding() == 'utf-8', summary.problems\n"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | locale, check=True
    )
