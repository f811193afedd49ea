"""A study's corpora, read and checked once for all of its systems."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from auricle.adaptation.intake import Intake, take_in
from auricle.adaptation.leaks import refuse_shared_speakers, tied_to
from auricle.adaptation.request import identify_recordings, identify_speech, identify_utterance
from auricle.adaptation.reviewed import as_reference, with_corrections
from auricle.adaptation.sides import Sides, divide
from auricle.corpus.notices import some
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.split import choose_speakers
from auricle.corpus.utterance import Corpus, Utterance
from auricle.errors import AuricleError
from auricle.progress import log
from auricle.store.stages import digest
from auricle.study.plan import Corpora, Method


@dataclass(frozen=True)
class Speech:
    intake: Intake
    tests: dict[str, list[Utterance]]
    """The utterances that are scored, in an order that follows from their content."""
    language: str
    digests: dict[Path | None, str]
    key: str

    @classmethod
    def read(cls, corpora: Corpora) -> Speech:
        sources = corpora.tests
        intake = take_in([corpora.train], [*sources.values()], corpora.exclude, corpora.recordings)
        references = list(map(as_reference, intake.tests))
        intake = replace(intake, corpus=with_corrections(intake.corpus), tests=references)
        tests = {}
        for name, corpus in zip(sources, intake.tests, strict=True):
            tests[name] = [u for u in corpus if u.label and not u.untimed]
            if not tests[name]:
                raise AuricleError(
                    f"{sources[name]} has no utterance with a person's text and times to score."
                )
            if untimed := sum(u.untimed for u in corpus):
                log.warning("%s: %d lines have no times, and are not scored", name, untimed)
            _refuse_shared(intake.corpus, tests[name], intake, ("training", name))
        if "eval" in tests:
            _refuse_shared(tests["dev"], tests["eval"], intake, ("dev", "eval"))

        digests = identify_recordings([*intake.corpus, *chain(*intake.tests)])
        for rows in tests.values():
            rows.sort(key=lambda u: identify_utterance(u, digests))
        speech = identify_speech([intake.corpus, *tests.values()], digests, SpeakerHint())
        # Speakers without a name are chosen by their rows' ids.
        unnamed = sorted(u.id for u in intake.corpus if u.speaker is None)
        return cls(intake, tests, corpora.language, digests, digest([speech, [*tests], unnamed]))

    @property
    def headline(self) -> str:
        """The test set that intervals, gains and figures are of."""
        return "eval" if "eval" in self.tests else "dev"

    @property
    def everything(self) -> list[Utterance]:
        return [*self.intake.corpus, *chain(*self.tests.values())]

    def sides(self, method: Method, seed: int) -> Sides:
        """Nothing of any test set is left on the training sides."""
        seed = seed if method.speakers_seed is None else method.speakers_seed
        used = choose_speakers(self.intake.corpus, method.training_speakers, seed)
        corpus = Corpus(tuple(u for u in self.intake.corpus if u.person in used))
        tests, share = Corpus(tuple(chain(*self.intake.tests))), method.labelled_speakers
        sides = divide(corpus, tests, self.intake.copies, share, (), (), seed)
        return replace(sides, dev=self.tests["dev"])


def _refuse_shared(
    earlier: Sequence[Utterance], test: Sequence[Utterance], intake: Intake, names: tuple[str, str]
) -> None:
    refuse_shared_speakers(earlier, test, names=names)
    if tied := tied_to(test, earlier, intake.copies):
        raise AuricleError(
            f"A participant or a recording is in both the {names[0]} and the {names[1]} speech: "
            f"{some(sorted({str(u.audio) for u in tied}))}. `auricle split` keeps them apart."
        )
