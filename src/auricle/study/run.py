"""`study`: from study files to their tables and reports."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from auricle.corpus.gaps import by_recording
from auricle.errors import AuricleError
from auricle.progress import log
from auricle.store.inventory import StudyInventory, write_study_inventories
from auricle.store.stages import is_whole
from auricle.store.study import RESULTS, claim
from auricle.study.plan import Study
from auricle.study.publish import REPORT, publish
from auricle.study.results import Results, Runs, summarise
from auricle.study.speech import Speech
from auricle.study.study_file import load_study
from auricle.study.tasks import Trial
from auricle.study.workers import Workers
from auricle.whisper.checkpoint import find_checkpoint

File = str | os.PathLike[str]


@dataclass(frozen=True)
class StudyRun:
    folder: Path
    """Of its tables, figures and report."""
    results: Results

    @property
    def report(self) -> Path:
        return self.folder / REPORT


def run_study(
    *files: File,
    out: File,
    train: File | None = None,
    dev: File | None = None,
    eval: File | None = None,
    model: str | None = None,
    language: str | None = None,
    seeds: Sequence[int] | None = None,
    exclude: Iterable[str] = (),
    recordings: File | None = None,
    jobs: int = 1,
    device: str | None = None,
    threads: int | None = None,
) -> list[StudyRun]:
    """Run each file's systems over their seeds. Whatever `out` already holds is not done again."""
    folder = Path(out)
    given = {"train": train, "dev": dev, "eval": eval, "recordings": recordings, "model": model}
    given_too = {"language": language, "seeds": seeds, "exclude": tuple(exclude) or None}
    studies = _load(files, {k: v for k, v in (given | given_too).items() if v is not None})
    if jobs > 1:
        threads = threads or max(1, (os.process_cpu_count() or 1) // jobs)

    speech: dict[str, Speech] = {}
    checkpoint, trials = cache(find_checkpoint), {}
    for name, study in studies.items():
        if (corpus := study.corpus.model_dump_json()) not in speech:
            speech[corpus] = Speech.read(study.corpus)
        trials[name] = [
            [
                Trial(
                    speech[corpus], method, seed, checkpoint(method.model), folder, device, threads
                )
                for seed in system.seeds
                if (method := system.method)
            ]
            for system in study.systems
        ]
    titled = {
        trial: f"{name}, system {system.name}, seed {trial.seed}"
        for name, study in studies.items()
        for system, own in zip(study.systems, trials[name], strict=True)
        for trial in own
    }

    with claim(folder), Workers(jobs) as workers:
        failures = _run_trials(workers, titled, jobs)
        finished, inventories = [], {}
        for name, study in studies.items():
            runs = [_collect(own, failures, workers, "speed" in study.show) for own in trials[name]]
            heard = speech[study.corpus.model_dump_json()]
            finished.append(StudyRun(folder / RESULTS / name, summarise(study, heard, runs)))
            publish(finished[-1].results, finished[-1].folder)
            done = [t for own in trials[name] for t in own if t.stage("outcome") not in failures]
            inventories[name] = StudyInventory(
                used=set().union(*(trial.used() for trial in done)),
                delivered=set().union(*(trial.delivered() for trial in done)),
                recordings=set(heard.digests.values()),
            )
        write_study_inventories(folder, inventories)
    told = {str(problem) for each in speech.values() for problem in each.intake.problems}
    for problem in dict.fromkeys(p for run in finished for p in run.results.problems):
        if problem not in told:
            log.warning("%s", problem)
    return finished


def _load(files: Sequence[File], changes: Mapping[str, Any]) -> dict[str, Study]:
    studies = {}
    for file in dict.fromkeys(map(Path, files)):
        if file.stem in studies:
            raise AuricleError(f"Two study files are named {file.stem}, and would share a folder.")
        studies[file.stem] = load_study(file, changes)
    return studies


def _run_trials(workers: Workers, titled: Mapping[Trial, str], jobs: int) -> dict[Path, str]:
    """Returns why each of those that failed did so, by its stage."""
    stages = {trial.stage("outcome"): trial for trial in titled}
    pending = [trial for stage, trial in stages.items() if not is_whole(stage)]
    log.info("%d of %d trials are still to run", len(pending), len(stages))

    # A device or a language that does not exist shows here, once, and before any training.
    for trial in {(t.speech.key, t.checkpoint.revision): t for t in pending}.values():
        recordings = list(by_recording(trial.speech.everything).values())
        shares = [[u for rows in recordings[job::jobs] for u in rows] for job in range(jobs)]
        parts = {job: partial(trial.compute_features, rows) for job, rows in enumerate(shares)}
        for _, error in workers.run(parts):
            if error:
                raise error

    failures = {}
    calls = {trial: trial.outcome for trial in pending}
    for done, (trial, result) in enumerate(workers.run(calls), start=1):
        if isinstance(result, AuricleError):
            failures[trial.stage("outcome")] = str(result)
            log.error("Failed: %s: %s", titled[trial], result)
        else:
            log.info("Finished %d of %d: %s", done, len(pending), titled[trial])
    return failures


def _collect(
    trials: Sequence[Trial], failures: Mapping[Path, str], workers: Workers, timed: bool
) -> Runs:
    for trial in trials:
        if failure := failures.get(trial.stage("outcome")):
            return Runs(failure=failure)
    runs = Runs({trial.seed: trial.outcome() for trial in trials})
    if not (trials and timed):
        return runs
    if is_whole(trials[0].stage("speed")):
        return replace(runs, speed=trials[0].speed())
    # One at a time, and after all else, so that the machine is quiet.
    ((_, speed),) = workers.run({0: trials[0].speed})
    return (
        Runs(failure=str(speed)) if isinstance(speed, AuricleError) else replace(runs, speed=speed)
    )
