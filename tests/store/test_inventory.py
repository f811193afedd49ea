import shutil

import pytest

from auricle import AuricleError, Recogniser, adapt, prune
from auricle.adaptation import feature_store, work
from auricle.store.run import locked

STALE = "0" * 24


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.path, tmp_path / "run")


@pytest.fixture
def again(copy, project, options):
    return lambda **changes: adapt(project / "train.jsonl", out=copy, **options | changes)


def contents(run):
    return {path for path in run.rglob("*") if path.is_file() and ".locks" not in path.parts}


def test_only_what_the_last_adapt_did_not_use_goes(cli, run, copy, again, write, monkeypatch):
    own = "auricle-corrections/notes", "stages/mine/notes", "features/00/notes.json", ".notes.tmp"
    for name in own:
        write(f"run/{name}", "a person's")
    before = contents(copy)
    for name in (f"stages/train-{STALE}/a", f"stages/train-{STALE}.partial/a"):
        write(f"run/{name}", "x" * 100)
    write(f"run/features/00/{STALE}.safetensors", "x" * 100)

    assert cli("prune", copy).stdout == "Freed 300 bytes: 2 stages, 1 feature files.\n"
    assert contents(copy) == before

    for module, name in ((work, "train"), (work, "hypothesise"), (feature_store, "read_clips")):
        monkeypatch.delattr(module, name)
    (copy / "report.json").unlink()
    assert again().findings == run.findings


def test_with_everything_gone_the_model_opens_and_the_run_is_still_finished(run, copy, again):
    (copy / "inventory.json").unlink()  # As in a run from before there was one.
    with pytest.raises(AuricleError, match="nothing is known to be stale"):
        prune(copy)
    prune(copy, everything=True)
    left = contents(copy)
    assert len([path for path in left if path.suffix == ".safetensors"]) == 2
    assert Recogniser.load(copy).adapter.lora
    assert again().findings == run.findings
    assert contents(copy) == left


def test_a_run_that_is_held_or_unfinished_is_left_alone(copy, again, monkeypatch, tmp_path):
    with locked(copy), pytest.raises(AuricleError, match="Another command"):
        prune(copy)
    with pytest.raises(AuricleError, match="not a run"):
        prune(tmp_path)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(work, "train", interrupt)
    with pytest.raises(KeyboardInterrupt):
        again(seed=1)
    for everything in (False, True):
        with pytest.raises(AuricleError, match="has not finished"):
            prune(copy, everything=everything)
    again()
    assert prune(copy).stages == 2  # The other seed's fresh LoRA, and the start of its training.
