"""Kills, full disks, damage and rivals."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from auricle import AuricleError, Recogniser, prune
from auricle.adaptation import feature_store, job, work
from auricle.corpus.jsonl import to_jsonl
from auricle.store.run import locked, read_delivery, read_record
from auricle.training import loop
from auricle.whisper.tensors import load_tensors, save_tensors

FULL = OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def same(unbroken, contents):
    """Whether a run's files are those of the unbroken one, but for the queue's paths."""

    def compared(run):
        files = contents(run)
        return files | {"queue.json": json.loads(files["queue.json"])["doubtful"]}

    return lambda run: compared(run) == compared(unbroken.path)


def fail_before(monkeypatch, is_due, error):
    """Every file and stage gets its name by one of these calls."""
    for name in ("replace", "rename"):

        def move(path, target, move=getattr(Path, name)):  # noqa: B008
            if is_due(Path(target)):
                raise error()
            return move(path, target)

        monkeypatch.setattr(Path, name, move)


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def test_a_run_that_is_stopped_at_every_write_repeats_no_step(
    brief, few, same, tmp_path, monkeypatch
):
    out, tried, steps = tmp_path / "run", [], []

    def is_due(target):
        # The first checkpoint of a training is written, and the second is not.
        tried.append((target, target.exists() and target.name == "checkpoint.safetensors"))
        is_first_checkpoint = target.name == "checkpoint.safetensors" and not target.exists()
        return tried.count(tried[-1]) == 1 and not is_first_checkpoint

    fail_before(monkeypatch, is_due, lambda: (KeyboardInterrupt(), FULL)[len(tried) % 2])
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_SECONDS", 0)
    monkeypatch.setattr(loop, "_rate", lambda *at, rate=loop._rate: steps.append(at) or rate(*at))
    stops = []
    while not stops or stops[-1]:
        try:
            stops.append(not brief(few, out=out))
        except (KeyboardInterrupt, AuricleError) as stop:
            stops.append(repr(stop))
    assert len(stops) > 40
    assert all("KeyboardInterrupt" in stop or "no room" in stop for stop in stops[:-1])
    prune(out)
    assert same(out)
    # Only the step whose checkpoint failed is taken twice.
    checkpoints = {target for target, is_second in tried if is_second}
    assert len(steps) == sum(total for step, total in steps if step == 0) + len(checkpoints)


def test_a_killed_run_resumes_to_the_same_files(brief, few, unbroken, same, write, tmp_path):
    out, recipe = tmp_path / "run", unbroken.findings.recipe.model_dump_json()
    code = (
        "import auricle, sys; auricle.adapt(sys.argv[1], out=sys.argv[2], "
        "model='openai/whisper-tiny', recipe=auricle.Recipe.model_validate_json(sys.argv[3]))"
    )
    corpus = write("few.jsonl", to_jsonl(few, tmp_path))
    with subprocess.Popen([sys.executable, "-c", code, corpus, out, recipe]) as process:
        while not list(out.glob("stages/label-*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    with pytest.raises(AuricleError, match="no model yet"):
        Recogniser.load(out)
    files = *out.glob("features/*/*"), *out.glob(f"stages/train-{'?' * 24}/*")
    done = {path: path.stat().st_mtime_ns for path in files}
    brief(corpus, out=out)
    assert {path: path.stat().st_mtime_ns for path in files} == done
    prune(out)
    assert same(out)


@pytest.mark.parametrize("file", ["inventory.json", "run.json"])
def test_a_change_that_is_given_up_leaves_the_earlier_model_with_its_own_report(
    brief, few, finished, same, monkeypatch, file
):
    before = read_record(finished)
    with monkeypatch.context() as patch:
        fail_before(patch, lambda target: target.name == file, KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            brief(few[:4], out=finished)
    assert read_record(finished) == before
    brief(few, out=finished)
    prune(finished)
    assert same(finished)


def test_whatever_is_damaged_is_made_again(brief, few, finished, same):
    def damage(pattern, *ways):
        files = sorted(finished.glob(pattern))
        for file, way in zip(files[: len(ways)], ways, strict=True):
            way(file)

    def cut_off(file):
        os.truncate(file, file.stat().st_size // 2)

    damage("features/*/*.safetensors", flip_a_bit, cut_off, lambda file: os.truncate(file, 0))
    damage("stages/decode-*/0.safetensors", flip_a_bit, Path.unlink)
    damage("stages/label-*/labels.json", cut_off)
    damage("stages/start-*/checksums.json", cut_off)
    flip_a_bit(finished / read_delivery(finished).adapter)
    with pytest.raises(AuricleError, match=r"adapter\.safetensors is damaged"):
        brief(few, model=finished, out=finished)
    # A training and a decoding that were under way.
    for kind, left in (("train", "checkpoint.safetensors"), ("decode", "0.safetensors")):
        stage = max(finished.glob(f"stages/{kind}-*"))
        shutil.rmtree(stage)
        stage.with_suffix(".partial").mkdir()
        (stage.with_suffix(".partial") / left).write_bytes(b"damaged")
        (stage.with_suffix(".partial") / ".half.auricle.tmp").write_bytes(b"half")
    brief(few, out=finished)
    assert same(finished)

    cut_off(finished / "report.json")
    brief(few, out=finished)
    assert same(finished)


def test_a_run_of_an_earlier_release_has_no_checksums_and_goes_on(
    brief, few, finished, unbroken, monkeypatch
):
    for file in finished.glob("features/*/*"):
        tensors, note = load_tensors(file)
        save_tensors(file, {"0": tensors["0"]}, note)
    for file in (*finished.glob("stages/*/checksums.json"), finished / "queue.json"):
        file.unlink()
    shutil.rmtree(*finished.glob("stages/draft-*"))
    monkeypatch.delattr(work, "train")
    assert brief(few, out=finished).findings == unbroken.findings
    queues = (json.loads((run / "queue.json").read_bytes()) for run in (finished, unbroken.path))
    assert next(queues)["doubtful"] == next(queues)["doubtful"]


def test_audio_is_known_by_its_bytes_even_if_it_changes_meanwhile(
    brief, few, finished, contents, tmp_path, monkeypatch
):
    moved = Path(shutil.copy(few[-1].audio, tmp_path))
    corpus, before = [*few[:-1], replace(few[-1], audio=moved)], contents(finished)
    brief(corpus, out=finished)
    assert contents(finished) == before

    def read_after_a_change(*arguments, read=feature_store.read_clips):
        shutil.copy(few[0].audio, moved)
        return read(*arguments)

    shutil.copy(few[2].audio.with_stem("s04"), moved)
    with monkeypatch.context() as patch:
        patch.setattr(feature_store, "read_clips", read_after_a_change)
        with pytest.raises(AuricleError, match=r"s03\.opus was changed or moved"):
            brief(corpus, out=finished)
    assert contents(finished) == before

    # Once its features are there, the audio is not needed again.
    def compute_and_remove(self, compute=job.Job.compute_features):
        compute(self)
        moved.unlink()

    shutil.copy(few[2].audio.with_stem("s04"), moved)
    monkeypatch.setattr(job.Job, "compute_features", compute_and_remove)
    assert brief(corpus, out=finished).findings.queued == 1
    assert contents(finished)["queue.json"] != before["queue.json"]


@pytest.mark.parametrize("batch_seconds", [3, 60])
def test_a_training_that_diverges_leaves_the_earlier_model(
    brief, few, finished, unbroken, batch_seconds
):
    changes = {"supervised": {"learning_rate": 1e30, "batch_seconds": batch_seconds}}
    with pytest.raises(AuricleError, match="diverged"):
        brief(few, out=finished, changes=changes)
    assert brief(few, out=finished).findings == unbroken.findings


def test_a_second_command_is_refused_and_changes_nothing(brief, few, finished, same):
    with locked(finished), pytest.raises(AuricleError, match="Another command"):
        brief(few, out=finished, seed=1)
    assert same(finished)


@pytest.mark.parametrize("out", ["mine", "mine/new/..", "mine/report.json", "other"])
def test_a_users_files_are_never_replaced(brief, few, write, contents, tmp_path, out):
    write("mine/report.json", "a transcript")
    write("other/run.json", '{"format": 1, "segments": []}')
    before = contents(tmp_path), set(tmp_path.rglob("*"))
    with pytest.raises(AuricleError, match=r"not a run|not Auricle's"):
        brief(few, out=tmp_path / out)
    assert (contents(tmp_path), set(tmp_path.rglob("*"))) == before


def test_a_folder_that_cannot_be_made_is_named(brief, few, write):
    with pytest.raises(AuricleError, match=r"Cannot write to .*run"):
        brief(few, out=write("file", "") / "run")
