"""`adapt`: from a corpus to a run folder that holds the best model."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from auricle.adaptation.findings import FINDINGS, REPORT, Findings
from auricle.adaptation.intake import take_in
from auricle.adaptation.recipe import Recipe
from auricle.adaptation.request import Request, Start, error_digests
from auricle.adaptation.sides import divide
from auricle.corpus.read import Source
from auricle.corpus.speaker_hint import SpeakerHint, Speakers
from auricle.corpus.utterance import Problem
from auricle.errors import AuricleError
from auricle.store.run import Delivery, earlier_record, locked, write_record
from auricle.whisper.defaults import DEFAULT_MODEL


@dataclass(frozen=True)
class Run:
    """A finished run. It can stand wherever its folder can, as in `Recogniser.load`."""

    path: Path
    findings: Findings
    input_errors: int
    """How many faults in the input cost some speech. `findings.problems` names them."""

    @property
    def report(self) -> Path:
        return self.path / REPORT

    def __fspath__(self) -> str:
        return str(self.path)


def adapt(
    *sources: Source,
    out: str | os.PathLike[str],
    dev: Source | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    language: str | None = None,
    labelled_speakers: float | str | Path | None = None,
    recipe: Recipe | str | Path = "default",
    online: bool = False,
    seed: int = 0,
    speakers: Speakers = None,
    exclude: Iterable[str] = (),
    recordings: str | Path | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Run:
    """Train on the utterances that have a person's text, and pseudo-label the rest.

    The same call resumes an interrupted run, and returns at once on a finished one.
    """
    run, exclude = Path(out), tuple(exclude)
    recipe = recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
    record = earlier_record(run)
    intake = take_in(sources, [] if dev is None else [dev], exclude, recordings)
    dev_corpus, problems = next(iter(intake.tests), None), intake.problems
    _protect(run, record.delivery, problems)

    start = Start.find(model, run)
    earlier_dev = record.dev_speakers or start.dev_speakers
    sides = divide(
        intake.corpus,
        dev_corpus,
        intake.copies,
        labelled_speakers,
        earlier_dev,
        start.trained_speakers,
        seed,
    )
    hint = SpeakerHint.of(speakers, sides.everything)
    request = Request.of(sides, start, recipe, online, language, seed, hint, problems)

    delivery = record.delivery
    if not (delivery and delivery.request == request.key and _is_whole(run, delivery)):
        from auricle.adaptation.job import Job  # A finished run need not wait for torch.

        job = Job(request, run, device, threads)
        with locked(run):
            record = earlier_record(run).model_copy(update={"dev_speakers": sides.dev_speakers})
            write_record(run, record)
            problems += job.compute_features()
            _protect(run, record.delivery, problems)
            delivery = job.finish(problems)
            write_record(run, record.model_copy(update={"delivery": delivery}))

    findings = Findings.model_validate_json((run / FINDINGS).read_bytes())
    return Run(run, findings, len(delivery.input_errors))


def _is_whole(run: Path, delivery: Delivery) -> bool:
    return all(
        (run / name).exists() for name in (REPORT, FINDINGS, delivery.adapter, delivery.estimator)
    )


def _protect(run: Path, earlier: Delivery | None, problems: Sequence[Problem]) -> None:
    """A model must not give way to one trained on what is left of a damaged corpus."""
    if earlier and Counter(error_digests(problems)) - Counter(earlier.input_errors):
        raise AuricleError(
            f"{run} holds a finished model, and the input now has errors that it did not have "
            "then. The model is unchanged. Mend the errors above, leave those files out with "
            "--exclude, or adapt into another folder."
        )
