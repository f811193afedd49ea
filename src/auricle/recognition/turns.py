"""Who spoke when, in the parts of recordings that no timed utterance describes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from auricle.corpus.audio import stream_audio
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.utterance import Utterance
from auricle.errors import AuricleError
from auricle.recognition.channels import scan_channels
from auricle.recognition.cutting import Phrase, find_phrases, join_phrases
from auricle.recognition.diarisation import diarise
from auricle.recognition.speech import Mask, Scan, scan
from auricle.whisper.features import FRAMES_PER_SECOND

SCANNED_AT_ONCE = 16


class Turn(NamedTuple):
    """A piece of one speaker's speech that is short enough to decode."""

    start: float
    end: float
    speaker: str
    """`S1`, `S2` and so on, a name from RTTM, or the name of a speaker of the timed utterances."""
    channel: int | None


def find_turns(
    recordings: Mapping[Path, Sequence[Utterance]], hint: SpeakerHint
) -> Iterator[tuple[Path, list[Turn] | AuricleError]]:
    """Each recording's turns in order of time, or the reason that it has none."""

    def listen(path: Path) -> list[Scan]:
        if hint.turns is not None and path not in hint.turns:
            raise AuricleError(
                f"{path}: the RTTM file names no recording that can only be this one"
            )
        return scan_channels(path) if hint.by_channel else [scan(stream_audio(path))]

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for paths in batched(recordings, SCANNED_AT_ONCE, strict=False):
            group = {path: pool.submit(listen, path) for path in paths}
            wait(group.values())  # The voice network has threads of its own.
            for path, scans in group.items():
                try:
                    yield path, sorted(_turns(path, scans.result(), recordings[path], hint))
                except AuricleError as error:
                    yield path, error


def _turns(
    path: Path, scans: Sequence[Scan], rows: Sequence[Utterance], hint: SpeakerHint
) -> Iterator[Turn]:
    frames = len(scans[0].speech)
    timed = [row for row in rows if not row.is_uncut]
    wanted = _covered([row for row in rows if row.is_uncut], frames) & ~_covered(timed, frames)
    given = hint.turns[path] if hint.turns else []
    edges = [edge for row in (*rows, *given) for edge in _frames(row, frames)]
    for number, scanned in enumerate(scans):
        # The timed utterances are heard too, so that their speakers are known again.
        phrases = find_phrases(scanned, edges)
        if given:
            speakers = _nearest_speakers(phrases, given, frames)
        else:
            voices = (
                [number] * len(phrases) if hint.by_channel else diarise(path, phrases, hint.count)
            )
            speakers = _named(voices, phrases, timed, frames)
        heard = [
            name if wanted[phrase.start : phrase.stop].mean() > 0.5 else None
            for phrase, name in zip(phrases, speakers, strict=True)
        ]
        channel = number if hint.by_channel else None
        for start, stop, speaker in join_phrases(phrases, heard, frames):
            if speaker is not None:
                yield Turn(start / FRAMES_PER_SECOND, stop / FRAMES_PER_SECOND, speaker, channel)


def _frames(row: Utterance, frames: int) -> tuple[int, int]:
    start, end = (row.start or 0) * FRAMES_PER_SECOND, (row.end or 0) * FRAMES_PER_SECOND
    return round(start), frames if row.end is None else round(end)


def _covered(rows: Sequence[Utterance], frames: int) -> Mask:
    covered = np.zeros(frames, dtype=bool)
    for start, stop in {_frames(row, frames) for row in rows}:
        covered[start:stop] = True
    return covered


def _overlaps(
    phrases: Sequence[Phrase], rows: Sequence[Utterance], frames: int
) -> dict[str, list[float]]:
    """For each speaker of the rows, the share of each phrase that lies in their rows."""
    by_speaker = defaultdict(list)
    for row in rows:
        if row.speaker is not None:
            by_speaker[row.speaker].append(row)
    shares = {}
    for speaker, own in by_speaker.items():
        covered = _covered(own, frames)
        shares[speaker] = [float(covered[p.start : p.stop].mean()) for p in phrases]
    return shares


def _nearest_speakers(
    phrases: Sequence[Phrase], turns: Sequence[Utterance], frames: int
) -> list[str]:
    """Whose turn each phrase lies in. Speech that the turns missed goes to the nearest."""
    shares = _overlaps(phrases, turns, frames)
    starts, stops = np.array([_frames(turn, frames) for turn in turns]).T
    speakers = []
    for number, phrase in enumerate(phrases):
        most, name = max(((own[number], name) for name, own in shares.items()), default=(0, ""))
        if not most:
            nearest = int(np.maximum(starts - phrase.stop, phrase.start - stops).argmin())
            name = turns[nearest].speaker or "S1"
        speakers.append(name)
    return speakers


def _named(
    voices: Sequence[int], phrases: Sequence[Phrase], timed: Sequence[Utterance], frames: int
) -> list[str]:
    """A voice takes the name that the timed utterances clearly give it, or else a number."""
    heard: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for speaker, shares in _overlaps(phrases, timed, frames).items():
        for voice, phrase, share in zip(voices, phrases, shares, strict=True):
            heard[voice][speaker] += round(share * phrase.length)
    names = {}
    for voice, counts in heard.items():
        [(speaker, most)] = counts.most_common(1)
        if most >= max(FRAMES_PER_SECOND, 0.7 * counts.total()):
            names[voice] = speaker
    return [names.get(voice, f"S{voice + 1}") for voice in voices]
