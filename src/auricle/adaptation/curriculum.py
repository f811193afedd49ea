"""Confidence-guided, incremental, speaker adaptive pseudo-labelling."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from auricle.adaptation.item import Item
from auricle.adaptation.material import Material
from auricle.adaptation.recipe import Recipe
from auricle.adaptation.work import HeldOut, Label, Work
from auricle.confidence.fitting import folds
from auricle.confidence.inputs import Kind
from auricle.confidence.ranking import rank_globally, rank_within_speakers
from auricle.speakers.layout import PromptLayout
from auricle.speakers.online import Design
from auricle.speakers.qformer import QFormerDesign
from auricle.speakers.summary import SummaryDesign
from auricle.training.settings import Fitting

MOST_HELD_OUT = 2000
"""Utterances. The confidence network is too small to gain from more."""


@dataclass(frozen=True)
class Round:
    name: str
    model: Path
    pool: Mapping[Item, Label] = field(default_factory=dict)
    """The pseudo-labels that it was given."""


@dataclass
class Curriculum:
    work: Work
    material: Material
    recipe: Recipe
    start: Path

    # Set as the rounds run.
    first_labels: Mapping[Item, Label] = field(default_factory=dict)
    places: Mapping[Item, float] = field(default_factory=dict)
    ranker: Path | None = None
    cross_fitted: Sequence[HeldOut] = ()

    def rounds(self) -> Iterator[Round]:
        work, recipe = self.labeller, self.recipe
        goes_on = bool(recipe.keep and self.material.unlabelled)
        model = self.fine_tune(self.material.labelled, "Supervised: training", not goes_on)
        if self.material.labelled:  # Otherwise the starting model gives the first labels.
            yield Round("supervised", model)
        if not goes_on:
            yield from self.finish([model], {})
            return

        if recipe.selection == "confidence" and self.material.labelled:
            self.ranker = self.fit_confidence()
        labels = work.label(model, self.ranker, self.material.unlabelled, "Labelling")
        self.first_labels, self.places = labels, self.rank(labels)
        pool: dict[Item, Label] = {}
        models: list[Path] = []
        for number, subset in enumerate(self.subsets(), start=1):
            stale = [*pool, *subset] if recipe.relabel == "all" or not subset else subset
            teacher = work.average(models[-recipe.teacher_rounds :] or [model])
            if number > 1:
                labels = work.label(teacher, self.ranker, stale, f"Round {number}: labelling")
            if recipe.speaker_relabel and (number > 1 or not recipe.incremental):
                labels = self.speaker_adaptive_relabel(
                    teacher, {item: labels[item] for item in stale}
                )
            pool = pool | {item: labels[item] for item in stale}
            model = self.self_train(model, pool, f"Round {number}: training")
            models.append(model)
            yield Round(f"round {number}", model, pool)
        yield from self.finish(models or [model], pool)

    def finish(self, models: Sequence[Path], pool: Mapping[Item, Label]) -> Iterator[Round]:
        """The mean of the rounds, moved part of the way back to the stock model."""
        averaged = models[len(models) // 4 :] if self.recipe.average else models[-1:]
        if len(averaged) > 1 or self.recipe.strength < 1:
            yield Round("final", self.work.average(averaged, self.recipe.strength), pool)

    @property
    def labeller(self) -> Work:
        return replace(self.work, second_opinion=self.recipe.second_opinion)

    def fine_tune(self, items: Sequence[Item], title: str, is_last: bool = False) -> Path:
        """On people's transcripts alone. The first labels come from a model without prompts."""
        work, recipe = self.work, self.recipe
        fresh = work.with_lora(self.start, recipe.lora_rank, recipe.lora_layers == "all")
        if recipe.speaker_prompts and is_last:
            fresh = work.with_prompts(fresh, self.layout)
        return work.train(fresh, work.true_labels(items), recipe.supervised, title)

    def fit_confidence(self) -> Path:
        """A model makes too few errors on its own training data, so each half decodes the other."""
        labelled = self.material.labelled[:MOST_HELD_OUT]
        halves: tuple[list[Item], list[Item]] = [], []
        for item, half in zip(labelled, folds([item.speaker for item in labelled], 2), strict=True):
            halves[half].append(item)
        self.cross_fitted = [
            HeldOut(self.fine_tune(seen, "Confidence: training on half"), unseen, self.recipe.beam)
            for seen, unseen in (halves, halves[::-1])
        ]
        return self.labeller.fit_estimator(self.cross_fitted, [], estimator_kinds(self.recipe))

    def rank(self, labels: Mapping[Item, Label]) -> dict[Item, float]:
        """Each utterance's place in the order of trust, from 0 to 1."""
        scores = [label.confidence for label in labels.values()]
        if self.recipe.selection == "random":
            scores = np.random.default_rng(self.work.seed).random(len(labels)).tolist()
        if self.recipe.rank == "global":
            return dict(zip(labels, rank_globally(scores), strict=True))
        speakers = [item.speaker for item in labels]
        return dict(zip(labels, rank_within_speakers(scores, speakers), strict=True))

    def subsets(self) -> list[list[Item]]:
        """What each round adds. A round that adds nothing relabels all that it has."""
        count = self.recipe.subsets if self.recipe.incremental else 1
        subsets: list[list[Item]] = [[] for _ in range(count)]
        for item, place in self.places.items():
            if place < self.recipe.keep:
                subsets[int(place * count)].append(item)
        return [*filter(None, subsets), *[[]] * self.recipe.extra_rounds]

    def speaker_adaptive_relabel(
        self, model: Path, labels: Mapping[Item, Label]
    ) -> dict[Item, Label]:
        adapted = fit_prompts(self.work, model, labels, self.recipe.test_time)
        return self.labeller.label(
            adapted, self.ranker, list(labels), "Speaker adaptive relabelling"
        )

    def self_train(self, model: Path, pool: Mapping[Item, Label], title: str) -> Path:
        pseudo = [
            (item, label if self.recipe.weigh_tokens else replace(label, weights=None))
            for item, label in pool.items()
        ]
        labelled = self.work.true_labels(self.material.labelled)
        # Repeats keep people's labels from being drowned, so never go past half the pseudo-labels.
        room = len(pseudo) // (2 * len(labelled) or 1)
        repeats = max(1, min(self.recipe.labelled_repeats, room))
        lessons = [*list(labelled) * repeats, *pseudo]
        if self.recipe.speaker_prompts:
            model = self.work.with_prompts(model, self.layout)
        return self.work.train(model, lessons, self.recipe.self_training, title)

    @property
    def layout(self) -> PromptLayout:
        recipe = self.recipe
        return PromptLayout(
            length=recipe.prompt_length, decoder=recipe.decoder_prompts, deep=recipe.deep_prompts
        )

    def lessons(self, round: Round) -> dict[Item, Label]:
        return {**dict(self.work.true_labels(self.material.labelled)), **round.pool}

    def train_online(self, round: Round) -> Path:
        """The second step, on all that the round learnt from. The model itself stays as it is."""
        work, recipe, online = self.work, self.recipe, self.recipe.online
        lessons = self.lessons(round)
        model = work.with_prompts(round.model)
        if recipe.online_training.prompt_weight and not work.has_speakers(model):
            model = fit_prompts(work, model, lessons, recipe.test_time)
        design: Design = SummaryDesign(history=online.history, width=online.width)
        if online.network == "qformer":
            design = QFormerDesign(history=online.history, width=online.width, fusion=online.fusion)
        start = work.with_online(work.with_prompts(model, deep=online.deep), design)
        return work.train(start, list(lessons.items()), recipe.online_training, "Online: training")


def fit_prompts(work: Work, model: Path, labels: Mapping[Item, Label], settings: Fitting) -> Path:
    """The model with only its speakers' prompts trained further, on their own pseudo-labels."""
    prompted = work.with_prompts(model, deep=settings.deep)
    return work.train(prompted, list(labels.items()), settings, "Fitting speaker prompts")


def estimator_kinds(recipe: Recipe) -> list[Kind]:
    inputs = recipe.confidence_inputs
    return ["softmax", "few", "paper"] if inputs == "best" else [inputs]
