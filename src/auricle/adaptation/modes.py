"""The ways to adapt to a new speaker, tried on the dev speakers to find the run's default."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from auricle.adaptation.curriculum import Curriculum, Round, fit_prompts
from auricle.adaptation.evaluation import Scored, score_round
from auricle.adaptation.findings import ModeResult
from auricle.progress import log
from auricle.scoring.significance import SIGNIFICANCE, mapsswe
from auricle.store.run import Adaptation


@dataclass(frozen=True)
class Modes:
    model: Path
    """The one to deliver, with its online network if it has one."""
    results: Sequence[ModeResult]
    default: Adaptation


def try_modes(curriculum: Curriculum, plain: Scored, estimator: Path, online: bool) -> Modes:
    work, recipe, dev = curriculum.work, curriculum.recipe, curriculum.material.dev
    model = plain.general
    tried: dict[Adaptation, Scored] = {}
    if recipe.speaker_prompts and dev:
        labels = work.label(model, estimator, dev, "Labelling dev speakers")
        fitted = fit_prompts(work, model, labels, recipe.test_time)
        tried["batch"] = score_round(work, dev, Round("batch", fitted), fitted)
    if online:
        model = work.without_speakers(curriculum.train_online(plain.round))
        tried["online"] = score_round(
            replace(work, online=True), dev, Round("online", model), model
        )

    results = []
    for mode, scored in tried.items() if plain.alignments else ():
        log.info("Dev error, with %s adaptation: %.1f%%", mode, scored.result.error_rate)
        p_value = mapsswe(plain.alignments, scored.alignments).p_value
        results.append(ModeResult(mode=mode, error_rate=scored.result.error_rate, p_value=p_value))
    # Batch adaptation takes several times as long, so its gain must be beyond doubt.
    helpful = [
        each
        for each in results
        if each.error_rate < plain.result.error_rate
        and (each.mode == "online" or each.p_value < SIGNIFICANCE)
    ]
    default = min(helpful, key=lambda each: each.error_rate).mode if helpful else "none"
    return Modes(model, results, default)
