import gc
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from auricle.cli.options import Device, Exclude, Language, Recordings, Speakers, Threads
from auricle.corpus.garbage import without_collecting
from auricle.whisper.defaults import DEFAULT_BEAM, DEFAULT_MODEL, WIDEST_BEAM


def transcribe(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT", help="Recordings, manifests or folders.")
    ],
    model: Annotated[
        str, typer.Option(metavar="RUN|NAME", help="A run, or a stock Whisper model.")
    ] = DEFAULT_MODEL,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write transcripts and measures here, skipping the recordings that it already "
            "holds. Default: print the text.",
        ),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="F",
            help="Beside jsonl, a file for each recording: txt, cha, textgrid, eaf, vtt, srt, "
            "stm, ctm or trn. Can be repeated.",
        ),
    ] = None,
    speakers: Speakers = None,
    language: Language = None,
    adapt: Annotated[
        Literal["none", "online", "batch"] | None,
        typer.Option(
            help="Adapt to each speaker while decoding, or in a second pass. "
            "Default: the run's, or none."
        ),
    ] = None,
    profiles: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep named speakers' adaptation here, for later visits."),
    ] = None,
    beam: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=WIDEST_BEAM,
            help=f"The search's width; 1 is greedy. Default: the run's, or {DEFAULT_BEAM}.",
        ),
    ] = None,
    exclude: Exclude = None,
    recordings: Recordings = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Transcribe speech, with each word's times and confidence."""
    from auricle.recognition.request import Request

    request = Request.of(inputs, speakers, out, formats or (), exclude or (), recordings)

    # Importing torch makes many objects that stay for good, and each pass over them is wasted.
    with without_collecting():
        from auricle.recognition.recogniser import Recogniser

        gc.freeze()

    recogniser = Recogniser.load(model, device=device, threads=threads)
    transcripts = recogniser.answer(request, recogniser.begin(language, adapt, profiles, beam))
    for problem in transcripts.problems:
        print(problem, file=sys.stderr)
    if out:
        print(f"The transcripts are in {out}", file=sys.stderr)
    else:
        several = len({utterance.audio for utterance in request.corpus}) > 1
        for row in transcripts:
            print(f"{row.id}\t{row.text}" if several else row.text)
    raise typer.Exit(1 if any(problem.is_error for problem in transcripts.problems) else 0)
