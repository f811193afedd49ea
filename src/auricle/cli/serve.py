from pathlib import Path
from typing import Annotated, Literal

import typer

from auricle.cli.options import Device, Language, Threads
from auricle.server.settings import (
    DEFAULT_HOST,
    DEFAULT_LIVE_BEAM,
    DEFAULT_PORT,
    DEFAULT_STREAMS,
    DEFAULT_UPLOAD_MB,
    TOKEN_VARIABLE,
)
from auricle.whisper.defaults import DEFAULT_BEAM, DEFAULT_MODEL, WIDEST_BEAM


def serve(
    model: Annotated[
        str, typer.Option(metavar="RUN|NAME", help="A run, or a stock Whisper model.")
    ] = DEFAULT_MODEL,
    host: Annotated[
        str, typer.Option(metavar="H", help="Any address but a loopback one needs a token.")
    ] = DEFAULT_HOST,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")
    ] = DEFAULT_PORT,
    profiles: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Start named speakers from here, and keep them here."),
    ] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help=f"The callers' tokens, one a line. {TOKEN_VARIABLE} can hold them too.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A name that callers reach this server by. Can be repeated."
        ),
    ] = None,
    language: Language = None,
    adapt: Annotated[
        Literal["none", "online"] | None,
        typer.Option(help="Default: online, if the run was made with `adapt --online`."),
    ] = None,
    beam: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=WIDEST_BEAM,
            help=f"The search's width for uploads. Default: the run's, or {DEFAULT_BEAM}.",
        ),
    ] = None,
    live_beam: Annotated[
        int, typer.Option(min=1, max=WIDEST_BEAM, help="The search's width for live speech.")
    ] = DEFAULT_LIVE_BEAM,
    max_upload_mb: Annotated[
        float, typer.Option(metavar="MB", help="The largest file that is taken.")
    ] = DEFAULT_UPLOAD_MB,
    max_streams: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many live streams may be open.")
    ] = DEFAULT_STREAMS,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Serve OpenAI's transcription API, live speech, and a page of live captions."""
    from auricle.server.serve import serve

    serve(
        model,
        host=host,
        port=port,
        token_file=token_file,
        allow_hosts=allow_host or (),
        profiles=profiles,
        language=language,
        adapt=adapt,
        beam=beam,
        live_beam=live_beam,
        max_upload_mb=max_upload_mb,
        max_streams=max_streams,
        device=device,
        threads=threads,
        on_ready=lambda url: print(url, flush=True),
    )
