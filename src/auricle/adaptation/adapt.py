"""`adapt`: from a corpus to a run folder that holds the best model."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypedDict, Unpack, overload

from auricle.adaptation.estimate import Estimate
from auricle.adaptation.findings import FINDINGS, REPORT, Findings
from auricle.adaptation.intake import Intake, take_in
from auricle.adaptation.recipe import Recipe
from auricle.adaptation.request import Request, Start, error_digests, identify_recordings
from auricle.adaptation.reviewed import Reviewed, read_corrections
from auricle.adaptation.sides import divide
from auricle.corpus.folder import CORRECTIONS
from auricle.corpus.read import Source
from auricle.corpus.speaker_hint import SpeakerHint, Speakers
from auricle.corpus.utterance import Problem
from auricle.errors import AuricleError
from auricle.store.corrections import Journal
from auricle.store.inventory import UNFINISHED
from auricle.store.queue import QUEUE
from auricle.store.run import Delivery, earlier_record, is_run, locked, write_record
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


class _Options(TypedDict, total=False):
    dev: Source | None
    model: str | os.PathLike[str]
    language: str | None
    labelled_speakers: float | str | Path | None
    recipe: Recipe | str | Path
    online: bool
    seed: int
    speakers: Speakers
    exclude: Iterable[str]
    recordings: str | Path | None
    device: str | None
    threads: int | None


@overload
def adapt(
    *sources: Source,
    out: str | os.PathLike[str],
    dry_run: Literal[False] = False,
    **options: Unpack[_Options],
) -> Run: ...
@overload
def adapt(
    *sources: Source,
    out: str | os.PathLike[str],
    dry_run: Literal[True],
    **options: Unpack[_Options],
) -> Estimate: ...
@overload
def adapt(
    *sources: Source, out: str | os.PathLike[str], dry_run: bool, **options: Unpack[_Options]
) -> Run | Estimate: ...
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
    dry_run: bool = False,
) -> Run | Estimate:
    """Train on the utterances that have a person's text, and pseudo-label the rest.

    Corrections from `review` count as such text, be they in the corpus, in `out` or in `model`.
    The same call resumes an interrupted run, and returns at once on a finished one.
    A `dry_run` leaves `out` as it is, and estimates what is left to do.
    """
    run, exclude = Path(out), tuple(exclude)
    recipe = recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
    record = earlier_record(run)
    intake = take_in(sources, [] if dev is None else [dev], exclude, recordings)
    dev_corpus, problems = next(iter(intake.tests), None), intake.problems
    _protect(run, record.delivery, problems)

    start, runs = Start.find(model), [run, *filter(is_run, [Path(model)])]
    reviewed = _reviewed(intake, runs)
    earlier_dev = record.dev_speakers or start.dev_speakers
    sides = divide(
        intake.corpus,
        dev_corpus,
        intake.copies,
        labelled_speakers,
        earlier_dev,
        start.trained_speakers,
        seed,
        reviewed,
    )
    hint = SpeakerHint.of(speakers, sides.everything)
    digests = dict(reviewed.digests) or identify_recordings(sides.everything)
    request = Request.of(sides, start, recipe, online, language, seed, hint, problems, digests)

    delivery = record.delivery
    if not (delivery and _answers(delivery, request, run) and _is_whole(run, delivery)):
        from auricle.adaptation.job import Job  # A finished run need not wait for torch.

        job = Job(request, run, device, threads)
        if dry_run:
            from auricle.adaptation.dry_run import estimate

            return replace(estimate(job, intake.lengths), input_errors=len(error_digests(problems)))
        with locked(run):
            (run / UNFINISHED).touch()
            record = earlier_record(run).model_copy(update={"dev_speakers": sides.dev_speakers})
            write_record(run, record)
            for other in runs[1:]:  # So that a run which starts from this one has them too.
                Journal(run / CORRECTIONS).copy_from(read_corrections([other / CORRECTIONS]))
            problems += job.compute_features()
            _protect(run, record.delivery, problems)
            delivery = job.finish(problems)
            write_record(run, record.model_copy(update={"delivery": delivery}))
            (run / UNFINISHED).unlink()
    elif dry_run:
        return Estimate(input_errors=len(delivery.input_errors))
    elif (run / UNFINISHED).exists():  # Another request was begun, and is given up for this one.
        with locked(run):
            (run / UNFINISHED).unlink(missing_ok=True)

    findings = Findings.model_validate_json((run / FINDINGS).read_bytes())
    return Run(run, findings, len(delivery.input_errors))


def _reviewed(intake: Intake, runs: Sequence[Path]) -> Reviewed:
    corpora = [intake.corpus, *intake.tests]
    folders = [folder for corpus in corpora for folder in corpus.corrections]
    corrections = read_corrections([*folders, *(run.resolve() / CORRECTIONS for run in runs)])
    if not (corrections.changes or runs[1:]):
        return Reviewed()
    digests = identify_recordings([row for corpus in corpora for row in corpus])
    reviewed = Reviewed(corrections, digests, intake.lengths)
    reviewed.warn_of_strays()
    return reviewed


def _answers(delivery: Delivery, request: Request, run: Path) -> bool:
    """A run that goes on from its own model is finished until something else changes."""
    start = request.start.adapter
    if start and start.resolve() == (run / delivery.adapter).resolve():
        return (delivery.inputs, delivery.language) == (request.inputs, request.language)
    return delivery.request == request.key


def _is_whole(run: Path, delivery: Delivery) -> bool:
    names = REPORT, FINDINGS, QUEUE, delivery.adapter, delivery.estimator
    return all((run / name).exists() for name in names)


def _protect(run: Path, earlier: Delivery | None, problems: Sequence[Problem]) -> None:
    """A model must not give way to one trained on what is left of a damaged corpus."""
    if earlier and Counter(error_digests(problems)) - Counter(earlier.input_errors):
        raise AuricleError(
            f"{run} holds a finished model, and the input now has errors that it did not have "
            "then. The model is unchanged. Mend the errors above, leave those files out with "
            "--exclude, or adapt into another folder."
        )
