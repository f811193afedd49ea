"""What earlier versions stored, which every later one must open and use.

Never change or remake a fixture. When a format changes, add one beside it, named for its number.
They come from whisper-tiny and the synthetic sample: a run with LoRA of rank 1, prompts and an
online network, s11's profile after two utterances, and two corrections of s03, one of them undone.
"""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import auricle
from auricle import AuricleError, Recogniser
from auricle.corpus.folder import CORRECTIONS
from auricle.reviewing.opening import open_desk
from auricle.store import corrections, profiles, run
from auricle.whisper.tensors import load_tensors, save_tensors

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "stored")


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser.load(FIXTURES / "run-2")


@pytest.fixture(scope="module")
def visit(sample):
    rows = [u for u in auricle.read_corpus(sample / "dev.jsonl") if u.speaker == "s11"]
    return replace(rows[3], text=None)


def confidences(rows):
    return [word.confidence for row in rows for word in row.words]


def test_each_present_format_has_a_fixture():
    formats = {"run": run.FORMAT, "profiles": profiles.FORMAT, "corrections": corrections.FORMAT}
    assert all((FIXTURES / f"{name}-{number}").is_dir() for name, number in formats.items())


def test_a_stored_run_transcribes_with_its_own_weights(recogniser, visit):
    rows = recogniser.transcribe(visit)
    assert rows[0].text.lower().startswith("my daughter drove me")
    without_lora = replace(recogniser, adapter=replace(recogniser.adapter, lora={}))
    assert confidences(without_lora.transcribe(visit)) != confidences(rows)


def test_a_stored_profile_is_started_from_and_added_to(recogniser, visit, stored):
    folder = stored / "profiles-1"
    (before,) = auricle.list_profiles(folder)
    rows = recogniser.transcribe(visit, adapt="online", profiles=folder)
    (after,) = auricle.list_profiles(folder)
    assert (after.speaker, after.corrected) == ("s11", before.corrected)
    assert after.seconds > before.seconds > 0
    assert [len(each) for each in before.corrected.values()] == [2]
    assert rows[0].trained_on_speaker
    assert confidences(rows) != confidences(recogniser.transcribe(visit, adapt="online"))


def test_stored_corrections_show_in_a_stored_queue_and_can_be_added_to(stored, sample):
    (stored / "corrections-2").rename(stored / "run-2" / CORRECTIONS)
    with closing(open_desk(stored / "run-2", corpus=sample)) as desk:
        first, undone, *_ = desk.lines(0)
        assert (first.row.label, undone.row.label) == ("the girl wants a cookie too", None)
        assert desk.clip(0, first.key).startswith(b"RIFF")
        desk.correct(0, undone.seen, "i broke my hip in march", None)
    summary = auricle.check(sample / "s03.opus", stored / "run-2" / CORRECTIONS)
    assert summary.labelled == 2


@pytest.mark.parametrize("name", ["run.json", "queue.json", f"{CORRECTIONS}/journal.jsonl"])
def test_a_newer_run_queue_or_journal_is_refused_and_left_as_it_is(stored, sample, name):
    (stored / "corrections-2").rename(stored / "run-2" / CORRECTIONS)
    (stored / "run-2" / name).write_text(newer := json.dumps({"format": 99, "new": []}))
    with pytest.raises(AuricleError, match=r"newer Auricle, in format 99.*upgrade"):
        open_desk(stored / "run-2", corpus=sample)
    assert (stored / "run-2" / name).read_text() == newer


def test_a_newer_profile_or_output_folder_is_refused(recogniser, visit, stored, write):
    (file,) = stored.glob("profiles-1/*/*")
    save_tensors(file, load_tensors(file)[0], {"format": 99})
    with pytest.raises(AuricleError, match=r"profile of s11.*newer Auricle"):
        recogniser.transcribe(visit, profiles=stored / "profiles-1")
    with pytest.raises(AuricleError, match="newer Auricle"):
        recogniser.transcribe(visit, out=write("out/.finished.json", '{"format": 99}').parent)
