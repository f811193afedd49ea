"""Utterances that come as samples in memory, such as from a microphone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auricle.corpus.audio import Samples
from auricle.corpus.utterance import Utterance
from auricle.errors import AuricleError
from auricle.recognition.clips import Clip, clips_of
from auricle.recognition.language import detect_languages
from auricle.recognition.rows import to_rows
from auricle.recognition.sentences import Heard
from auricle.recognition.transcription import Transcription

type Live = tuple[str | None, NDArray[np.floating]]
"""A speaker's name, and one utterance's mono samples at 16 kHz."""


def is_live(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], np.ndarray)


def as_live(item: Any) -> list[Live] | None:
    """The pairs that an item of a stream is, or holds. None if it is of another kind."""
    pairs = list(item) if isinstance(item, list | tuple) and not is_live(item) else [item]
    if pairs and not any(is_live(each) or isinstance(each, np.ndarray) for each in pairs):
        return None
    if not all(is_live(each) and isinstance(each[0], str | None) for each in pairs):
        raise AuricleError(
            'Give samples with their speaker, as ("name", samples), and on their own.'
        )
    return pairs


@dataclass
class Listener:
    work: Transcription
    count: int = 0

    def transcribe(self, utterances: Sequence[Live]) -> list[Utterance]:
        """A row for each, in one batch. Times are seconds into its own samples."""
        rows = []
        for speaker, samples in utterances:
            if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
                raise AuricleError("Samples must be one channel of finite floats, at 16 kHz.")
            self.count += 1
            rows.append(Utterance(f"live-{self.count}", speaker=speaker or None))
        heard = self.hear(rows, [np.array(samples, np.float32) for _, samples in utterances])
        adapting = self.work.adapting
        rows = [replace(row, trained_on_speaker=adapting.was_corrected(row)) for row in rows]
        adapting.remember()
        return to_rows(rows, list(zip(rows, heard, strict=True)))

    def hear(self, rows: Sequence[Utterance], sounds: Sequence[Samples]) -> list[list[Heard]]:
        """What each row's samples hold. Times count on from the row's start."""
        heard: list[list[Heard]] = [[] for _ in rows]
        if clips := self._clips(sounds, [row.start or 0 for row in rows]):
            for clip, each in self.work.hear(rows, clips):
                heard[clip.index].append(each)
        return heard

    def language_of(self, sounds: Sequence[Samples]) -> str | None:
        """Of one speaker, with no regard to any other. None if there is no speech."""
        features = [clip.features for clip in self._clips(sounds, [0] * len(sounds))]
        if not features:
            return None
        return detect_languages(self.work.adapting.model, features, [""] * len(features))[""]

    def _clips(self, sounds: Sequence[Samples], starts: Sequence[float]) -> list[Clip]:
        bands = self.work.adapting.model.network.shape.bands
        return [
            replace(clip, start=round(start + clip.start, 3), end=round(start + clip.end, 3))
            for index, (samples, start) in enumerate(zip(sounds, starts, strict=True))
            for clip in clips_of(index, samples, bands)
            if len(clip.features)
        ]
