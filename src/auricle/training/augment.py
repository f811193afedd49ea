"""Speed perturbation and SpecAugment, both on [frames, bands] features."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from auricle.whisper.features import mel_centres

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


def spec_augment(
    features: Tensor, band_share: float, frame_share: float, random: np.random.Generator
) -> Tensor:
    """A copy in which runs of bands and of frames are replaced by the mean spectrum."""
    frames, bands = features.shape
    return with_mask(features, draw_mask(frames, bands, band_share, frame_share, random))


def with_mask(features: Tensor, masked: Tensor) -> Tensor:
    return torch.where(masked, features.mean(0), features)


def draw_mask(
    frames: int, bands: int, band_share: float, frame_share: float, random: np.random.Generator
) -> Tensor:
    def mask(size: int, share: float) -> Tensor:
        masked = np.zeros(size, dtype=bool)
        for _ in range(int(share * size / MASK_WIDTH + random.random())):
            width = min(size, round(random.uniform(0, 2 * MASK_WIDTH)))
            start = int(random.integers(size - width + 1))
            masked[start : start + width] = True
        return torch.from_numpy(masked)

    return mask(frames, frame_share)[:, None] | mask(bands, band_share)
