"""Stopping `transcribe` at each step that changes the disk, and running it again."""

import errno
import os
import shutil
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
import torch

from auricle import AuricleError, delete_profile, list_profiles, read_corpus
from auricle.corpus.audio import read_audio
from auricle.recognition import output, reading, transcription
from auricle.recognition.clips import Failure
from auricle.speakers.qformer import QFormerDesign
from auricle.speakers.summary import SummaryDesign
from auricle.training.adapter import Adapter


@pytest.fixture
def visits(sample, wav, monkeypatch):
    """Three recordings of one speaker, each a group of its own, which is saved at once."""
    monkeypatch.setattr(transcription, "SECONDS_AT_ONCE", 0.1)
    monkeypatch.setattr(output, "time", SimpleNamespace(monotonic=lambda: 0))
    rows = [u for u in read_corpus(sample / "dev.jsonl") if u.speaker == "s10"][:3]
    sounds = [wav(f"{u.id}.wav", read_audio(u.audio, u.start, u.start + 1)) for u in rows]
    blank = {"start": None, "end": None, "text": None, "language": None}
    return [replace(u, audio=audio, **blank) for u, audio in zip(rows, sounds, strict=True)]


@pytest.fixture(scope="module")
def with_online(stock):
    """With random weights, which make the past matter."""

    def make(design):
        adapter = Adapter().with_online(stock.model, design, 0)
        adapter.online.weights["output.weight"].normal_(0, 0.03, generator=torch.manual_seed(0))
        return replace(stock, adapter=adapter)

    return make


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def contents(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def restore(home, files):
    shutil.rmtree(home)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def results(home):
    files = contents(home).items()
    return {path: content for path, content in files if path.suffix not in (".json", ".tmp")}


def before_each_rename(command, step):
    """Every file takes effect by a rename, so these are all the states that a kill can leave."""
    rename = os.replace
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", lambda old, new: step(old, new) or rename(old, new))
        command()


def killed_states(command, home):
    """What the disk held before each change but the ledger's, which comes before another."""
    states = []

    def look(old, new):
        if new.name != ".finished.json" and os.path.exists(old):  # noqa: PTH110
            states.append(contents(home))

    before_each_rename(command, look)
    return states


@pytest.mark.parametrize(
    ("adapt", "design", "profiles", "taught"),
    [
        ("online", QFormerDesign(width=8, history=1), False, False),
        ("online", QFormerDesign(width=8, history=2), True, False),
        ("online", SummaryDesign(), True, False),
        ("batch", None, True, False),
        ("none", None, True, True),
    ],
    ids=["history", "last visit", "summary", "batch", "corrections"],
)
def test_a_killed_command_ends_as_an_unbroken_one(
    stock, with_online, visits, home, adapt, design, profiles, taught
):
    recogniser = with_online(design) if design else stock
    options = {"adapt": adapt, "beam": 1, "language": "en"}
    options["profiles"] = home / "profiles" if profiles else None
    if design and profiles:
        recogniser.transcribe(visits[0], **options)  # The speaker has been before.
    rows = [replace(u, text="good morning" if taught else None) for u in visits[1:]]

    def command():
        recogniser.transcribe(rows, out=home / "out", **options)

    states = killed_states(command, home)
    unbroken = results(home)
    # The later ones repeat these for the second recording, but the last three end the command.
    for state in states[1:5] + states[-3:] * (design == SummaryDesign()):
        restore(home, state)
        command()
        assert results(home) == unbroken
        assert not list((home / "out").rglob("*.tmp"))


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_ctrl_c_or_a_full_disk_costs_no_more_than_the_work_in_hand(
    with_online, visits, home, monkeypatch, error
):
    recogniser, options = with_online(SummaryDesign()), {"adapt": "online", "language": "en"}
    options |= {"beam": 1, "out": home / "out", "profiles": home / "profiles", "formats": "txt"}
    # After the first group no save is due, so that the last one has several to keep.
    monkeypatch.setattr(output, "time", SimpleNamespace(monotonic=count().__next__))
    recogniser.transcribe(visits, **options)
    unbroken, rename = results(home), os.replace
    for last, kept in ((4, 1), (8, 2), (12, 3)):
        restore(home, {})
        renames = count(1)

        def fail_after(old, new, last=last, renames=renames):
            rename(old, new)
            if next(renames) == last:
                raise error

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", fail_after)
            with pytest.raises(AuricleError if error.args else KeyboardInterrupt):
                recogniser.transcribe(visits, **options)
        assert len(read_corpus(home / "out/transcripts.jsonl")) == kept
        assert not list(home.rglob("*.tmp"))
        recogniser.transcribe(visits, **options)
        assert results(home) == unbroken


def test_a_recording_that_fails_part_way_reaches_no_profile(with_online, visits, home, monkeypatch):
    read = reading.read_clips
    monkeypatch.setattr(transcription, "SECONDS_AT_ONCE", 60)
    monkeypatch.setattr(
        reading, "read_clips", lambda *given: [*read(*given), Failure([1], "damaged")]
    )
    options = {"adapt": "online", "language": "en", "beam": 1, "profiles": home}
    rows = with_online(SummaryDesign()).transcribe(visits[:2], **options)
    assert (len(rows), len(rows.problems)) == (1, 1)
    assert [len(card.heard) for card in list_profiles(home)] == [1]


def test_a_speaker_keeps_the_language_that_was_detected_before_a_kill(
    stock, visits, home, monkeypatch
):
    guesses = iter(["en", "de"])
    monkeypatch.setattr(
        transcription, "detect_languages", lambda _, __, names: {names[0]: next(guesses)}
    )

    def command():
        return stock.transcribe(visits[:2], out=home / "out", beam=1)

    restore(home, killed_states(command, home)[2])
    assert [row.language for row in command()] == ["en", "en"]


def test_a_profile_that_is_deleted_after_a_kill_does_not_come_back(with_online, visits, home):
    def command():
        options = {"adapt": "online", "language": "en", "beam": 1, "profiles": home / "profiles"}
        with_online(SummaryDesign()).transcribe(visits[0], out=home / "out", **options)

    restore(home, killed_states(command, home)[3])
    assert (home / "out/transcripts.jsonl").exists()
    assert list_profiles(home / "profiles") == []
    delete_profile(home / "profiles", "s10")
    command()
    assert not list((home / "profiles").iterdir())


def test_without_a_folder_an_interrupted_command_changes_no_profile(with_online, visits, home):
    renames = count()

    def stop(*_):
        if next(renames):
            raise KeyboardInterrupt

    options = {"adapt": "online", "language": "en", "beam": 1, "profiles": home}
    with pytest.raises(KeyboardInterrupt):
        before_each_rename(lambda: with_online(SummaryDesign()).transcribe(visits, **options), stop)
    assert not contents(home)


def test_a_second_command_on_one_folder_is_refused_before_any_work(stock, visits, home):
    refusals = []

    def command():
        return stock.transcribe(visits[0], out=home, language="en", beam=1)

    def intrude(*_):
        with pytest.raises(AuricleError, match="Another command") as refusal:
            command()
        refusals.append(refusal)

    before_each_rename(command, intrude)
    assert refusals
    assert len(read_corpus(home / "transcripts.jsonl")) == 1


@pytest.mark.parametrize("beam", [1, 2])
def test_a_kill_while_following_moved_recordings_loses_none(stock, visits, home, tmp_path, beam):
    """With another beam they are decoded again, and their old rows are dropped."""
    options = {"out": home, "language": "en", "formats": "txt"}
    stock.transcribe(visits[0], beam=1, **options)
    (tmp_path / "moved").mkdir()
    moved = replace(visits[0], audio=visits[0].audio.rename(tmp_path / "moved/s10-001.wav"))

    def command():
        stock.transcribe(moved, beam=beam, **options)

    states = killed_states(command, home)
    unbroken = results(home)
    restore(home, states[0])
    command()
    assert results(home) == unbroken
    assert [path.name for path in home.rglob("*.txt")] == ["s10-001.txt"]
