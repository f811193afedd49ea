"""From a hypothesis to the chance that each of its tokens and words is right."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from auricle.confidence.inputs import Kind, token_inputs
from auricle.confidence.network import ConfidenceNetwork
from auricle.whisper.decoding import Hypothesis
from auricle.whisper.tensors import load_tensors, save_tensors


@dataclass(frozen=True)
class Estimator:
    """With nothing fitted, it gives the softmax probabilities."""

    kind: Kind = "softmax"
    network: ConfidenceNetwork | None = None
    calibration: tuple[float, float] = (1.0, 0.0)
    """The scale and the shift of a word's log odds."""

    def tokens(self, hypothesis: Hypothesis) -> NDArray[np.float32]:
        inputs = token_inputs(hypothesis, self.kind)[:-1]
        if self.network is None:
            return inputs[:, 0]
        confidences: NDArray[np.float32] = self.network(torch.from_numpy(inputs)).sigmoid().numpy()
        return confidences

    def words(self, hypothesis: Hypothesis) -> NDArray[np.float64]:
        """The mean over each word's tokens, calibrated."""
        tokens = self.tokens(hypothesis)
        means = [tokens[word.tokens.start : word.tokens.stop].mean() for word in hypothesis.words]
        return calibrated(np.array(means, dtype=np.float64), self.calibration)

    def save(self, path: Path) -> None:
        weights = self.network.state_dict() if self.network else {}
        save_tensors(path, weights, {"kind": self.kind, "calibration": self.calibration})

    @classmethod
    def load(cls, path: Path) -> Estimator:
        weights, note = load_tensors(path)
        network = None
        if weights:
            network = ConfidenceNetwork(len(weights["standardise.running_mean"]))
            network.load_state_dict(weights)
            network.eval().requires_grad_(False)
        return cls(note["kind"], network, tuple(note["calibration"]))


def log_odds(confidences: NDArray[np.float64]) -> NDArray[np.float64]:
    inside = confidences.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(inside / (1 - inside)))


def calibrated(
    confidences: NDArray[np.float64], calibration: tuple[float, float]
) -> NDArray[np.float64]:
    scale, shift = calibration
    return np.asarray(1 / (1 + np.exp(-scale * log_odds(confidences) - shift)))
