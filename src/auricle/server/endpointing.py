"""Cutting audio into utterances as it comes."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from auricle.corpus.audio import SAMPLE_RATE, Samples
from auricle.recognition.cutting import LONGEST_PIECE
from auricle.recognition.speech import (
    DETECTOR_HOP,
    THRESHOLD,
    LiveDetector,
    by_frame,
    counts_as_speech,
    surely_speech,
)
from auricle.whisper.features import HOP

LEAD_HOPS = 10
"""What is kept before the detector stirs, since it is late for a soft start."""
LONGEST_HOPS = LONGEST_PIECE * HOP // DETECTOR_HOP


class Piece(NamedTuple):
    """Speech that is short enough to decode."""

    start: float
    samples: Samples

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


class Endpointer:
    """Its cuts depend on the audio alone, and not on the sizes in which that is fed."""

    def __init__(self, pause_seconds: float) -> None:
        self._pause = round(pause_seconds * SAMPLE_RATE / DETECTOR_HOP)
        self._detector = LiveDetector()
        self._rest: Samples = np.zeros(0, np.float32)
        self._held: list[tuple[Samples, float]] = []
        """Each hop that may be part of the next utterance, and its probability of being speech."""
        self._passed = 0
        self._quiet: int | None = None
        """Hops since the last speech, or None between utterances."""

    def feed(self, samples: Samples) -> list[Piece]:
        """The utterances that these samples end."""
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) // DETECTOR_HOP * DETECTOR_HOP
        hops, self._rest = samples[:whole].reshape(-1, DETECTOR_HOP), samples[whole:]
        pieces = []
        for hop, probability in zip(hops, self._detector.hear(hops) if whole else (), strict=True):
            self._held.append((hop, probability))
            if probability > THRESHOLD:
                self._quiet = 0
            elif self._quiet is not None:
                self._quiet += 1
            elif len(self._held) > LEAD_HOPS:
                del self._held[0]
                self._passed += 1
            if self._quiet == self._pause:
                pieces += self.finish()
            elif len(self._held) >= LONGEST_HOPS:
                pieces += self._take(self._quietest())
        return pieces

    def finish(self) -> list[Piece]:
        """The utterance that is under way, if there is one."""
        quiet, self._quiet = self._quiet, None
        return [] if quiet is None else self._take(len(self._held) - max(quiet - LEAD_HOPS, 0))

    def _quietest(self) -> int:
        first = LONGEST_HOPS * 2 // 3
        powers = [hop.var() for hop, _ in self._held[first:]]
        return first + int(uniform_filter1d(powers, 5).argmin())

    def _take(self, count: int) -> list[Piece]:
        taken, self._held = self._held[:count], self._held[count:]
        start, self._passed = self._passed * DETECTOR_HOP / SAMPLE_RATE, self._passed + len(taken)
        if not any(probability > THRESHOLD for _, probability in taken):
            return []
        samples = np.concatenate([hop for hop, _ in taken])
        by_hop = np.array([probability for _, probability in taken], np.float32)
        chances = by_frame(by_hop, len(samples))
        is_speech = counts_as_speech(chances > THRESHOLD, surely_speech(samples, chances))
        return [Piece(start, samples)] if is_speech else []
