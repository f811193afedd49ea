"""Corrections that were never saved reach each command that reads a person's text."""

import json

import pytest
from typer.testing import CliRunner

from auricle import check, measure, read_corpus, score, split
from auricle.adaptation.intake import take_in
from auricle.adaptation.reviewed import with_corrections
from auricle.cli import app
from auricle.corpus.folder import CORRECTIONS
from auricle.corpus.naming import shown_name
from auricle.files import file_digest
from auricle.store.corrections import Change, Correction, Journal, Place
from auricle.study.plan import Corpora
from auricle.study.speech import Speech


@pytest.fixture
def heard(tmp_path, wav):
    """Make a bare recording in `corpus`, with corrections of (start, end, purpose, text)."""

    def heard(name, *said):
        audio, journal = (
            wav(f"corpus/{name}", seconds=10),
            Journal(tmp_path / "corpus" / CORRECTIONS),
        )
        known = {"file": audio.name, "speaker": "S1", "is_local": True}
        made = [
            Correction(place=Place(file_digest(audio), start, end), purpose=why, text=text, **known)
            for start, end, why, text in said
        ]
        with journal.held():
            journal.add(Change(corrections=made))
        return audio

    return heard


def test_the_commands_see_a_corrected_folder(transcribed, desk_at, correct):
    out = transcribed()
    correct(desk_at(out), 1, "the boy is on a uh stool")
    assert (
        json.loads(CliRunner().invoke(app, ["check", str(out), "--json"]).stdout)["labelled"] == 1
    )
    assert sum(each.fillers for each in measure(out)) == 1
    result = CliRunner().invoke(app, ["score", str(out), str(out), "--json"])
    assert json.loads(result.stdout)["systems"][0]["error_rate"] == pytest.approx(200 / 7, abs=0.01)
    assert "only a reference takes corrections" in result.stderr


def test_a_dev_sample_is_a_reference_and_a_queue_is_not(heard, model_rows, tmp_path, caplog):
    audio = heard("a.wav", (3, 5, "dev", "one two three four"), (8, 9, "queue", "doubted"))
    said = [("S1", 0, 2.5, "so so"), ("S1", 3, 5, "one two uh three four"), ("S1", 5.5, 9, "x y z")]
    assert score(tmp_path / "corpus", model_rows(audio, said)).systems[0].error_rate == 25
    assert "not scored: 1" in caplog.text
    summary = check(tmp_path / "corpus")
    assert (summary.labelled, summary.speakers, summary.seconds) == (2, 1, 10)


def test_a_renamed_part_of_a_reviewed_folder_keeps_its_corrections(heard, caplog):
    audio = heard("cookie/a.wav", (3, 5, "dev", "words"))
    heard("fluency/b.wav", (3, 5, "dev", "more"))
    assert check(audio.rename(audio.with_name("c.wav")).parent).labelled == 1
    assert "b.wav" in caplog.text
    assert not check(audio.parent, exclude=[CORRECTIONS]).labelled


def test_a_split_holds_the_corrections(heard, tmp_path):
    for name in "abc":
        heard(f"{name}.wav", (3, 5, "dev", name))
    sides = split(tmp_path / "corpus", out=tmp_path / "sides").sides
    assert sorted(u.label for path in sides for u in read_corpus(path) if u.label) == [*"abc"]


def test_speakers_that_were_changed_count_where_no_text_was(transcribed, desk_at, tmp_path):
    desk_at(transcribed()).rename(0, "S3", "S2", None)
    corpus = with_corrections(take_in([tmp_path], [], (), None).corpus)
    assert [(u.start, shown_name(u), u.label) for u in corpus if not u.bare] == [(40, "S2", None)]


def test_a_study_trains_on_corrections_and_is_scored_on_them(heard, tmp_path):
    train, dev = (heard(f"{name}/{name}.wav", (3, 5, "dev", name)).parent for name in ("a", "b"))
    speech = Speech.read(Corpora(train=train, dev=dev, language="en"))
    assert [u.label for u in speech.everything if u.label] == ["a", "b"]
