"""Going through the curriculum without doing any of it, to count the work that is left."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path

from auricle.adaptation.curriculum import Curriculum
from auricle.adaptation.drafting import MOST_QUEUED
from auricle.adaptation.evaluation import amount
from auricle.adaptation.item import Item
from auricle.adaptation.steps import Steps, take_steps
from auricle.adaptation.work import HeldOut, Label, Lessons, Work
from auricle.confidence.inputs import Kind
from auricle.store.stages import Stages, is_whole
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
        if kind not in ("start", "general", "average") and not is_whole(stage):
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


def rehearse(curriculum: Curriculum, online: bool) -> Steps:
    """As if the last round were delivered, and with no hidden text to score labels against."""
    material = curriculum.material
    material = replace(
        material, unlabelled=[replace(i, reference=None) for i in material.unlabelled]
    )
    recipe = curriculum.recipe.replace(deliver="last")
    steps = take_steps(replace(curriculum, material=material, recipe=recipe), True, online)
    curriculum.work.decode(steps.chosen.general, material.unlabelled[:MOST_QUEUED], "The queue")
    return steps
