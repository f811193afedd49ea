"""Hypotheses on disk, many to a file."""

from collections.abc import Sequence
from pathlib import Path

import torch

from auricle.whisper.decoding import Hypothesis
from auricle.whisper.tensors import load_tensors, save_tensors
from auricle.whisper.tokens import Vocabulary

_TENSORS = ("tokens", "log_probabilities", "rivals", "dissent", "hidden", "start_frames", "focus")


def save_hypotheses(path: Path, hypotheses: Sequence[Hypothesis]) -> None:
    joined = {name: torch.cat([getattr(each, name) for each in hypotheses]) for name in _TENSORS}
    note = [(len(each.tokens), each.looped) for each in hypotheses]
    save_tensors(path, joined, note, checked=True)


def load_hypotheses(path: Path, vocabulary: Vocabulary) -> list[Hypothesis]:
    joined, note = load_tensors(path)
    parts = {
        name: torch.split(tensor, [count for count, _ in note]) for name, tensor in joined.items()
    }
    return [
        Hypothesis(
            vocabulary.words(parts["tokens"][index][:-1].tolist()),
            looped,
            **{name: parts[name][index] for name in _TENSORS},
        )
        for index, (_, looped) in enumerate(note)
    ]
