"""Telling the speakers of a recording apart by their voices."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from auricle.corpus.audio import Samples, read_spans
from auricle.recognition.cutting import LOUDNESS_STEP_DB, Phrase
from auricle.speakers.clustering import LEAST_SECONDS, cluster
from auricle.speakers.voices import BANDS, embed
from auricle.whisper.features import FRAMES_PER_SECOND, log_mel

HEARD_FRAMES = 200
EMBEDDED_AT_ONCE = 32


def diarise(path: Path, phrases: Sequence[Phrase], count: int | None) -> list[int]:
    """Each phrase's speaker, numbered as they first speak. Without a `count`, it is found."""
    seconds = np.array([phrase.length for phrase in phrases]) / FRAMES_PER_SECOND
    if count == 1 or len(phrases) < 2 or (count is None and seconds.sum() < 2 * LEAST_SECONDS):
        return [0] * len(phrases)
    return cluster(embed_phrases(path, phrases), seconds, change_costs(phrases), count)


def embed_phrases(path: Path, phrases: Sequence[Phrase]) -> NDArray[np.float32]:
    spans = [(p.start / FRAMES_PER_SECOND, p.stop / FRAMES_PER_SECOND) for p in phrases]
    features = map(_heard, phrases, read_spans(path, spans), strict=True)
    batches = batched(features, EMBEDDED_AT_ONCE, strict=False)
    return np.concatenate([embed(torch.stack(batch)).numpy().copy() for batch in batches])


def _heard(phrase: Phrase, samples: Samples) -> Tensor:
    """Its sounding frames, repeated to one length so that all phrases batch together."""
    frames = np.resize(np.flatnonzero(phrase.sounding), HEARD_FRAMES)
    return log_mel(samples, BANDS)[torch.from_numpy(frames)]


def change_costs(phrases: Sequence[Phrase]) -> NDArray[np.float64]:
    """How unlikely a change of speaker is before each phrase: most of all without a pause."""
    pauses = np.array([phrase.pause for phrase in phrases])
    steps = np.abs(np.diff([phrase.loudness for phrase in phrases], prepend=0))
    costs = np.interp(pauses, [0, 15, 40, 150], [4, 3, 1.5, 0.5])
    return np.asarray(np.where(steps > LOUDNESS_STEP_DB, costs / 2, costs))
