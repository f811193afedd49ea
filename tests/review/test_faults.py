"""Kills, full and read-only disks, and recordings that change, as `review` meets them."""

import errno
import os
import shutil
import tempfile
from itertools import count

import pytest

from auricle import AuricleError, read_corpus
from auricle.corpus.folder import CORRECTIONS
from auricle.recognition.output import Output

STOOL = "the boy is on a stool"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.suffix != ".json"}


def test_a_save_that_is_killed_at_any_step_is_finished_by_the_next(
    transcribed, desk_at, correct, monkeypatch, tmp_path
):
    out = transcribed()
    (out / "visit.txt").write_text("my own notes")
    desk = desk_at(out)
    correct(desk, 1, STOOL)
    rename, numbers = os.replace, count()

    def copy_first(old, new):
        shutil.copytree(out, tmp_path / "killed" / str(next(numbers)))
        rename(old, new)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_first)
        desk.save(0, "srt")
    unbroken, states = contents(out), list((tmp_path / "killed").iterdir())
    assert len(states) >= 8
    assert unbroken[out / "visit.txt"] == b"my own notes"
    for state in states:
        shutil.rmtree(out)
        state.rename(out)
        desk_at(out).save(0, "srt")
        assert contents(out) == unbroken


def test_a_correction_that_fills_the_disk_is_refused_and_costs_no_other(
    transcribed, desk_at, correct
):
    resource = pytest.importorskip("resource")
    out = transcribed()
    desk = desk_at(out)
    correct(desk, 0, "first")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = (out / CORRECTIONS / "journal.jsonl").stat().st_size + 50
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            correct(desk, 1, "second")
        with pytest.raises(AuricleError, match="no room to write"):
            desk.save(0, "cha")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    correct(desk, 2, "third")
    assert [line.row.label for line in desk_at(out).lines(0)[:3]] == ["first", None, "third"]
    desk.save(0, "cha")
    assert [row.label for row in read_corpus(out / "visit.cha")[:3]] == ["first", None, "third"]
    assert not list(out.rglob("*.tmp"))


def test_a_read_only_corpus_keeps_its_corrections_in_a_run(
    wav, write, desk_at, correct, monkeypatch, tmp_path
):
    corpus = wav("corpus/a.wav").parent
    write("corpus/list.jsonl", [{"audio": "a.wav", "text": "a stall"}])
    before, make = contents(corpus), tempfile.TemporaryFile

    def refuse_corpus(dir=None):  # Modes would not stop root.
        if dir == corpus:
            raise OSError(errno.EROFS, "Read-only file system")
        return make(dir=dir)

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse_corpus)
    with pytest.raises(AuricleError, match=r"corpus: Read-only.*--out RUN"):
        desk_at(corpus)
    desk = desk_at(corpus, out=tmp_path / "run")
    correct(desk, 0, "a stool")
    (saved,) = desk.save(0, "jsonl").files
    assert (read_corpus(saved)[0].label, contents(corpus)) == ("a stool", before)


def test_saving_waits_its_turn_while_transcribe_has_the_folder(transcribed, desk_at, correct):
    out = transcribed()
    desk = desk_at(out)
    with Output(out).held():
        correct(desk, 1, STOOL)
        with pytest.raises(AuricleError, match="Another command"):
            desk.save(0, "cha")
    desk.save(0, "cha")
    assert read_corpus(out / "transcripts.jsonl")[1].label == STOOL


def test_corrections_of_a_recording_that_has_changed_are_named_and_kept(
    transcribed, desk_at, correct, sample, tmp_path, caplog
):
    out, audio = transcribed(), tmp_path / "in/visit.opus"
    correct(desk_at(out), 1, STOOL)
    assert desk_at(out).progress() == [(1, 5)]
    assert not caplog.text
    shutil.copy(sample / "s02.opus", audio)
    assert desk_at(out).progress() == [(0, 5)]
    assert "changed since they were corrected" in caplog.text
    shutil.copy(sample / "s01.opus", audio)
    assert desk_at(out).progress() == [(1, 5)]
