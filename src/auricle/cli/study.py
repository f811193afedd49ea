from pathlib import Path
from typing import Annotated

import typer

from auricle.cli.options import Device, Exclude, Recordings

_Corpus = Annotated[Path | None, typer.Option(metavar="CORPUS", help="In place of the file's.")]


def study(
    files: Annotated[
        list[Path], typer.Argument(metavar="STUDY.toml", help="Each lists systems to compare.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the shared stages and the results.")
    ],
    train: _Corpus = None,
    dev: _Corpus = None,
    eval: _Corpus = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="For each system that names none itself.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="In place of the file's.")
    ] = None,
    seed: Annotated[
        list[int] | None,
        typer.Option(min=0, help="For each system that names none itself. Can be repeated."),
    ] = None,
    exclude: Exclude = None,
    recordings: Recordings = None,
    jobs: Annotated[int, typer.Option(min=1, help="How many systems to run at once.")] = 1,
    device: Device = None,
    threads: Annotated[
        int | None, typer.Option(min=1, help="CPU threads a job. Default: its share of the cores.")
    ] = None,
) -> None:
    """Compare systems over seeds, and write tables and a report. The same command resumes."""
    from auricle.study.run import run_study
    from auricle.study.table_formats import as_markdown
    from auricle.study.tables import tables

    runs = run_study(
        *files,
        out=out,
        train=train,
        dev=dev,
        eval=eval,
        model=model,
        language=language,
        seeds=seed,
        exclude=exclude or (),
        recordings=recordings,
        jobs=jobs,
        device=device,
        threads=threads,
    )
    for run in runs:
        for table in tables(run.results).values():
            print(table.title, as_markdown(table), sep="\n\n")
        print(f"Report: {run.report}\n")
    raise typer.Exit(1 if any(run.results.faults for run in runs) else 0)
