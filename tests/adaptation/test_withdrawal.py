"""After a participant is removed, `adapt` and `prune` leave nothing of them in a run."""

import shutil
from dataclasses import replace

import pytest

from auricle import AuricleError, prune
from auricle.corpus.audio import read_audio
from auricle.corpus.folder import CORRECTIONS
from auricle.corpus.jsonl import to_jsonl
from auricle.files import file_digest
from auricle.store.corrections import Change, Correction, Journal, Place
from auricle.store.run import read_delivery, read_record

LABELLED = "abernathy", "blackwood", "cavendish", "dunmore"


@pytest.fixture
def lab(utterances, wav, write, tmp_path):
    """A recording and a manifest for each labelled participant, and a bare one of ellsworth."""
    for name, row in zip((*LABELLED, "ellsworth"), utterances[::6], strict=True):
        audio = wav(f"lab/{name}.wav", read_audio(row.audio, row.start, row.end))
        row = replace(row, id=name, audio=audio, start=None, end=None, speaker=name, language="en")
        if name in LABELLED:
            write(f"lab/{name}.jsonl", to_jsonl([row], audio.parent))
    return tmp_path / "lab"


def traces(files, lab, *names):
    marks = [*names, *(file_digest(lab / f"{name}.wav")[:16] for name in names)]
    return {file for file, held in files.items() if any(mark.encode() in held for mark in marks)}


def test_the_run_ends_as_if_they_had_never_been_in_it(brief, lab, contents, write, tmp_path):
    run, changes = tmp_path / "run", {"speaker_prompts": True}
    brief(lab, out=run, changes=changes)
    (dev,) = read_record(run).dev_speakers
    gone = dev, min(set(LABELLED) - {dev}), "ellsworth"
    write("run/.half.auricle.tmp", (run / "queue.json").read_bytes())
    assert all(traces(contents(run), lab, name) for name in gone)

    exclude = [f"{name}.*" for name in gone]
    brief(lab, out=run, changes=changes, exclude=exclude)
    prune(run)
    assert not traces(contents(run), lab, *gone)
    never = brief(lab, out=tmp_path / "never", changes=changes, exclude=exclude)
    assert contents(run) == contents(never.path)


def test_a_dev_speaker_is_forgotten_also_under_a_dev_corpus(brief, few, utterances, finished):
    (dev,) = read_record(finished).dev_speakers
    brief([row for row in few if row.speaker != dev], dev=utterances[-1:], out=finished)
    assert not read_record(finished).dev_speakers


def test_a_file_that_was_only_warned_of_leaves_the_report(brief, few, finished, contents, write):
    text_only = write("fairfax.jsonl", [{"id": "fairfax", "text": "hello"}])
    before = contents(finished)
    assert "fairfax" in brief(few, text_only, out=finished).report.read_text("utf-8")
    brief(few, out=finished)
    assert contents(finished) == before


def test_no_run_goes_on_from_a_model_that_learnt_from_them(brief, lab, contents, tmp_path, caplog):
    first, second = tmp_path / "first", tmp_path / "second"
    options = {"changes": {"keep": 0}, "exclude": ["ellsworth.*"]}
    brief(lab, out=first, **options)
    gone = read_delivery(first).trained_speakers[0]
    journal, place = Journal(first / CORRECTIONS), Place(file_digest(lab / f"{gone}.wav"), 0, 1)
    brief(lab, out=second, model=first, **options)
    with journal.held():
        journal.add(Change(corrections=[Correction(place=place, file=gone, purpose="queue")]))
    kept = shutil.copytree(lab, tmp_path / "kept")
    for file in lab.glob(f"{gone}.*"):
        file.unlink()

    for out, model in ((first, first), (second, first), (second, second)):
        with pytest.raises(AuricleError, match=r"removed.*--model openai/whisper-tiny"):
            brief(lab, out=out, model=model, **options)
    brief(lab, out=tmp_path / "third", model=second, **options)
    assert "recordings that are not in this corpus (1)" in caplog.text
    assert read_delivery(tmp_path / "third").inherited_recordings == [place.recording[:16]]

    inherited = set(contents(second))
    brief(lab, out=first, **options)
    brief(lab, out=second, model=first, **options)
    prune(second)
    assert not traces(contents(second), kept, gone)
    models = {file for file in inherited & set(contents(second)) if file.startswith("stages")}
    assert not models
