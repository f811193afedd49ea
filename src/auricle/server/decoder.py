"""Decoding one batch of many callers' speech, so that one's failure is no other's."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from auricle.corpus.audio import Samples
from auricle.corpus.utterance import Utterance
from auricle.progress import log
from auricle.recognition.language import HEARD_FROM_EACH
from auricle.recognition.live import Listener
from auricle.recognition.sentences import Heard
from auricle.recognition.transcription import Transcription
from auricle.server.endpointing import Piece
from auricle.server.histories import Histories, Voice
from auricle.server.refusal import Refusal, as_refusal


@dataclass(eq=False)
class Source:
    """A request or a connection."""

    voice: Voice
    is_live: bool
    language: str | None
    """Given, or settled on."""
    has_begun: bool = False
    guess: str | None = None
    evidence: list[Samples] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    source: Source
    piece: Piece
    evidence: Sequence[Piece] = ()
    """Speech to detect the language by, before this is decoded."""


class Decoder:
    def __init__(self, work: Transcription, live_beam: int) -> None:
        self._adapting = work.adapting
        self._beams = {True: live_beam, False: work.adapting.beam}
        self._listener = Listener(Transcription(work.adapting, None, work.hint))
        self.histories = Histories(work.adapting)

    def decode(self, jobs: Sequence[Job]) -> list[list[Heard] | Refusal]:
        """The jobs must be all live, or none."""
        results: dict[int, list[Heard] | Refusal] = {}
        rows = {}
        for index, job in enumerate(jobs):
            try:
                rows[index] = self._row(job)
            except Exception as error:
                results[index] = as_refusal(error)

        self._adapting.beam = self._beams[jobs[0].source.is_live]
        groups = [list(rows)]
        for group in groups:
            try:
                sounds = [jobs[index].piece.samples for index in group]
                heard = self._listener.hear([rows[index] for index in group], sounds)
                results |= dict(zip(group, heard, strict=True))
            except Exception as error:
                results |= dict.fromkeys(group, as_refusal(error))
                groups += [[index] for index in group if len(group) > 1]
        try:
            self._adapting.remember()
        except OSError as error:
            log.warning("Profiles could not be saved: %s", error)
        self.histories.trim()
        return [results[index] for index in range(len(jobs))]

    def _row(self, job: Job) -> Utterance:
        source = job.source
        self.histories.open(source.voice, not source.has_begun)
        source.has_begun = True
        if job.evidence and not source.language:
            heard = [*source.evidence, *(piece.samples for piece in job.evidence)]
            source.evidence = sorted(heard, key=len)[-HEARD_FROM_EACH:]
            source.guess = self._listener.language_of(source.evidence)
            if source.guess and len(heard) >= HEARD_FROM_EACH:
                source.language, source.evidence = source.guess, []
        language = source.language or source.guess or "en"
        return Utterance("", start=job.piece.start, speaker=source.voice.name, language=language)
