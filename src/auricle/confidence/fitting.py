"""Fitting, choosing and calibrating an estimator, on speech that its model did not train on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from auricle.confidence.estimator import Estimator, calibrated, log_odds
from auricle.confidence.inputs import Kind, token_inputs
from auricle.confidence.network import fit_network
from auricle.scoring.align import correct_words
from auricle.scoring.calibration import Quality
from auricle.whisper.decoding import Hypothesis

FOLDS = 4


@dataclass(frozen=True)
class Marked:
    """A hypothesis, with whether each word is right. Bare punctuation is neither."""

    hypothesis: Hypothesis
    speaker: str
    correct: Sequence[bool | None]

    @classmethod
    def against(cls, reference: str, hypothesis: Hypothesis, speaker: str, language: str) -> Marked:
        words = [word.text.strip() for word in hypothesis.words]
        return cls(hypothesis, speaker, correct_words(reference, words, language))


def fit_estimator(
    marked: Sequence[Marked], kinds: Sequence[Kind], seed: int, extra: Sequence[Marked] = ()
) -> tuple[Estimator, dict[Kind, Quality]]:
    """The kind that does best on held-out speakers, fitted to all of them, and how each kind did.

    Each word is judged for that by a network that had not heard its speaker. The `extra`
    hypotheses are learnt from, but not judged or calibrated on.
    """
    verdicts = [verdict for each in marked for verdict in each.correct]
    judged = np.array([verdict is not None for verdict in verdicts], dtype=bool)
    correct = np.array(verdicts, dtype=bool)[judged]
    if correct.all() or not correct.any():
        return Estimator(), {}

    qualities, calibrations = {}, {}
    for kind in kinds:
        raw = _cross_validated(marked, extra, kind, seed)[judged]
        calibrations[kind] = calibrate(raw, correct)
        qualities[kind] = Quality.of(calibrated(raw, calibrations[kind]), correct)
    best = max(kinds, key=lambda kind: qualities[kind].auc or 0)
    return replace(_fit([*marked, *extra], best, seed), calibration=calibrations[best]), qualities


def folds(speakers: Sequence[str], count: int) -> list[int]:
    """Each utterance's fold. A speaker stays in one, unless there is only one speaker."""
    places = {speaker: place for place, speaker in enumerate(dict.fromkeys(speakers))}
    return [
        (places[name] if len(places) > 1 else index) % count for index, name in enumerate(speakers)
    ]


def _cross_validated(
    marked: Sequence[Marked], extra: Sequence[Marked], kind: Kind, seed: int
) -> NDArray[np.float64]:
    fold_of = folds([each.speaker for each in marked], FOLDS)
    estimators = {}
    for fold in set(fold_of):
        seen = [each for each, own in zip(marked, fold_of, strict=True) if own != fold]
        unseen = {each.speaker for each, own in zip(marked, fold_of, strict=True) if own == fold}
        seen += [each for each in extra if each.speaker not in unseen]
        estimators[fold] = _fit(seen, kind, seed)
    return np.concatenate(
        [
            estimators[fold].words(each.hypothesis)
            for each, fold in zip(marked, fold_of, strict=True)
        ]
    )


def _fit(marked: Sequence[Marked], kind: Kind, seed: int) -> Estimator:
    inputs, targets = [], []
    for each in marked if kind != "softmax" else ():
        rows = token_inputs(each.hypothesis, kind)
        for word, verdict in zip(each.hypothesis.words, each.correct, strict=True):
            if verdict is not None:
                inputs.append(rows[word.tokens.start : word.tokens.stop])
                targets += [float(verdict)] * len(word.tokens)
    if not inputs:
        return Estimator()
    return Estimator(
        kind, fit_network(torch.from_numpy(np.vstack(inputs)), torch.tensor(targets), seed)
    )


def calibrate(confidences: NDArray[np.float64], correct: NDArray[np.bool_]) -> tuple[float, float]:
    """Platt scaling, drawn a little toward no change so that a few words cannot make it extreme."""
    odds, targets = torch.from_numpy(log_odds(confidences)), torch.from_numpy(correct).double()
    line = torch.zeros(2, dtype=torch.float64, requires_grad=True)  # the log scale, and the shift
    search = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        search.zero_grad()
        misfit = torch.nn.functional.binary_cross_entropy_with_logits(
            line[0].exp() * odds + line[1], targets, reduction="sum"
        )
        total = misfit + line.square().sum()
        torch.autograd.backward(total)
        return total

    search.step(loss)  # type: ignore[no-untyped-call]
    log_scale, shift = line.tolist()
    return math.exp(log_scale), shift
