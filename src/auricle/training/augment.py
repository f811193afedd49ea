"""Speed perturbation and SpecAugment, both on [frames, bands] features."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from auricle.whisper.features import mel_centres

DECIBELS = 40
"""In one unit of the features."""

MASK_WIDTH = 4
"""Bands or frames, on average. Wide masks hide whole sounds, and teach the decoder to invent."""


@cache
def _frequency_warp(bands: int, pitch: float) -> Tensor:
    centres = mel_centres(bands)[1:-1]
    warp = [np.interp(centres / pitch, centres, source) for source in np.eye(bands)]
    return torch.from_numpy(np.stack(warp)).float()


def frames_at(frames: int, tempo: float) -> int:
    return max(1, round(frames / tempo))


def perturb_speed(features: Tensor, tempo: float, pitch: float) -> Tensor:
    """With the two factors equal, the features of the audio played that much faster."""
    size = frames_at(len(features), tempo)
    stretched = functional.interpolate(features.T[None], size, mode="linear")[0].T
    return stretched @ _frequency_warp(features.shape[1], round(pitch, 2))


def add_babble(features: Tensor, other: Tensor, random: np.random.Generator) -> Tensor:
    """Other speech, played backwards so that it has no words, 10 to 30 dB down."""
    noise = other.flip(0).repeat(-(-len(features) // len(other)), 1)[: len(features)]
    nepers = DECIBELS * np.log(10) / 10
    quieter = noise - random.uniform(10, 30) / DECIBELS
    return torch.logaddexp(features * nepers, quieter * nepers).div_(nepers)


def colour(features: Tensor, decibels: float, random: np.random.Generator) -> Tensor:
    """As through another microphone."""
    bands, gains = features.shape[1], random.normal(0, decibels / DECIBELS, 8)
    curve = np.interp(np.linspace(0, len(gains) - 1, bands), np.arange(len(gains)), gains)
    return features + torch.from_numpy(curve).float()


def spec_augment(
    features: Tensor, band_share: float, frame_share: float, random: np.random.Generator
) -> Tensor:
    """A copy in which runs of bands and of frames are replaced by the mean spectrum."""

    def mask(size: int, share: float) -> Tensor:
        masked = np.zeros(size, dtype=bool)
        for _ in range(int(share * size / MASK_WIDTH + random.random())):
            width = min(size, round(random.uniform(0, 2 * MASK_WIDTH)))
            start = int(random.integers(size - width + 1))
            masked[start : start + width] = True
        return torch.from_numpy(masked)

    frames, bands = features.shape
    masked = mask(frames, frame_share)[:, None] | mask(bands, band_share)
    return torch.where(masked, features.mean(0), features)
