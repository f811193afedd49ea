"""Transcribing a corpus, some recordings at a time, so that memory stays flat."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from auricle.cluster.team import spread_with_next
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.utterance import Problem, Utterance
from auricle.progress import Advance, task
from auricle.recognition.adapting import Adapting
from auricle.recognition.clips import Clip
from auricle.recognition.language import detect_languages
from auricle.recognition.online import Past
from auricle.recognition.reading import Reader, Reading, Recordings
from auricle.recognition.rows import hear, to_rows
from auricle.recognition.sentences import Heard
from auricle.store.stages import digest
from auricle.whisper.device import leaves_cores_free

SECONDS_AT_ONCE = 30 * 60
"""As much speech as batches well. Twice as much is taken if that keeps a speaker together."""

Transcripts = dict[Path, list[Utterance]]


class Carryover(NamedTuple):
    """What a group of recordings hands on to later ones, of each of its speakers."""

    languages: dict[str, str]
    pasts: dict[str, Past]
    staged: list[str]
    """Changed profiles, which take effect when they are committed."""


class Finished(NamedTuple):
    transcripts: Transcripts
    carryover: Carryover


@dataclass
class Transcription:
    adapting: Adapting
    language: str | None
    hint: SpeakerHint
    problems: list[Problem] = field(default_factory=list)
    detected: dict[str, str] = field(default_factory=dict)
    """Each speaker's language, if it had to be found out."""

    def run(
        self, recordings: Recordings, lengths: Mapping[Path, float], skipped: Collection[Path]
    ) -> Iterator[Finished]:
        """The transcripts of whole recordings, as they are finished."""
        seconds = {path: _seconds(rows, lengths[path]) for path, rows in recordings.items()}
        # The skipped ones count in the grouping, so that the others' groups stay as they were.
        groups = [
            group
            for paths in _groups(recordings, seconds, self.adapting.mode != "online")
            if (group := {path: recordings[path] for path in paths if path not in skipped})
        ]
        problems: dict[int, list[Problem]] = {}
        total = sum(seconds[path] for group in groups for path in group)
        with task("Transcribing", total) as advance:
            work = partial(self._transcribe, seconds, self._reader())
            results = spread_with_next(work, groups, advance, self._remembered)
            for number, (finished, failed) in results:
                problems[number] = failed
                self.detected |= finished.carryover.languages
                yield finished
        self.problems = [problem for number in sorted(problems) for problem in problems[number]]

    def recall(self, carryover: Carryover) -> None:
        """Of a group that an interrupted command finished."""
        self.detected |= carryover.languages
        self.adapting.recalled |= carryover.pasts

    def _reader(self) -> Reader:
        network = self.adapting.model.network
        seconds = 2 * SECONDS_AT_ONCE if self.adapting.mode == "batch" else SECONDS_AT_ONCE / 2
        return Reader(self.hint, network.shape.bands, seconds, leaves_cores_free(network.device))

    def _remembered(self, group: Recordings) -> set[str]:
        """The speakers of whom a history, a profile or a language goes on to later groups."""
        rows = [row for own in group.values() for row in own]
        known = self.adapting.model.vocabulary.codes
        detects = not self.language and any(row.language not in known for row in rows)
        remembers = detects or self.adapting.keeper or self.adapting.mode == "online"
        return {row.person for row in rows} if remembers else set()

    def _transcribe(
        self,
        seconds: Mapping[Path, float],
        reader: Reader,
        groups: tuple[Recordings, Recordings | None],
        advance: Advance,
    ) -> tuple[Finished, list[Problem]]:
        """The first group, with its problems, since another process may be doing it."""
        group, reading = groups[0], reader.read(*groups)
        heard = self._decode(reading, advance, sum(seconds[path] for path in group))
        rows = reading.rows
        decoded = defaultdict(list)
        for index, row in enumerate(rows):
            known = self.adapting.was_corrected(row)
            decoded[row.audio].append((replace(row, trained_on_speaker=known), heard[index]))
        carryover = Carryover(
            {row.person: self.detected[row.person] for row in rows if row.person in self.detected},
            self.adapting.pasts(rows),
            self.adapting.remember(stage=digest([*map(str, group)])),
        )
        transcripts = {path: to_rows(group[path], decoded[path]) for path in reading.cut}
        return Finished(transcripts, carryover), reading.problems

    def _decode(self, reading: Reading, advance: Advance, seconds: float) -> dict[int, list[Heard]]:
        heard: defaultdict[int, list[Heard]] = defaultdict(list)
        for clips in reading.lots:
            for clip, each in self.hear(reading.rows, clips):
                heard[clip.index].append(each)
                advance(min(clip.end - clip.start, seconds))
                seconds = max(seconds - clip.end + clip.start, 0)
        advance(seconds)
        return heard

    def hear(
        self, rows: Sequence[Utterance], clips: Sequence[Clip]
    ) -> Iterator[tuple[Clip, Heard]]:
        own = [rows[clip.index] for clip in clips]
        languages = self._languages(own, clips)
        # An utterance that was cut into several clips has no text for any one of them.
        texts = [row.label if clip.is_whole else None for row, clip in zip(own, clips, strict=True)]
        features = [clip.features for clip in clips]
        for index, hypothesis in self.adapting.decode(own, features, languages, texts):
            confidences = self.adapting.estimator.words(hypothesis)
            yield clips[index], hear(clips[index], hypothesis, confidences, languages[index])

    def _languages(self, rows: Sequence[Utterance], clips: Sequence[Clip]) -> list[str]:
        """Each clip's language: the one given, its row's if that is known, or its speaker's."""
        if self.language:
            return [self.language] * len(rows)
        known = self.adapting.model.vocabulary.codes
        new = [
            i
            for i, row in enumerate(rows)
            if row.language not in known and row.person not in self.detected
        ]
        if new:
            self.detected |= detect_languages(
                self.adapting.model, [clips[i].features for i in new], [rows[i].person for i in new]
            )
        return [
            row.language if row.language and row.language in known else self.detected[row.person]
            for row in rows
        ]


def _seconds(rows: Sequence[Utterance], length: float) -> float:
    return min(length, sum((row.end or length) - (row.start or 0) for row in rows))


def _groups(
    recordings: Recordings, seconds: Mapping[Path, float], by_speaker: bool
) -> Iterator[list[Path]]:
    def speaker(path: Path) -> str:
        return min(row.person for row in recordings[path])

    group: list[Path] = []
    total = 0.0
    for _, paths in groupby(sorted(recordings, key=speaker) if by_speaker else recordings, speaker):
        for number, path in enumerate(paths):
            if total >= SECONDS_AT_ONCE * (2 if number else 1):
                yield group
                group, total = [], 0
            group.append(path)
            total += seconds[path]
    if group:
        yield group
