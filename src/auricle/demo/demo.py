"""Adapt whisper-tiny to the sample, and score it on speakers whom it has not heard."""

from dataclasses import dataclass
from pathlib import Path

from auricle.adaptation.adapt import Run, adapt
from auricle.adaptation.recipe import Recipe
from auricle.corpus.read import read_corpus
from auricle.recognition.recogniser import Recogniser
from auricle.scoring.results import Scores
from auricle.scoring.score import score_against

MODEL = "openai/whisper-tiny"
SAMPLE = Path(__file__).with_name("sample")
RECIPE = Recipe().replace(
    selection="softmax",
    extra_rounds=0,
    speaker_prompts=False,
    deliver="last",
    supervised={"min_steps": 50},
    self_training={"min_steps": 0},
)
"""The default, cut down to be over in a few minutes. Two dev speakers are too few to choose by."""


@dataclass(frozen=True)
class Demo:
    run: Run
    scores: Scores
    """Of the stock model, then of the adapted one."""


def demo(out: Path, device: str | None = None, threads: int | None = None) -> Demo:
    run = adapt(
        SAMPLE / "train.jsonl",
        out=out / "run",
        dev=SAMPLE / "dev.jsonl",
        model=MODEL,
        language="en",
        recipe=RECIPE,
        device=device,
        threads=threads,
    )
    for name, model in (("before", MODEL), ("after", run.path)):
        recogniser = Recogniser.load(model, device=device, threads=threads)
        recogniser.transcribe(SAMPLE / "test.jsonl", language="en", out=out / name)
    return Demo(
        run, score_against(read_corpus(SAMPLE / "test.jsonl"), [out / "before", out / "after"])
    )
