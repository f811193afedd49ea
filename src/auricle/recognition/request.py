"""What to transcribe and where to put it, checked before the wait for torch and a model."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from auricle.corpus.read import Source, read_corpus
from auricle.corpus.speaker_hint import SpeakerHint, Speakers
from auricle.corpus.utterance import Corpus
from auricle.errors import AuricleError
from auricle.recognition.output import Output


@dataclass(frozen=True)
class Request:
    corpus: Corpus
    speakers: Speakers = None
    output: Output | None = None

    @classmethod
    def of(
        cls,
        sources: Source,
        speakers: Speakers,
        out: str | os.PathLike[str] | None,
        formats: str | Iterable[str],
        exclude: Iterable[str],
        recordings: str | Path | None,
    ) -> Request:
        names = " ".join(_listed(formats)).replace(",", " ").split()
        if out is None and names:
            raise AuricleError("A format needs a folder to be written to: give --out.")
        output = None if out is None else Output(Path(out), names)
        SpeakerHint.of(speakers)
        left_out = [*_listed(exclude), *(output.files if output else ())]
        return cls(read_corpus(sources, exclude=left_out, recordings=recordings), speakers, output)


def _listed(names: str | Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names
