"""`auricle score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from auricle.cli.options import Exclude, Json, Recordings


def score(
    reference: Annotated[Path, typer.Argument(metavar="REF", help="What people transcribed.")],
    hypotheses: Annotated[
        list[Path], typer.Argument(metavar="HYP", help="A file or folder for each system.")
    ],
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Break errors down by speaker, or any column of REF. Can be repeated.",
        ),
    ] = None,
    as_json: Json = False,
    language: Annotated[
        str | None,
        typer.Option(
            metavar="CODE", help="The language of numerals. Default: REF's, or by its script."
        ),
    ] = None,
    exclude: Exclude = None,
    recordings: Recordings = None,
) -> None:
    """Give word or character error rates, and test whether systems really differ."""
    from auricle.reviewing.corrected import score as score_systems
    from auricle.scoring.tables import as_text

    scores = score_systems(
        reference,
        *hypotheses,
        by=by or (),
        exclude=exclude or (),
        recordings=recordings,
        language=language,
    )
    for problem in scores.problems:
        typer.echo(problem, err=True)
    typer.echo(
        json.dumps(scores.to_json(), indent=2, ensure_ascii=False) if as_json else as_text(scores)
    )
    if any(problem.is_error for problem in scores.problems):
        raise typer.Exit(1)
