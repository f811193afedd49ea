"""Measuring how fast this machine trains and decodes, and in how much memory."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
from torch import Tensor

from auricle.adaptation.recipe import Recipe
from auricle.recognition.hypotheses import hypothesise
from auricle.training.adapter import Adapter
from auricle.training.batches import Example
from auricle.training.loop import train
from auricle.whisper.decoding import Hypothesis
from auricle.whisper.features import FRAMES_PER_SECOND
from auricle.whisper.model import Model


@dataclass
class Usage:
    seconds: float = 0
    cpu_seconds: float = 0
    memory: int = 0
    """The most bytes that the process held."""


@dataclass(frozen=True)
class Rates:
    """CPU seconds for each second of speech, which other programs disturb less than the clock."""

    train: float
    decode: float
    judge: float
    """Decoding with a second opinion."""
    decoding_bytes: float
    """For each second of speech."""
    model_bytes: int


@contextmanager
def measured() -> Iterator[Usage]:
    """What it gives is filled in at the end."""
    usage, process, is_over = Usage(), psutil.Process(), threading.Event()

    def look() -> None:
        usage.memory = max(usage.memory, process.memory_info().rss)

    def watch() -> None:
        while not is_over.wait(0.05):
            look()

    threading.Thread(target=watch, daemon=True).start()
    started, cpu_started = time.perf_counter(), time.process_time()
    try:
        yield usage
    finally:
        is_over.set()
    look()
    usage.seconds, usage.cpu_seconds = (
        time.perf_counter() - started,
        time.process_time() - cpu_started,
    )


def measure_rates(
    model: Model, start: Adapter, recipe: Recipe, language: str, features: Sequence[Tensor]
) -> Rates:
    """Decode the speech with the recipe's search, and train for an epoch on what was heard."""
    fresh = model.network.fresh_lora(recipe.lora_rank, 0, recipe.lora_layers == "all")
    adapter = Adapter({**fresh, **start.lora}, start.prompts)
    adapter = adapter.with_prompts(model) if recipe.speaker_prompts else adapter
    seconds = sum(map(len, features)) / FRAMES_PER_SECOND
    opinion = recipe.second_opinion if recipe.keep else 0

    def decode(count: int, second_opinion: float) -> dict[int, Hypothesis]:
        speech = features[:count], [""] * count, [language] * count, recipe.beam
        return dict(hypothesise(model, adapter, *speech, second_opinion=second_opinion))

    decode(1, opinion)  # The first use merges and packs the weights.
    with measured() as decoding:
        heard = decode(len(features), 0)
    judging = decoding
    if opinion:
        with measured() as judging:
            decode(len(features), opinion)

    examples = [
        Example(features[n].clone, len(features[n]), "", language, each.tokens[:-1].tolist())
        for n, each in heard.items()
    ]
    settings = recipe.self_training if recipe.keep else recipe.supervised
    settings = settings.model_copy(update={"epochs": 1, "min_steps": 0})
    train(model, adapter, examples[-1:], settings, [0])  # The first step imports much of torch.
    with measured() as training:
        train(model, adapter, examples, settings, [0])

    parts = [part for each in heard.values() for part in vars(each).values()]
    return Rates(
        train=training.cpu_seconds / seconds,
        decode=decoding.cpu_seconds / seconds,
        judge=judging.cpu_seconds / seconds,
        decoding_bytes=sum(part.nbytes for part in parts if isinstance(part, Tensor)) / seconds,
        model_bytes=sum(weight.nbytes for weight in adapter.lora.values()),
    )
