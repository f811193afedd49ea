import shutil
from dataclasses import replace
from functools import cache

import pytest

from auricle import Recipe, adapt
from auricle.adaptation import job, report

BRIEF = Recipe().replace(
    selection="softmax",
    confidence_inputs="few",
    beam=1,
    subsets=1,
    extra_rounds=0,
    second_opinion=0,
    speaker_prompts=False,
    strength=1,
    lora_rank=2,
    lora_layers="attention",
    deliver="last",
    supervised={"epochs": 1, "min_steps": 0, "batch_seconds": 3, "learning_rate": 1e-4},
    self_training={"epochs": 1, "min_steps": 0, "learning_rate": 1e-4},
)
_load_model = cache(job.load_model)


@pytest.fixture(scope="session")
def brief():
    """`adapt` with the least work that takes every kind of step, one model, and no plots."""

    def brief(*sources, changes=None, **options):
        recipe = BRIEF.replace(**changes or {})
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(job, "load_model", _load_model)
            for plot in ("_error_by_round", "_quality_by_rank", "_reliability"):
                patch.setattr(report, plot, lambda *_: "plot")
            return adapt(*sources, **{"model": "openai/whisper-tiny", "recipe": recipe} | options)

    return brief


@pytest.fixture(scope="session")
def few(utterances):
    """Two utterances each of s01 and s02, and one of s03 without its text."""
    rows = [*utterances[:2], *utterances[6:8], replace(utterances[12], text=None)]
    return [replace(row, language="en") for row in rows]


@pytest.fixture(scope="session")
def unbroken(brief, few, tmp_path_factory):
    return brief(few, out=tmp_path_factory.mktemp("unbroken") / "run")


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken.path, tmp_path / "run")


@pytest.fixture(scope="session")
def contents():
    """The bytes of a run's files, by their paths in it."""

    def contents(run):
        files = (path for path in run.rglob("*") if path.is_file() and path.stat().st_size)
        return {path.relative_to(run).as_posix(): path.read_bytes() for path in files}

    return contents
