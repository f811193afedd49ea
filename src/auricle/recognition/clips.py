"""From utterances to what the network hears: their features, with the silence stripped."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched, chain, islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from auricle.corpus.audio import Samples, duration, read_spans, stream_audio
from auricle.corpus.utterance import Utterance
from auricle.errors import AuricleError
from auricle.recognition.cutting import cut_at_pauses, find_pauses
from auricle.recognition.speech import (
    Mask,
    Scan,
    find_speech,
    frame_power,
    runs,
    scan,
    with_margins,
)
from auricle.whisper.features import FRAMES_PER_SECOND, FULL_WINDOW, HOP, level, log_mel

RECORDINGS_AT_ONCE = 64

_Sound = tuple[int, float, Samples, Mask, bool]


@dataclass(frozen=True)
class Clip:
    """The speech of an utterance or, if that is too long, of one piece of it."""

    index: int
    """The utterance's place among those asked for."""
    start: float
    end: float
    features: Tensor  # [frames, bands], and no frames if there is no speech
    frames: NDArray[np.intp]
    """Where each kept frame was, counted from `start`."""
    sounding: Mask
    """Which kept frames are no part of a pause or a margin."""
    is_whole: bool
    """Whether it is all of its utterance."""

    def times(self, first: int, stop: int) -> tuple[float, float]:
        """When a word was said, from the frames given to it, which may take in a pause."""
        first = min(first, len(self.frames) - 1)
        stop = min(max(stop, first + 1), len(self.frames))
        if len(stretches := runs(self.sounding[first:stop])):
            first, stop = first + stretches[np.diff(stretches).argmax()]
        frames = int(self.frames[first]), int(self.frames[stop - 1]) + 1
        start, end = (round(self.start + frame / FRAMES_PER_SECOND, 3) for frame in frames)
        return start, end


@dataclass(frozen=True)
class Failure:
    """The recording could not be read, so these utterances are lost, whatever came before."""

    indices: Sequence[int]
    message: str


def read_clips(utterances: Sequence[Utterance], bands: int) -> Iterator[Clip | Failure]:
    """Clips recording by recording, each in order of time. Memory holds a few at once."""
    by_recording: defaultdict[Path, dict[int, Utterance]] = defaultdict(dict)
    for index, utterance in enumerate(utterances):
        assert utterance.audio is not None
        by_recording[utterance.audio][index] = utterance
    readers = (_read(path, members) for path, members in by_recording.items())

    # Threads read the start of several recordings, which for short ones is all of them. Features
    # are made here afterwards, since torch has threads of its own.
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for group in batched(readers, RECORDINGS_AT_ONCE, strict=False):
            heads = list(pool.map(lambda reader: list(islice(reader, 2)), group))
            for head, reader in zip(heads, group, strict=True):
                for sound in chain(head, reader):
                    yield sound if isinstance(sound, Failure) else _clip(sound, bands)


def _read(path: Path, utterances: dict[int, Utterance]) -> Iterator[_Sound | Failure]:
    try:
        for channel in dict.fromkeys(u.channel for u in utterances.values()):
            own = {index: u for index, u in utterances.items() if u.channel == channel}
            yield from _read_channel(path, channel, own)
    except AuricleError as error:
        yield Failure(list(utterances), str(error))


def _read_channel(
    path: Path, channel: int | None, utterances: dict[int, Utterance]
) -> Iterator[_Sound]:
    spans = sorted(_spans(path, channel, utterances), key=lambda span: span[1])
    sounds = read_spans(path, [(start, end) for _, start, end in spans], channel)
    counts = Counter(index for index, _, _ in spans)
    for (index, start, _), samples in zip(spans, sounds, strict=True):
        yield from _in_pieces(index, start, samples, counts[index] == 1)


def clips_of(index: int, samples: Samples, bands: int) -> list[Clip]:
    """Of an utterance that is in memory."""
    return [_clip(sound, bands) for sound in _in_pieces(index, 0, samples, True)]


def _in_pieces(index: int, start: float, samples: Samples, is_whole: bool) -> Iterator[_Sound]:
    speech = find_speech(samples)
    if len(speech) <= FULL_WINDOW:
        yield index, start, samples, speech, is_whole
        return
    # A file's header can understate its length, as an MP3 file's does.
    for first, stop in cut_at_pauses(Scan(speech, frame_power(samples))):
        piece = samples[first * HOP : stop * HOP]
        yield index, start + first / FRAMES_PER_SECOND, piece, speech[first:stop], False


def _spans(
    path: Path, channel: int | None, utterances: dict[int, Utterance]
) -> Iterator[tuple[int, float, float | None]]:
    scanned = None
    for index, utterance in utterances.items():
        start, end = utterance.start or 0.0, utterance.end
        first = round(start * FRAMES_PER_SECOND)
        last = None if end is None else round(end * FRAMES_PER_SECOND)
        frames = (duration(path) * FRAMES_PER_SECOND if last is None else last) - first
        if frames <= FULL_WINDOW:
            yield index, start, end
            continue
        scanned = scanned or scan(stream_audio(path, channel))
        own = Scan(scanned.speech[first:last], scanned.power[first:last])
        for begin, stop in cut_at_pauses(own):
            yield index, (first + begin) / FRAMES_PER_SECOND, (first + stop) / FRAMES_PER_SECOND


def _clip(sound: _Sound, bands: int) -> Clip:
    index, start, samples, speech, is_whole = sound
    end = round(start + len(speech) / FRAMES_PER_SECOND, 3)
    if not speech.any():
        return Clip(
            index, start, end, torch.empty(0, bands), np.zeros(0, np.intp), speech[:0], is_whole
        )
    kept = np.flatnonzero(with_margins(speech))
    sounding = ~find_pauses(Scan(speech, frame_power(samples)))
    features = level(log_mel(samples, bands)[torch.from_numpy(kept)])
    return Clip(index, start, end, features, kept, sounding[kept], is_whole)
