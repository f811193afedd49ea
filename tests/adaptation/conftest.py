from dataclasses import replace

import pytest

from auricle import Recipe, adapt, read_corpus
from auricle.corpus.jsonl import to_jsonl

QUICK = """
confidence_inputs = "few"
beam = 2
subsets = 2
extra_rounds = 0
deliver = "last"
supervised = { epochs = 2, min_steps = 0, batch_seconds = 10 }
self_training = { epochs = 1, min_steps = 0 }
"""


@pytest.fixture(scope="session")
def utterances(sample):
    """Six each from s01 to s03, s10 and s11, all with text."""
    rows = [*read_corpus(sample / "train.jsonl"), *read_corpus(sample / "dev.jsonl")]
    roles = {"s10": "<b>$x^$</b>"}
    return [
        replace(row, role=roles.get(row.speaker, row.role))
        for row in rows
        if row.text and int(row.id[-3:]) <= 6
    ]


@pytest.fixture(scope="session")
def project(tmp_path_factory, utterances):
    """A folder with the files of a very small adaptation, in which s03's text is hidden."""
    folder = tmp_path_factory.mktemp("project")
    for name, is_dev in (("train.jsonl", False), ("dev.jsonl", True)):
        rows = [row for row in utterances if (row.speaker >= "s10") == is_dev]
        (folder / name).write_bytes(to_jsonl(rows, folder))
    (folder / "quick.toml").write_text(QUICK)
    (folder / "speakers.txt").write_text("s01\ns02\n")
    return folder


@pytest.fixture(scope="session")
def options(project):
    return {
        "dev": project / "dev.jsonl",
        "model": "openai/whisper-tiny",
        "labelled_speakers": project / "speakers.txt",
        "recipe": Recipe.load(project / "quick.toml"),
    }


@pytest.fixture(scope="session")
def run(project, options):
    return adapt(project / "train.jsonl", out=project / "run", **options)
