import sys
from pathlib import Path
from typing import Annotated

import typer

from auricle.cli.options import Exclude, Recordings, Seed


def split(
    corpus: Annotated[
        list[Path], typer.Argument(metavar="CORPUS", help="Files or folders to divide.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the three files.")],
    stratify: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Put each value of this column on every side."),
    ] = None,
    seed: Seed = 0,
    exclude: Exclude = None,
    recordings: Recordings = None,
) -> None:
    """Write train, dev and test manifests, with no participant in two of them."""
    from auricle.reviewing.corrected import split

    result = split(
        corpus, out=out, stratify=stratify, seed=seed, exclude=exclude or (), recordings=recordings
    )
    for problem in result.problems:
        print(problem, file=sys.stderr)
    for path, rows in result.sides.items():
        utterances = [row for row in rows if not (row.bare and row.end)]  # not transcripts' gaps
        labelled = sum(utterance.label is not None for utterance in utterances)
        speakers = len({utterance.person for utterance in utterances})
        print(f"{path}: utterances {len(utterances)}, labelled {labelled}, speakers {speakers}")
    raise typer.Exit(1 if any(problem.is_error for problem in result.problems) else 0)
