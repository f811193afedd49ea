"""From a run or a bare corpus, through review, to the next run."""

import json
import shutil
from dataclasses import replace

import pytest

from auricle import AuricleError, Recogniser, adapt, read_corpus
from auricle.corpus.audio import read_audio
from auricle.corpus.folder import CORRECTIONS
from auricle.corpus.jsonl import to_jsonl
from auricle.scoring.align import Errors, count_errors
from auricle.store.corrections import Journal
from auricle.store.queue import QUEUE
from auricle.store.run import read_delivery


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.path, tmp_path / "moved")


@pytest.fixture
def brief(options):
    changes = {"supervised": {"epochs": 0.3}, "speaker_prompts": False, "beam": 1}
    return options["recipe"].replace(keep=0, **changes)


def test_the_queue_holds_the_models_words_at_their_times_and_no_hidden_text(
    run, copy, utterances, desk_at
):
    lines = desk_at(copy).lines(0)
    hidden = {row.start: row for row in utterances if row.speaker == "s03"}
    assert sorted(line.place.start for line in lines) == sorted(hidden)
    assert run.findings.queued == 6
    errors = (count_errors(hidden[line.place.start].text, line.row.text) for line in lines)
    assert sum(errors, Errors()).rate < 60
    for line in lines:
        assert line.row.label is None
        assert " ".join(word.word for word in line.row.words) == line.row.text
        for word in line.row.words:
            assert line.place.start <= word.start < word.end <= line.place.end
            assert 0 < word.confidence <= 1


def test_a_run_goes_on_from_its_own_model_with_the_corrections(
    run, copy, project, options, brief, desk_at, correct, tmp_path
):
    desk = desk_at(copy)
    (
        correct(desk, 0, "first words"),
        correct(desk, 1, "more words"),
        correct(desk, 2, "[unintelligible]"),
    )
    left = {line.key for line in desk.lines(0)[3:]}
    options = options | {"model": copy, "recipe": brief}
    findings = adapt(project / "train.jsonl", out=copy, **options).findings
    assert (findings.corrections, findings.set_aside) == (2, 1)
    assert findings.speech["labelled"].utterances == 12 + 2
    assert findings.speech["unlabelled"].utterances == 3
    assert findings.rounds[0].name == "earlier run"
    assert {line.key for line in desk_at(copy).lines(0)} == left

    delivery = read_delivery(copy)
    assert delivery.adapter != read_delivery(run.path).adapter
    adapt(project / "train.jsonl", out=copy, **options)
    assert read_delivery(copy) == delivery

    later = adapt(project / "train.jsonl", out=tmp_path / "later", **options)
    assert later.findings.corrections == 2
    assert Journal(later.path / CORRECTIONS).changes == desk.journal.changes


def test_a_corpus_without_transcripts_gets_to_its_first_run(
    sample, wav, options, brief, desk_at, correct, tmp_path
):
    for name in ("s01", "s02", "s03"):
        wav(f"lab/corpus/{name}.wav", read_audio(sample / f"{name}.opus", 0, 26))
    desk = desk_at(tmp_path / "lab/corpus", model=options["model"], language="en", speakers=1)
    dev, queue = ({line.row.audio.stem for line in desk.lines(n)} for n in (0, 1))
    assert (len(dev), dev | queue, len(queue)) == (1, {"s01", "s02", "s03"}, 2)
    for sheet, index in ((0, 0), (1, 0), (1, 1)):
        correct(desk, index, desk.lines(sheet)[index].row.text, sheet=sheet)
    correct(desk, 2, "[unintelligible]", sheet=1)
    correct(desk, 3, speaker="Nurse", sheet=1)
    settled = [line.place for line in desk.lines(1)[:3]]

    corpus, run = tmp_path / "lab/corpus", tmp_path / "lab/run"
    findings = adapt(corpus, out=run, model=options["model"], recipe=brief, speakers=1).findings
    assert [findings.speech[side].utterances for side in ("dev", "labelled")] == [1, 2]
    assert findings.language == "en"

    lab = shutil.move(tmp_path / "lab", tmp_path / "moved together")
    again = desk_at(lab / "corpus")
    assert [line.key for line in again.lines(0)] == [line.key for line in desk.lines(0)]
    next_desk = desk_at(lab / "run")
    assert sum(line.row.speaker.endswith("/Nurse") for line in next_desk.lines(0)) >= 1
    for line in next_desk.lines(0):
        assert line.row.audio.stem in queue
        assert len(next_desk.clip(0, line.key)) > 16_000
        for old in (old for old in settled if old.recording == line.place.recording):
            assert min(old.end, line.place.end) - max(old.start, line.place.start) < 0.3

    for path in (lab / "corpus").glob("*.wav"):
        path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(AuricleError, match="has changed"):
        next_desk.clip(0, line.key)


def test_a_sample_that_is_drawn_again_keeps_its_dev_participants(
    sentences, wav, stock, desk_at, monkeypatch, tmp_path
):
    monkeypatch.setattr(Recogniser, "load", lambda *_, **__: stock)
    for number, samples in enumerate(list(sentences.values())[:4]):
        wav(f"corpus/p{number}.wav", samples[:20_000])

    def drawn():
        desk = desk_at(tmp_path / "corpus", language="en", speakers=1)
        (tmp_path / "corpus" / CORRECTIONS / "sample.json").unlink()
        return [{line.row.audio for line in desk.lines(sheet)} for sheet in (0, 1)]

    dev, others = drawn()
    others.remove(withdrawn := min(others))
    withdrawn.unlink()
    assert drawn() == [dev, others]


def test_a_run_from_before_review_gets_a_queue_from_its_corpus(copy, project, desk_at, write):
    (copy / QUEUE).unlink()
    with pytest.raises(AuricleError, match="--corpus"):
        desk_at(copy)
    rows = [
        replace(row, text=None) if n else row
        for n, row in enumerate(read_corpus(project / "train.jsonl")[:3])
    ]
    manifest = write("few.jsonl", to_jsonl(rows, copy.parent))
    assert desk_at(copy, corpus=manifest).progress() == [(0, 2)]
    (copy / QUEUE).write_text(json.dumps({"format": 2}))
    with pytest.raises(AuricleError, match="newer Auricle"):
        desk_at(copy)
