"""`adapt`: from a corpus to a run folder that holds the best model."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypedDict, Unpack, overload

from pydantic import ValidationError

from auricle.adaptation.estimate import Estimate
from auricle.adaptation.findings import FINDINGS, REPORT, Findings
from auricle.adaptation.intake import Intake, take_in
from auricle.adaptation.lineage import refuse_withdrawn
from auricle.adaptation.recipe import Recipe
from auricle.adaptation.request import Request, Start, error_digests, identify_recordings
from auricle.adaptation.reviewed import Reviewed, read_corrections
from auricle.adaptation.sides import Sides, divide
from auricle.corpus.folder import CORRECTIONS
from auricle.corpus.read import Source
from auricle.corpus.speaker_hint import SpeakerHint, Speakers
from auricle.corpus.utterance import Problem
from auricle.errors import AuricleError
from auricle.progress import log
from auricle.store.corrections import Corrections, Journal
from auricle.store.queue import QUEUE
from auricle.store.run import UNFINISHED, Delivery, earlier_record, is_run, locked, write_record
from auricle.store.stages import is_whole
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
    sides.require_something_to_learn(recipe)
    _check_transcripts(run, record.delivery, sides)
    hint = SpeakerHint.of(speakers, sides.everything)
    digests = dict(reviewed.digests) or identify_recordings(sides.everything)
    request = Request.of(sides, start, recipe, online, language, seed, hint, problems, digests)
    refuse_withdrawn(request, record.delivery)

    delivery = record.delivery
    if delivery and _answers(delivery, request, run) and (findings := _findings(run, delivery)):
        if dry_run:
            return Estimate(input_errors=len(delivery.input_errors))
        return Run(run, _brought_up_to_date(run, findings, problems), len(delivery.input_errors))

    from auricle.adaptation.job import Job  # A finished run need not wait for torch.

    job = Job(request, run, device, threads)
    if dry_run:
        from auricle.adaptation.dry_run import estimate

        return replace(estimate(job, intake.lengths), input_errors=len(error_digests(problems)))
    with locked(run):
        if earlier_record(run) != record:
            raise AuricleError(f"Another command has just changed {run}. Run this one again.")
        (run / UNFINISHED).touch(mode=0o600)
        record = record.model_copy(update={"dev_speakers": sides.dev_speakers})
        if not delivery:  # A model keeps its own dev speakers for as long as it is delivered.
            write_record(run, record)
        for other in runs[1:]:
            _copy_corrections(other, run, set(digests.values()))
        job.compute_features()
        _protect(run, delivery, [*problems, *job.unreadable])
        delivery = job.finish(problems)
        write_record(run, record.model_copy(update={"delivery": delivery}))
        (run / UNFINISHED).unlink()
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


def _copy_corrections(source: Path, run: Path, recordings: set[str]) -> None:
    """So that a run which starts from this one has them too. Others' speech stays behind."""
    changes = read_corrections([source / CORRECTIONS]).changes.values()
    ours = (c for c in changes if all(each.place.recording in recordings for each in c.corrections))
    Journal(run / CORRECTIONS).copy_from(Corrections(ours))


def _answers(delivery: Delivery, request: Request, run: Path) -> bool:
    """A run that goes on from its own model is finished until something else changes."""
    start = request.start.adapter
    if start and start.resolve() == (run / delivery.adapter).resolve():
        return (delivery.inputs, delivery.language) == (request.inputs, request.language)
    return delivery.request == request.key


def _findings(run: Path, delivery: Delivery) -> Findings | None:
    """The delivered model's, if it and all that goes with it are whole."""
    try:
        findings = Findings.model_validate_json((run / FINDINGS).read_bytes())
    except FileNotFoundError, ValidationError:
        return None
    files = [run / name for name in (REPORT, QUEUE, delivery.adapter, delivery.estimator)]
    are_whole = all(map(Path.exists, files)) and all(is_whole(file.parent) for file in files[2:])
    return findings if are_whole and findings.request in ("", delivery.request) else None


def _brought_up_to_date(run: Path, findings: Findings, problems: Sequence[Problem]) -> Findings:
    """A finished run's report names no file that is gone, though the model never used it."""
    current = findings
    if findings.reading_problems is not None:
        named = [*map(str, problems), *findings.problems[findings.reading_problems :]]
        current = findings.model_copy(update={"problems": named, "reading_problems": len(problems)})
    if current != findings or (run / UNFINISHED).exists():
        from auricle.adaptation.report import write_report

        with locked(run):
            write_report(run, current)
            (run / UNFINISHED).unlink(missing_ok=True)  # Another request is given up for this one.
    return current


def _check_transcripts(run: Path, earlier: Delivery | None, sides: Sides) -> None:
    """A run can do without them, but not in place of a model that had them."""
    need = (
        "Validating needs a dev corpus, or else a labelled participant whom the model has never "
        "trained on, and another to train on."
    )
    advice = "The model is unchanged. To do without, adapt into another folder."
    if earlier and earlier.had_labels and not sides.labelled:
        raise AuricleError(
            f"No utterance has a person's transcript to train on, and the model in {run} was "
            f"trained on some. {advice}"
        )
    if earlier and earlier.validated and not sides.dev:
        raise AuricleError(
            f"{run} holds a validated model, and a new one could not be validated. {need} {advice}"
        )
    if not sides.dev:
        log.warning("The result will be unvalidated, and may be worse than the start. %s", need)


def _protect(run: Path, earlier: Delivery | None, problems: Sequence[Problem]) -> None:
    """A model must not give way to one trained on what is left of a damaged corpus."""
    if earlier and Counter(error_digests(problems)) - Counter(earlier.input_errors):
        raise AuricleError(
            f"{run} holds a finished model, and the input now has errors that it did not have "
            "then. The model is unchanged. Mend the errors above, leave those files out with "
            "--exclude, or adapt into another folder."
        )
