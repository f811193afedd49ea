from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auricle.cli.options import Device, Exclude, Language, Recordings, Seed, Speakers, Threads
from auricle.whisper.defaults import DEFAULT_MODEL

if TYPE_CHECKING:
    from auricle.adaptation.adapt import Run
    from auricle.adaptation.estimate import Estimate
    from auricle.adaptation.findings import Findings


def adapt(
    corpus: Annotated[
        list[Path], typer.Argument(metavar="CORPUS", help="Speech, some of it transcribed.")
    ],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The folder for the model and report.")],
    dev: Annotated[
        Path | None,
        typer.Option(
            metavar="CORPUS",
            help="Other speakers' transcribed speech, to choose the model by. "
            "Default: a fifth of the labelled participants.",
        ),
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME|RUN", help="A Whisper model, or a run, to start from.")
    ] = DEFAULT_MODEL,
    language: Language = None,
    labelled_speakers: Annotated[
        str | None,
        typer.Option(
            metavar="FRACTION|FILE",
            help="Hide the text of all but this share of the speakers, or those in this file.",
        ),
    ] = None,
    recipe: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE",
            help="default, supervised, baseline, paper, paper-online, or a TOML file.",
        ),
    ] = "default",
    online: Annotated[
        bool, typer.Option("--online", help="Also train the network that adapts while decoding.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only estimate the time, disk and memory it needs.")
    ] = False,
    seed: Seed = 0,
    speakers: Speakers = None,
    exclude: Exclude = None,
    recordings: Recordings = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Adapt Whisper to a corpus. The same command resumes an interrupted run."""
    from auricle.adaptation.adapt import Run, adapt

    run = adapt(
        corpus,
        out=out,
        dev=dev,
        model=model,
        language=language,
        labelled_speakers=None if labelled_speakers is None else _share_or_file(labelled_speakers),
        recipe=recipe,
        online=online,
        seed=seed,
        speakers=speakers,
        exclude=exclude or (),
        recordings=recordings,
        device=device,
        threads=threads,
        dry_run=dry_run,
    )
    if isinstance(run, Run):
        _summarise(run)
    else:
        _show(run, out)
    raise typer.Exit(1 if run.input_errors else 0)


def _share_or_file(text: str) -> float | Path:
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return Path(text)


def _show(estimate: Estimate, out: Path) -> None:
    import shutil

    from rich.filesize import decimal

    from auricle.files import nearest_existing

    def clock(seconds: float) -> str:
        return f"{seconds / 3600:.1f} hours" if seconds > 7200 else f"{seconds / 60:.1f} minutes"

    if not estimate.seconds:
        print(f"Nothing is left to do in {out}.")
        return
    free = shutil.disk_usage(nearest_existing(out)).free
    print(
        f"Speech  {estimate.trained_hours:.2f} hours to train on, "
        f"{estimate.decoded_hours:.2f} to decode\n"
        f"Time    about {clock(estimate.seconds)} (CPU time {clock(estimate.cpu_seconds)})\n"
        f"Disk    about {decimal(estimate.disk_bytes)} more ({decimal(free)} is free)\n"
        f"Memory  at least {decimal(estimate.memory_bytes)}"
        + (f", and {decimal(gpu)} on the GPU" if (gpu := estimate.gpu_memory_bytes) else "")
    )


def _summarise(run: Run) -> None:
    findings = run.findings
    if findings.validated:
        _show_errors(findings)
    else:
        print(f"Unvalidated: no dev speech has scored the delivered model ({findings.delivered}).")
    if findings.corrections:
        print(f"Corrections taken as labels: {findings.corrections}")
    print(f"Report: {run.report}")
    if findings.queued:
        print(f"To correct the most doubtful speech: auricle review {run.path}")


def _show_errors(findings: Findings) -> None:
    print(f"{'Model':<14}Dev {findings.unit} error")
    for each in findings.rounds:
        mark = "  delivered" if each.name == findings.delivered else ""
        print(f"{each.name:<14}{each.error_rate:5.1f}%{mark}")
    start = findings.rounds[0]
    if findings.delivered == start.name and any(
        each.error_rate < start.error_rate for each in findings.rounds
    ):
        print("The lower rates may be chance. More transcribed dev speech would tell.")
    for mode in findings.modes:
        mark = "  the default" if mode.mode == findings.adaptation else ""
        print(f"{'+ ' + mode.mode:<14}{mode.error_rate:5.1f}%{mark}")
