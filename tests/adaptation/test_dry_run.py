import json
import shutil

import pytest

from auricle import adapt, read_corpus
from auricle.adaptation import dry_run
from auricle.adaptation.estimate import Estimate
from auricle.adaptation.measurement import Rates


@pytest.fixture
def unmeasured(monkeypatch):
    monkeypatch.setattr(dry_run, "measure_rates", lambda *_: Rates(1, 1, 1, 0, 0))


def hours_trained(run):
    return sum(json.loads(file.read_text()) for file in run.glob("stages/*/seconds.json")) / 3600


def size(run):
    return sum(file.stat().st_size for file in run.rglob("*") if file.is_file())


def test_a_dry_run_foresees_the_real_one_and_writes_nothing(
    run, project, options, tmp_path, monkeypatch
):
    monkeypatch.setattr(dry_run, "_batch_size", lambda *_: 4)
    estimate = adapt(project / "train.jsonl", out=tmp_path / "run", dry_run=True, **options)
    assert not list(tmp_path.iterdir())
    assert estimate.trained_hours == pytest.approx(hours_trained(run.path), rel=0.15)
    assert estimate.disk_bytes == pytest.approx(size(run.path), rel=0.15)
    assert min(estimate.seconds, estimate.cpu_seconds, estimate.memory_bytes) > 0


def test_only_what_is_left_is_counted(run, project, options, tmp_path, unmeasured):
    copy = shutil.copytree(run.path, tmp_path / "run")
    arguments = options | {"out": copy, "dry_run": True}
    assert adapt(project / "train.jsonl", **arguments) == Estimate()

    before = set(copy.rglob("*"))
    arguments["recipe"] = options["recipe"].replace(extra_rounds=1)
    estimate = adapt(project / "train.jsonl", **arguments)
    seconds = {side: amount.seconds for side, amount in run.findings.speech.items()}
    # One more round, and two epochs of fitting the dev speakers' prompts to the new model.
    left = seconds["labelled"] + seconds["unlabelled"] + 2 * seconds["dev"]
    assert estimate.trained_hours == pytest.approx(left / 3600)
    assert set(copy.rglob("*")) == before


def test_recordings_that_are_still_to_be_cut_count_by_their_length(
    project, sample, options, tmp_path, unmeasured, monkeypatch
):
    monkeypatch.setattr(dry_run, "_batch_size", lambda *_: 4)
    arguments = options | {"out": tmp_path, "dry_run": True, "language": "en"}
    few = adapt(project / "train.jsonl", **arguments)
    more = adapt(project / "train.jsonl", read_corpus(sample / "s04.opus"), **arguments)
    assert 60 < (more.trained_hours - few.trained_hours) * 3600 < 180


def test_a_corpus_without_transcripts_can_be_estimated(brief, few, tmp_path, unmeasured):
    estimate = brief(few[-1:], out=tmp_path, dry_run=True)
    assert 1 < estimate.trained_hours * 3600 < few[-1].end - few[-1].start + 0.1
