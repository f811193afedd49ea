import pytest

from auricle import read_corpus
from auricle.corpus.jsonl import to_jsonl

SETUP = """
[corpus]
train = "speech/train.jsonl"
dev = "speech/dev.jsonl"
eval = "speech/test.jsonl"
language = "en"

[all]
model = "openai/whisper-tiny"
labelled_speakers = 0.67
beam = 1
supervised = { epochs = 1, min_steps = 0, batch_seconds = 10 }
self_training = { epochs = 1, min_steps = 0 }
online_training.min_steps = 0
"""


@pytest.fixture(scope="session")
def project(tmp_path_factory, sample):
    """Four utterances from each of three training, two dev and three eval speakers."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "speech").mkdir()
    for name in ("train.jsonl", "dev.jsonl", "test.jsonl"):
        rows = [u for u in read_corpus(sample / name) if u.text and int(u.id[-3:]) <= 4]
        (folder / "speech" / name).write_bytes(to_jsonl(rows, folder / "speech"))
    (folder / "setup.toml").write_text(SETUP)
    return folder


@pytest.fixture(scope="session")
def study_file(project):
    def write(name, content):
        path = project / f"{name}.toml"
        path.write_text('include = "setup.toml"\n' + content, encoding="utf-8")
        return path

    return write
