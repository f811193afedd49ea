"""Finding the speech in a recording."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from auricle.corpus.audio import SAMPLE_RATE, Samples
from auricle.whisper.features import HOP

Mask = NDArray[np.bool_]

DETECTOR_HOP, DETECTOR_CONTEXT = 512, 64
THRESHOLD = 0.2
"""Well under the detector's usual 0.5: a weak voice lost is worse than a noise decoded."""
LIKELY, SURE = 0.5, 0.9
PITCHED = 0.6
"""The autocorrelation of a vowel is above this, and that of a rustle is below."""

SHORTEST_SPEECH_FRAMES = 10
MARGIN_FRAMES = 20
WAVERING_FRAMES = 25
SCANNED_AT_ONCE = 6000
CONTEXT_FRAMES = 200

_loading = threading.Lock()


def _detector() -> Any:
    with _loading:
        return _load_detector()


@cache
def _load_detector() -> Any:
    # ONNX Runtime reports to its makers unless told not to, and Silero sets torch to one thread.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    threads = torch.get_num_threads()
    import onnxruntime
    from silero_vad import load_silero_vad

    torch.set_num_threads(threads)
    onnxruntime.disable_telemetry_events()
    return load_silero_vad(sequence=True)


def _probabilities(samples: Samples) -> Samples:
    """That each 10 ms frame is speech."""
    if not len(samples):
        return samples
    return by_frame(_detector().audio_forward(samples), len(samples))


def by_frame(probabilities: Samples, samples: int) -> Samples:
    """From a value for each of the detector's hops to one for each 10 ms."""
    return probabilities[np.arange(samples // HOP) * HOP // DETECTOR_HOP]


class LiveDetector:
    """The detector on audio that is still coming, whose loudness is evened by the past alone."""

    def __init__(self) -> None:
        self._session = _detector().session
        self._state = [np.zeros((1, 1, 128), np.float32)] * 2
        self._context = np.zeros(DETECTOR_CONTEXT, np.float32)
        hops_a_second = SAMPLE_RATE // DETECTOR_HOP
        self._recent: deque[float] = deque(maxlen=hops_a_second)
        self._peaks: deque[float] = deque(maxlen=20 * hops_a_second)

    def hear(self, hops: Samples) -> Samples:
        """That each of the next [hops, DETECTOR_HOP] is speech."""
        rows = []
        for hop in hops:
            self._recent.append(float(np.abs(hop).max()))
            self._peaks.append(max(self._recent))
            gain = 0.9 / max(self._peaks[-1], _least_peak(min(self._peaks)))
            rows.append(np.concatenate([self._context, hop]) * np.float32(gain))
            self._context = hop[-DETECTOR_CONTEXT:]
        inputs = {"input": np.stack(rows), "h": self._state[0], "c": self._state[1]}
        found, *self._state = self._session.run(["speech_probs", "hn", "cn"], inputs)
        return np.asarray(found).ravel()


def find_speech(samples: Samples) -> Mask:
    """For each 10 ms frame of one utterance, whether it may be speech."""
    count = len(samples) // HOP
    peak = float(np.abs(samples).max(initial=0))
    if count == 0 or peak == 0:
        return np.zeros(count, dtype=bool)
    voiced = _probabilities(samples * np.float32(0.9 / peak)) > THRESHOLD
    if voiced.sum() < SHORTEST_SPEECH_FRAMES:
        return np.zeros(count, dtype=bool)
    # The detector has not heard every kind of voice, so what is about as loud as speech stays.
    power = frame_power(samples)
    loud: Mask = np.convolve(power, np.ones(9) / 9)[4:-4] > np.median(power[voiced]) / 4
    return voiced | loud


def frame_power(samples: Samples) -> Samples:
    power: Samples = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).var(axis=1)
    return power


def with_margins(speech: Mask) -> Mask:
    """The frames that silence stripping keeps."""
    nearby = np.convolve(speech, np.ones(2 * MARGIN_FRAMES + 1))
    return nearby[MARGIN_FRAMES:-MARGIN_FRAMES] > 0


def runs(mask: Mask) -> NDArray[np.intp]:
    """The start and stop of each run of true values, [runs, 2]."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


@dataclass(frozen=True)
class Scan:
    """Each 10 ms frame of a whole recording."""

    speech: Mask
    power: Samples

    def within(self, wanted: Mask) -> Scan:
        return Scan(self.speech & wanted, self.power)


def scan(blocks: Iterable[Samples]) -> Scan:
    """Find the speech in a recording of any length.

    Nobody has said that there is speech here, so a stretch counts only if the detector is sure
    of some of it, or finds it likely where there is a voice's pitch.
    """
    possible, certain, powers = [], [], []
    for samples, own in _with_context(blocks):
        probabilities = _probabilities(_evened(samples))
        possible.append(probabilities[own] > THRESHOLD)
        certain.append(surely_speech(samples, probabilities)[own])
        powers.append(frame_power(samples)[own])
    speech, sure = np.concatenate(possible), np.concatenate(certain)
    # The detector wavers at a word's start, so what lies close to sure speech goes with it.
    for start, stop in runs(maximum_filter1d(speech, WAVERING_FRAMES)):
        if not counts_as_speech(speech[start:stop], sure[start:stop]):
            speech[start:stop] = False
    return Scan(speech, np.concatenate(powers))


def surely_speech(samples: Samples, probabilities: Samples) -> Mask:
    sure = probabilities > SURE
    doubtful = np.flatnonzero((probabilities > LIKELY) & ~sure)
    sure[doubtful] = _periodicity(samples, doubtful) > PITCHED
    return sure


def counts_as_speech(possible: Mask, sure: Mask) -> bool:
    return bool(possible.sum() >= SHORTEST_SPEECH_FRAMES and sure.sum() >= 3)


def _periodicity(samples: Samples, frames: NDArray[np.intp]) -> NDArray[np.floating]:
    """The best autocorrelation around each frame, at a pitch from 60 to 400 Hz."""
    places = frames[:, None] * HOP + np.arange(-2 * HOP, 2 * HOP)
    window = np.hanning(4 * HOP)
    spectra = np.abs(np.fft.rfft(samples.take(places, mode="clip") * window, 1024)) ** 2
    spectra[:, :10] = 0  # Rumble under 150 Hz is slow, and so like itself at any lag.
    lags = slice(SAMPLE_RATE // 400, SAMPLE_RATE // 60)
    found, most = np.fft.irfft(spectra), np.fft.irfft(np.abs(np.fft.rfft(window, 1024)) ** 2)
    shares = found[:, lags] / (found[:, :1] + 1e-20) / (most[lags] / most[0])
    return np.asarray(shares.max(axis=1))


def _with_context(blocks: Iterable[Samples]) -> Iterator[tuple[Samples, slice]]:
    """Overlapping stretches of the audio, each with the frames for which it answers."""
    held, done = np.zeros(0, dtype=np.float32), 0
    for block in blocks:
        held = np.concatenate([held, block])
        if len(held) >= SCANNED_AT_ONCE * HOP:
            stop = len(held) // HOP - CONTEXT_FRAMES
            yield held, slice(done, stop)
            held, done = held[(stop - CONTEXT_FRAMES) * HOP :], CONTEXT_FRAMES
    yield held, slice(done, None)


def _evened(samples: Samples) -> Samples:
    """Each second at full scale, since the detector misses a voice 25 dB under another."""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    if not frames.size:
        return frames.ravel()
    peaks = uniform_filter1d(maximum_filter1d(np.abs(frames).max(axis=1), 101), 101)
    peaks = peaks.clip(min=_least_peak(np.quantile(peaks, 0.05)))
    evened: Samples = (frames * (0.9 / peaks[:, None])).astype(np.float32).ravel()
    return evened


def _least_peak(room: float) -> float:
    """The room's noise stays 12 dB down, or the detector hears voices in it."""
    return max(4 * room, 1e-5)
