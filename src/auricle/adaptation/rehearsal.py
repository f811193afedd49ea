"""Going through the curriculum without doing any of it, to count the work that is left."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path

from auricle.adaptation.curriculum import Curriculum, Round, fit_prompts
from auricle.adaptation.drafting import MOST_QUEUED
from auricle.adaptation.evaluation import amount
from auricle.adaptation.item import Item
from auricle.adaptation.work import HeldOut, Label, Lessons, Work
from auricle.confidence.inputs import Kind
from auricle.store.stages import Stages
from auricle.training.batches import count_steps
from auricle.training.settings import Training
from auricle.whisper.decoding import Hypothesis

FRAMES_A_TOKEN = 30


class NotMade(Exception):
    def __init__(self, stage: Path) -> None:
        self.stage = stage


class ReadOnlyStages(Stages):
    def get(self, kind: str, inputs: object, make: Callable[[Path], None]) -> Path:
        """A missing stage raises `NotMade`, unless it is a model that takes no time to make."""
        stage = self.path(kind, inputs)
        self.used.add(stage.name)
        if not stage.exists() and kind not in ("start", "general", "average"):
            raise NotMade(stage)
        return stage


@dataclass(frozen=True)
class Rehearsal(Work):
    """Finished stages give their real results. The others are counted, in seconds of speech."""

    to_train: dict[Path, float] = field(default_factory=dict)
    to_decode: dict[Path, float] = field(default_factory=dict)
    to_judge: dict[Path, float] = field(default_factory=dict)
    """Decoding with a second opinion."""
    largest: list[tuple[Item, Label]] = field(default_factory=list)
    """The lessons of the largest spell of training."""

    def has_speakers(self, model: Path) -> bool:
        return not model.exists() or super().has_speakers(model)

    def train(self, parent: Path, lessons: Lessons, settings: Training, title: str) -> Path:
        try:
            return super().train(parent, lessons, settings, title)
        except NotMade as missing:
            seconds = amount([item for item, label in lessons if label.usable]).seconds
            epoch = ceil(seconds / settings.batch_seconds)
            self.to_train[missing.stage] = seconds * count_steps(epoch, settings) / epoch
            if len(lessons) > len(self.largest):
                self.largest[:] = lessons
            return missing.stage

    def decode(
        self, model: Path, items: Sequence[Item], title: str = ""
    ) -> Iterator[tuple[Item, Hypothesis]]:
        stage = self.stages.path("decode", self._decoding(model, items))
        if not stage.exists():
            (self.to_judge if self.second_opinion else self.to_decode)[stage] = amount(
                items
            ).seconds
        return iter(())

    def fit_estimator(
        self, target: Sequence[HeldOut], extra: Sequence[HeldOut], kinds: Sequence[Kind]
    ) -> Path:
        try:
            return super().fit_estimator(target, extra, kinds)
        except NotMade as missing:
            self._mark([*target, *extra])
            return missing.stage

    def label(
        self, model: Path, estimator: Path | None, items: Sequence[Item], title: str
    ) -> dict[Item, Label]:
        """Those that are made up take as much memory as real ones."""
        try:
            return super().label(model, estimator, items, title)
        except NotMade:
            self.decode(model, items)
            draw = random.Random(0).random
            lengths = {item: ceil(item.piece.frames / FRAMES_A_TOKEN) for item in items}
            return {i: Label(" the" * n, draw(), [1.0] * (n + 1)) for i, n in lengths.items()}


def rehearse(curriculum: Curriculum, online: bool) -> list[Round]:
    """The steps of `Job.finish` that take time, if the last round is delivered."""
    work, recipe, material = curriculum.work, curriculum.recipe, curriculum.material
    rounds = [Round("", curriculum.start), *curriculum.rounds()]
    for each in rounds:
        model = work.without_speakers(each.model)
        work.decode(model, material.dev, "")
    replace(work, beam=1).decode(model, material.dev, "")
    if recipe.speaker_prompts:
        labels = work.label(model, None, material.dev, "")
        work.decode(fit_prompts(work, model, labels, recipe.test_time), material.dev, "")
    if online:
        work.decode(work.without_speakers(curriculum.train_online(rounds[-1])), material.dev, "")
    work.decode(model, material.unlabelled[:MOST_QUEUED], "")
    return rounds
