"""Whisper's log-mel features."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from auricle.corpus.audio import SAMPLE_RATE

FFT_SIZE = 400
HOP = 160
FRAMES_PER_SECOND = SAMPLE_RATE // HOP
FULL_WINDOW = 30 * FRAMES_PER_SECOND
FRAMES_PER_POSITION = 2
POSITIONS = FULL_WINDOW // FRAMES_PER_POSITION

DYNAMIC_RANGE = 2.0
"""Whisper floors its features 80 dB under their peak, which is 2 in their scale."""

ORDINARY_PEAK = 1.3


@cache
def mel_centres(bands: int) -> NDArray[np.float64]:
    """Frequencies in Hz of the bands, with 0 before and 8,000 after, on Slaney's mel scale."""
    # The scale is linear up to 1 kHz, which is 15 mels, and then takes 27 mels to a factor of 6.4.
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, bands + 2)
    return np.asarray(np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step)))


@cache
def _mel_filters(bands: int) -> Tensor:
    centres = mel_centres(bands)[:, None]
    below, centre, above = centres[:-2], centres[1:-1], centres[2:]
    bins = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)
    triangles = np.minimum((bins - below) / (centre - below), (above - bins) / (above - centre))
    return torch.from_numpy(triangles.clip(min=0) * 2 / (above - below)).float()


def log_mel(samples: NDArray[np.float32], bands: int) -> Tensor:
    """Features of 16 kHz audio, [frames, bands], at 100 frames a second and without padding."""
    audio = torch.nn.functional.pad(torch.from_numpy(samples), (0, FFT_SIZE))
    window = torch.hann_window(FFT_SIZE)
    spectrum = torch.stft(audio, FFT_SIZE, HOP, window=window, return_complex=True).T
    spectrum = spectrum[: max(1, len(samples) // HOP)]
    power = spectrum.real.square() + spectrum.imag.square()
    features = (power @ _mel_filters(bands).T).clamp_(min=1e-10).log10_() / 4 + 1
    return features.clamp_(min=features.max() - DYNAMIC_RANGE)


def level(features: Tensor) -> Tensor:
    """The features at an ordinary loudness, so that a recording's gain changes nothing."""
    return features + (ORDINARY_PEAK - features.max())


def pad(features: Sequence[Tensor], frames: int) -> Tensor:
    """Stack utterances to [batch, frames + 1, bands], each followed by what silence would give.

    The convolutions look one frame ahead. Only past the full window do they find zeros there.
    """
    batch = torch.empty(len(features), frames + 1, features[0].shape[1])
    for row, utterance in zip(batch, features, strict=True):
        row[: len(utterance)] = utterance[: frames + 1]
        row[len(utterance) :] = utterance.max() - DYNAMIC_RANGE
    batch[:, FULL_WINDOW:] = 0
    return batch
