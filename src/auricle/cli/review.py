import sys
from pathlib import Path
from typing import Annotated

import typer

from auricle.cli.options import Device, Exclude, Language, Recordings, Speakers, Threads
from auricle.whisper.defaults import DEFAULT_MODEL


def review(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="RUN|CORPUS", help="A run, a folder that transcribe wrote, or any corpus."
        ),
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Where the recordings are now, if they have moved."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN",
            help="Keep a corpus's corrections in the run that you will adapt into. "
            "Default: in the corpus.",
        ),
    ] = None,
    model: Annotated[
        str,
        typer.Option(metavar="NAME|RUN", help="What drafts a corpus that has no transcripts."),
    ] = DEFAULT_MODEL,
    language: Language = None,
    speakers: Speakers = None,
    exclude: Exclude = None,
    recordings: Recordings = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Correct transcripts in the browser. The next adapt learns from the corrections."""
    from auricle.server.review import review

    def show(link: str) -> None:
        print("Open this link in your browser. Ctrl-C stops the page.", file=sys.stderr)
        print(link, flush=True)

    review(
        source,
        port=port,
        on_ready=show,
        corpus=corpus,
        out=out,
        model=model,
        language=language,
        speakers=speakers,
        exclude=exclude or (),
        recordings=recordings,
        device=device,
        threads=threads,
    )
