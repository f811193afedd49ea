"""Transcribing a corpus, some recordings at a time, so that memory stays flat."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from auricle.cluster.team import spread
from auricle.corpus.merge import origin_of
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.utterance import Problem, Utterance
from auricle.errors import AuricleError
from auricle.progress import Advance, task
from auricle.recognition.adapting import Adapting
from auricle.recognition.clips import Clip, Failure, read_clips
from auricle.recognition.language import detect_languages
from auricle.recognition.online import Past
from auricle.recognition.rows import found_rows, hear, to_rows
from auricle.recognition.sentences import Heard
from auricle.recognition.turns import find_turns
from auricle.store.stages import digest
from auricle.whisper.features import FRAMES_PER_SECOND

SECONDS_AT_ONCE = 30 * 60
"""As much speech as batches well. Twice as much is taken if that keeps a speaker together."""

Recordings = Mapping[Path, Sequence[Utterance]]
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
            results = spread(partial(self._transcribe, seconds), groups, advance, self._remembered)
            for number, (finished, failed) in results:
                problems[number] = failed
                self.detected |= finished.carryover.languages
                yield finished
        self.problems = [problem for number in sorted(problems) for problem in problems[number]]

    def recall(self, carryover: Carryover) -> None:
        """Of a group that an interrupted command finished."""
        self.detected |= carryover.languages
        self.adapting.recalled |= carryover.pasts

    def _remembered(self, group: Recordings) -> set[str]:
        """The speakers of whom a history, a profile or a language goes on to later groups."""
        rows = [row for own in group.values() for row in own]
        known = self.adapting.model.vocabulary.codes
        detects = not self.language and any(row.language not in known for row in rows)
        remembers = detects or self.adapting.keeper or self.adapting.mode == "online"
        return {row.person for row in rows} if remembers else set()

    def _transcribe(
        self, seconds: Mapping[Path, float], group: Recordings, advance: Advance
    ) -> tuple[Finished, list[Problem]]:
        """With the group's problems, since another process may be doing it."""
        self.problems = []
        cut = self._cut(group)
        rows = [row for own in cut.values() for row in own]
        heard = self._decode(rows, cut, advance, sum(seconds[path] for path in group))
        decoded = defaultdict(list)
        for index, row in enumerate(rows):
            known = self.adapting.was_corrected(row)
            decoded[row.audio].append((replace(row, trained_on_speaker=known), heard[index]))
        carryover = Carryover(
            {row.person: self.detected[row.person] for row in rows if row.person in self.detected},
            self.adapting.pasts(rows),
            self.adapting.remember(stage=digest([*map(str, group)])),
        )
        transcripts = {path: to_rows(group[path], decoded[path]) for path in cut}
        return Finished(transcripts, carryover), self.problems

    def _decode(
        self,
        rows: Sequence[Utterance],
        cut: dict[Path, list[Utterance]],
        advance: Advance,
        seconds: float,
    ) -> dict[int, list[Heard]]:
        heard: defaultdict[int, list[Heard]] = defaultdict(list)
        for clips in self._lots(rows, cut):
            for clip, each in self.hear(rows, clips):
                heard[clip.index].append(each)
                advance(min(clip.end - clip.start, seconds))
                seconds = max(seconds - clip.end + clip.start, 0)
        advance(seconds)
        return heard

    def _cut(self, recordings: Recordings) -> dict[Path, list[Utterance]]:
        """Each recording's timed utterances, and those that are found in the rest of it."""
        cut = {path: [u for u in rows if not u.is_uncut] for path, rows in recordings.items()}
        uncut = {path: rows for path, rows in recordings.items() if len(rows) > len(cut[path])}
        for path, turns in find_turns(uncut, self.hint):
            if isinstance(turns, AuricleError):
                self._fail(recordings[path][0], str(turns), cut)
            else:
                cut[path] += found_rows(recordings[path], turns)
        return cut

    def _fail(self, row: Utterance, message: str, cut: dict[Path, list[Utterance]]) -> None:
        assert row.audio is not None
        origin = origin_of(row)
        self.problems.append(Problem(origin, message.removeprefix(f"{origin}: ")))
        del cut[row.audio]

    def _lots(
        self, rows: Sequence[Utterance], cut: dict[Path, list[Utterance]]
    ) -> Iterator[list[Clip]]:
        """Clips with speech, as many at a time as memory should hold."""
        lot: list[Clip] = []
        frames = 0
        most = 2 * SECONDS_AT_ONCE if self.adapting.mode == "batch" else SECONDS_AT_ONCE / 2
        for result in read_clips(rows, self.adapting.model.network.shape.bands):
            if isinstance(result, Failure):
                self._fail(rows[result.indices[0]], result.message, cut)
                # What was read of it must not count in a history or a profile.
                lot = [clip for clip in lot if rows[clip.index].audio in cut]
            elif len(result.features):
                if lot and frames >= most * FRAMES_PER_SECOND:
                    yield lot
                    lot, frames = [], 0
                lot.append(result)
                frames += len(result.features)
        if lot:
            yield lot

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
