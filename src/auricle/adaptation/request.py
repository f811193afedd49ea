"""All that a run's result depends on, and a key that changes whenever any of it does."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from auricle.adaptation.recipe import Recipe
from auricle.adaptation.sides import Sides
from auricle.corpus.gaps import by_recording
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.utterance import Problem, Utterance
from auricle.errors import AuricleError
from auricle.files import file_digest
from auricle.progress import task
from auricle.store.run import is_run, read_delivery, read_record
from auricle.store.stages import VERSION, digest, is_whole
from auricle.whisper.checkpoint import Checkpoint, find_checkpoint


@dataclass(frozen=True)
class Start:
    """A stock model, or the model that an earlier run delivers."""

    checkpoint: Checkpoint
    adapter: Path | None = None
    language: str | None = None
    trained_speakers: Sequence[str] = ()
    dev_speakers: Sequence[str] = ()
    recordings: Sequence[str] = ()
    """All that it has learnt from."""

    @classmethod
    def find(cls, model: str | os.PathLike[str]) -> Start:
        run = Path(model)
        if not is_run(run):
            return cls(find_checkpoint(os.fspath(model)))
        delivery = read_delivery(run)
        if not is_whole((run / delivery.adapter).parent):
            raise AuricleError(
                f"{run / delivery.adapter} is damaged. Restore it, or start from the model that "
                "its run started from."
            )
        return cls(
            find_checkpoint(delivery.base_model, delivery.revision),
            run / delivery.adapter,
            delivery.language,
            delivery.trained_speakers,
            read_record(run).dev_speakers,
            [*delivery.trained_recordings, *delivery.inherited_recordings],
        )

    @property
    def identity(self) -> str | None:
        return file_digest(self.adapter) if self.adapter else None


@dataclass(frozen=True)
class Request:
    sides: Sides
    start: Start
    recipe: Recipe
    online: bool
    language: str | None
    seed: int
    hint: SpeakerHint
    digests: dict[Path | None, str]
    """Of each recording's bytes."""
    key: str
    inputs: str
    """As the key, without what an earlier run would bring: its model and its language."""

    @classmethod
    def of(
        cls,
        sides: Sides,
        start: Start,
        recipe: Recipe,
        online: bool,
        language: str | None,
        seed: int,
        hint: SpeakerHint,
        problems: Sequence[Problem],
        digests: dict[Path | None, str],
    ) -> Request:
        parts = [sides.labelled, sides.unlabelled, sides.dev, *filter(None, [sides.set_aside])]
        speech, errors = identify_speech(parts, digests, hint), error_digests(problems)
        language = language or start.language
        model = start.checkpoint.name, start.checkpoint.revision, start.identity
        key = digest([VERSION, model, recipe.model_dump(), online, language, seed, speech, errors])
        inputs = digest([VERSION, recipe.model_dump(), online, seed, speech, errors])
        return cls(sides, start, recipe, online, language, seed, hint, digests, key, inputs)


def identify_recordings(utterances: Sequence[Utterance]) -> dict[Path | None, str]:
    digests: dict[Path | None, str] = {}
    recordings = {utterance.audio for utterance in utterances if utterance.audio}
    with task("Identifying recordings", len(recordings)) as advance:
        for recording in recordings:
            digests[recording] = file_digest(recording)
            advance(1)
    return digests


def identify_utterance(u: Utterance, digests: Mapping[Path | None, str]) -> str:
    times = [(word.start, word.end) for word in u.words or ()]
    place = digests[u.audio], u.start, u.end, u.bare
    return digest([place, u.speaker, u.role, u.language, u.label, times])


def identify_speech(
    sides: Sequence[Sequence[Utterance]], digests: Mapping[Path | None, str], hint: SpeakerHint
) -> str:
    """A name that stays the same when the corpus moves, or its rows are put in another order."""
    speech = [sorted(identify_utterance(u, digests) for u in side) for side in sides]
    # Untimed text means something only in its order.
    speech += sorted(
        [*(identify_utterance(u, digests) for u in rows), digest(hint.identity(audio))]
        for audio, rows in by_recording(u for side in sides for u in side if u.is_uncut).items()
    )
    return digest(speech)


def error_digests(problems: Sequence[Problem]) -> list[str]:
    """Names for the errors that stay the same when the corpus moves, or its lines shift."""
    return sorted(
        digest([problem.origin.file.name, re.sub(r"\S*[/\\]", "", problem.message)])
        for problem in problems
        if problem.is_error
    )
