import sys
from pathlib import Path
from typing import Annotated

import typer

from auricle.cli.options import Device, Threads


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to put the run and the transcripts.")
    ] = Path("auricle-demo"),
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Try Auricle on a small synthetic sample.

    It downloads whisper-tiny, adapts it in a few minutes, and shows the error before and after.
    """
    print("Adapting whisper-tiny to a sample of synthetic, slow, unsteady speech.", file=sys.stderr)
    from auricle.demo.demo import demo

    result = demo(out, device, threads)
    before, after = result.scores.systems
    print("Word error rate on three speakers whom the model has not heard:")
    print(f"  before adapting  {before.error_rate:5.1f}%")
    print(f"  after adapting   {after.error_rate:5.1f}%")
    print("The speech is synthetic, so these figures say nothing about real older adults.")
    print(f"Transcripts: {out / 'before'} and {out / 'after'}")
    print(f"Report: {result.run.report}")
