"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Leave out files that match. Can be repeated."),
]
Recordings = Annotated[
    Path | None,
    typer.Option(
        metavar="TABLE",
        help="A table of each recording's participant, investigator and other columns.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seed of every random choice.")]
Language = Annotated[
    str | None,
    typer.Option(metavar="CODE", help="Such as en or yue. Default: the run's, or detected."),
]
Speakers = Annotated[
    str | None,
    typer.Option(
        metavar="N|channels|RTTM",
        help="Who speaks in recordings that have no timed transcript: their number, one on each "
        "channel, or an RTTM file. Default: found by their voices.",
    ),
]
Device = Annotated[
    str | None,
    typer.Option(metavar="D", help="cpu, cuda or cuda:N. Default: a GPU if there is one."),
]
Threads = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="CPU threads. Default: one a core.")
]
