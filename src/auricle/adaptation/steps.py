"""A run's steps in their order. A dry run goes through the same ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from auricle.adaptation.curriculum import MOST_HELD_OUT, Curriculum, estimator_kinds
from auricle.adaptation.evaluation import Scored, choose_round, quality_by_rank, score_rounds
from auricle.adaptation.findings import RankResult
from auricle.adaptation.modes import Modes, try_modes
from auricle.adaptation.work import HeldOut


@dataclass(frozen=True)
class Steps:
    scored: Sequence[Scored]
    """The starting model comes first."""
    chosen: Scored
    estimator: Path
    modes: Modes
    ranks_of: str
    ranks: list[RankResult]


def take_steps(curriculum: Curriculum, from_stock: bool, online: bool) -> Steps:
    scored = score_rounds(curriculum, "stock" if from_stock else "earlier run")
    chosen = choose_round(scored, curriculum.recipe, from_stock)
    estimator = _calibrate_for(chosen.general, curriculum, scored)
    modes = try_modes(curriculum, chosen, estimator, online)
    return Steps(scored, chosen, estimator, modes, *_ranks(curriculum, scored))


def _calibrate_for(model: Path, curriculum: Curriculum, scored: Sequence[Scored]) -> Path:
    """The estimator that is delivered with this model."""
    dev, beam = curriculum.material.dev[:MOST_HELD_OUT], curriculum.recipe.beam
    # Other models' mistakes add examples, and greedy search's let users choose it.
    others = dict.fromkeys(each.general for each in scored[1:] if each.general != model)
    extra = [*curriculum.cross_fitted, *(HeldOut(other, dev, beam) for other in list(others)[-2:])]
    extra += [HeldOut(model, dev, 1)] if beam > 1 else []
    kinds = estimator_kinds(curriculum.recipe)
    return curriculum.work.fit_estimator([HeldOut(model, dev, beam)], extra, kinds)


def _ranks(curriculum: Curriculum, scored: Sequence[Scored]) -> tuple[str, list[RankResult]]:
    work = curriculum.work
    if any(item.reference for item in curriculum.places):
        last = scored[-1].round.pool
        return "unlabelled", quality_by_rank(
            curriculum.places, curriculum.first_labels, last, work.language
        )
    first = scored[1 if curriculum.material.labelled else 0].general
    labels = work.label(first, curriculum.ranker, curriculum.material.dev, "Labelling dev speakers")
    return "dev", quality_by_rank(curriculum.rank(labels), labels, {}, work.language)
