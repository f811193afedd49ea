import json
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from auricle.cli.options import Exclude, Json, Recordings


def check(
    corpus: Annotated[
        list[Path], typer.Argument(metavar="CORPUS", help="Files or folders to check.")
    ],
    exclude: Exclude = None,
    recordings: Recordings = None,
    as_json: Json = False,
) -> None:
    """Summarise a corpus, and name each problem by file and line."""
    from auricle.reviewing.corrected import check

    summary = check(corpus, exclude=exclude or (), recordings=recordings)
    errors = sum(problem.is_error for problem in summary.problems)
    if as_json:
        print(json.dumps(summary.to_json(), indent=2))
    else:
        for problem in summary.problems:
            print(problem)
        print(f"Utterances  {summary.utterances}")
        print(f"Labelled    {summary.labelled}")
        print(f"Speakers    {summary.speakers}")
        print(f"Duration    {timedelta(seconds=round(summary.seconds))}")
        print(f"Errors      {errors}")
        print(f"Warnings    {len(summary.problems) - errors}")
    raise typer.Exit(1 if errors else 0)
