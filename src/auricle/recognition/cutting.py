"""Cutting speech into phrases, and joining those into the pieces that Whisper decodes.

All places and lengths are in frames of 10 ms.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import binary_opening, maximum_filter1d, minimum_filter1d, uniform_filter1d

from auricle.corpus.audio import Samples
from auricle.recognition.speech import MARGIN_FRAMES, Mask, Scan, runs

SHORTEST_PAUSE = 15
"""Longer than the closure of a stop consonant."""
SHORTEST_PHRASE = 20
LONGEST_PHRASE = 250
LONGEST_SYLLABLE = 60
CLOSE_PAUSE = 40
CUTTING_PAUSE = 200
LONGEST_PIECE = 1200
LOUDNESS_STEP_DB = 14
"""Whisper skips a voice that is much quieter than another in its window, so they are cut apart."""


@dataclass(frozen=True, slots=True)
class Phrase:
    """A stretch of speech that is short enough to be one person's."""

    start: int
    stop: int
    pause: int
    """The length of the pause before it."""
    dip: float
    """How far the level falls where it starts, in dB."""
    loudness: float
    sounding: Mask
    """Which of its frames are no part of a pause."""

    @property
    def length(self) -> int:
        return int(self.sounding.sum())


def cut_at_pauses(scanned: Scan) -> list[tuple[int, int]]:
    """Spans that hold all the speech, whoever speaks."""
    phrases = find_phrases(scanned)
    pieces = join_phrases(phrases, [0] * len(phrases), len(scanned.speech))
    return [(start, stop) for start, stop, _ in pieces]


def find_pauses(scanned: Scan) -> Mask:
    """The frames of pauses, which start sooner than the detector says, and can be shorter."""
    level = _decibels(scanned.power, 5)
    room = minimum_filter1d(_decibels(scanned.power, 15), 1001)
    quiet = ~scanned.speech | (level < _around(level) - 22) | (level < room + 4)
    pauses: Mask = binary_opening(quiet, np.ones(SHORTEST_PAUSE), border_value=1)
    return pauses


def _around(level: Samples) -> Samples:
    """The level that is reached on both sides of each frame, within 0.7 s."""
    reached: Samples = np.minimum(*(maximum_filter1d(level, 71, origin=side) for side in (35, -35)))
    return reached


def find_phrases(scanned: Scan, also_cut_at: Iterable[int] = ()) -> list[Phrase]:
    """Phrases that between them hold every frame of speech."""
    if not scanned.speech.any():
        return []
    level, slow = _decibels(scanned.power, 5), _decibels(scanned.power, 15)
    depth = _around(level)
    pauses = np.zeros(len(level), dtype=np.int32)
    cuts = np.zeros(len(level), dtype=bool)
    for start, stop in runs(find_pauses(scanned)):
        pauses[start : stop + 1] = stop - start
        cuts[(start + stop) // 2] = scanned.speech[start:stop].all()
    cuts[[place for place in also_cut_at if 0 <= place < len(cuts)]] = True

    phrases = []
    for start, stop in runs(scanned.speech).tolist():
        edges = [start]
        for place in (start + np.flatnonzero(cuts[start:stop])).tolist():
            if min(place - edges[-1], stop - place) >= SHORTEST_PHRASE:
                edges.append(place)
        for stretch in pairwise([*edges, stop]):
            for first, last in _shortened(*stretch, slow):
                sounding = pauses[first:last] == 0
                if sounding.sum() < SHORTEST_PHRASE // 2:
                    sounding = np.ones(last - first, dtype=bool)
                # The detector can start a moment after the sound does.
                pause = int(pauses[max(first - 3, 0) : first + 1].max())
                loudness = float(np.quantile(level[first:last][sounding], 0.9))
                dip = float(depth[first] - slow[first])
                phrases.append(Phrase(first, last, pause, dip, loudness, sounding))
    return phrases


def _decibels(power: Samples, frames: int) -> Samples:
    level: Samples = 10 * np.log10(uniform_filter1d(power, frames).clip(min=1e-12))
    return level


def _shortened(start: int, stop: int, level: Samples) -> Iterator[tuple[int, int]]:
    least = LONGEST_PHRASE // 4
    while stop - start > LONGEST_PHRASE:
        first, last = start + least, min(start + LONGEST_PHRASE, stop - least)
        quietest = first + int(level[first:last].argmin())
        yield start, quietest
        start = quietest
    yield start, stop


def join_phrases[Who](
    phrases: Sequence[Phrase], speakers: Sequence[Who], frames: int
) -> list[tuple[int, int, Who]]:
    """The start, stop and speaker of each piece, in a recording of so many `frames`."""
    stretches: list[tuple[list[Phrase], Who]] = []
    for phrase, speaker in zip(phrases, speakers, strict=True):
        if stretches and stretches[-1][1] == speaker and _goes_on(stretches[-1][0], phrase):
            stretches[-1][0].append(phrase)
        else:
            stretches.append(([phrase], speaker))
    pieces = [
        (part[0].start, part[-1].stop, speaker)
        for stretch, speaker in stretches
        for part in _in_parts(stretch)
    ]
    limits = [0, *((a[1] + b[0]) // 2 for a, b in pairwise(pieces)), frames]
    return [
        (max(start - MARGIN_FRAMES, limits[n]), min(stop + MARGIN_FRAMES, limits[n + 1]), speaker)
        for n, (start, stop, speaker) in enumerate(pieces)
    ]


def _goes_on(earlier: Sequence[Phrase], phrase: Phrase) -> bool:
    pause = max(phrase.pause, phrase.start - earlier[-1].stop)
    step = phrase.loudness - max(other.loudness for other in earlier[-3:])
    quieter = [phrase] if step < 0 else earlier[-3:]
    # A word's last syllable can be as weak as another voice, but it is short and follows closely.
    is_syllable = sum(each.length for each in quieter) < LONGEST_SYLLABLE and pause < CLOSE_PAUSE
    return pause < CUTTING_PAUSE and (is_syllable or abs(step) < LOUDNESS_STEP_DB)


def _in_parts(phrases: Sequence[Phrase]) -> Iterator[Sequence[Phrase]]:
    """Cut at the longest pauses, until each part is short enough."""
    first = 0
    while phrases[-1].stop - phrases[first].start > LONGEST_PIECE:
        last = first + 1
        while phrases[last].stop - phrases[first].start <= LONGEST_PIECE:
            last += 1
        cut = max(range(first + 1, last + 1), key=lambda n: (phrases[n].pause, phrases[n].dip))
        yield phrases[first:cut]
        first = cut
    yield phrases[first:]
