"""The first speech to transcribe in a corpus: a random dev sample, then a queue of other people."""

import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from auricle.adaptation.drafting import as_queue, hear
from auricle.adaptation.intake import Intake
from auricle.adaptation.queue_order import spread_over_speakers
from auricle.adaptation.request import identify_recordings
from auricle.adaptation.sides import DEV_SHARE
from auricle.corpus.gaps import by_recording
from auricle.corpus.participants import group_by_participant
from auricle.corpus.speaker_hint import SpeakerHint, Speakers
from auricle.corpus.utterance import Utterance
from auricle.errors import AuricleError
from auricle.progress import log, task
from auricle.recognition.recogniser import Recogniser
from auricle.recognition.rows import found_rows
from auricle.recognition.turns import find_turns
from auricle.store.queue import Queue

DEV_UTTERANCES, QUEUED_UTTERANCES = 100, 300
PARTICIPANTS, SECONDS_EACH = 20, 600
"""How much of a large corpus is listened to for each of the two lists."""
LEAST_SECONDS = 1800
"""More participants are taken if they have less than this between them."""
LONGEST_SECONDS = 30

Group = Sequence[Utterance]


@dataclass(frozen=True)
class Sampler:
    intake: Intake
    model: str
    language: str | None
    speakers: Speakers
    device: str | None
    threads: int | None

    def with_dev(self, folder: Path, earlier: Collection[str]) -> tuple[Queue, list[str]]:
        """The two lists, and the digests of all the dev participants' recordings.

        Those who have one of the `earlier` digests were drawn before, and stay the dev sample.
        """
        groups = self._groups()
        if len(groups) < 2:
            raise AuricleError(
                "A dev sample needs two participants or more, and this corpus has one. To correct "
                "its recordings, run `auricle transcribe` with --out, and review that folder."
            )
        digests = identify_recordings(self.intake.corpus) if earlier else {}
        dev = [group for group in groups if any(digests.get(u.audio) in earlier for u in group)]
        dev = dev or list(self._enough(groups[: max(round(DEV_SHARE * len(groups)), 1)]))
        queue = self._draw(folder, dev, [group for group in groups if group not in dev])
        return queue, sorted(set(identify_recordings([*chain(*dev)]).values()))

    def without_dev(self, folder: Path, dev_speakers: Collection[str]) -> Queue:
        """A queue for a run that has none."""
        groups = [g for g in self._groups() if not any(u.speaker in dev_speakers for u in g)]
        unlabelled = ([u for u in g if u.text is None or u.source == "model"] for g in groups)
        return self._draw(folder, [], list(filter(None, unlabelled)))

    def _groups(self) -> list[Group]:
        groups = group_by_participant(self.intake.corpus, self.intake.copies)
        groups.sort(key=lambda group: min(u.id for u in group))
        return random.Random(0).sample(groups, len(groups))

    def _seconds(self, row: Utterance) -> float:
        return (row.end or self.intake.lengths[row.audio or Path()]) - (row.start or 0)

    def _enough(self, groups: Sequence[Group]) -> Iterator[Group]:
        seconds = 0.0
        for number, group in enumerate(groups):
            if number >= PARTICIPANTS and seconds >= LEAST_SECONDS:
                return
            seconds += sum(map(self._seconds, group))
            yield group

    def _draw(self, folder: Path, dev: Sequence[Group], others: Sequence[Group]) -> Queue:
        hint = SpeakerHint.of(self.speakers, self.intake.corpus)
        recogniser = Recogniser.load(self.model, device=self.device, threads=self.threads)
        if self.language:
            recogniser.model.vocabulary.prompt(self.language)
        fair, rest = (self._utterances(groups, hint) for groups in (dev, [*self._enough(others)]))
        if (dev and not fair) or not rest:
            raise AuricleError("No untranscribed speech was found in the recordings drawn.")
        chosen = _at_random(fair, DEV_UTTERANCES)
        heard = hear(recogniser, [*chosen, *_at_random(rest, QUEUED_UTTERANCES)], self.language)
        is_dev = {row.audio for row in chosen}
        doubtful, sample = ([u for u in heard if (u.audio in is_dev) == side] for side in (0, 1))
        return as_queue(folder, doubtful, sample, [*fair, *rest], identify_recordings(heard))

    def _utterances(self, groups: Sequence[Group], hint: SpeakerHint) -> list[Utterance]:
        rows: list[Utterance] = []
        for group in groups:
            recordings = by_recording(group)
            own = [recordings[audio] for audio in recordings if audio not in self.intake.copies]
            seconds = 0.0
            for recording in random.Random(0).sample(own, len(own)):
                rows += recording if seconds < SECONDS_EACH else []
                seconds += sum(map(self._seconds, recording))
        rows = [replace(u, bare=u.is_uncut or self._seconds(u) > LONGEST_SECONDS) for u in rows]
        cut = [replace(u, end=(u.start or 0) + self._seconds(u)) for u in rows if not u.bare]
        uncut = {a: own for a, own in by_recording(rows).items() if any(u.bare for u in own)}
        with task("Finding speech and speakers", len(uncut)) as advance:
            for audio, turns in find_turns(uncut, hint):
                if isinstance(turns, AuricleError):
                    log.warning("%s", turns)
                else:
                    cut += found_rows(uncut[audio], turns)
                advance(1)
        return cut


def _at_random(rows: Sequence[Utterance], most: int) -> list[Utterance]:
    """Any first part of them is spread over the speakers too."""
    chance = random.Random(0)
    order = spread_over_speakers([chance.random() for _ in rows], [row.person for row in rows])
    return [rows[index] for index in order[:most]]
