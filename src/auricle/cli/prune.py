from pathlib import Path
from typing import Annotated

import typer


def prune(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that adapt or study wrote.")],
    everything: Annotated[
        bool,
        typer.Option(
            "--all",
            help="Remove all features, and every stage but the delivered models. "
            "A later change then starts afresh.",
        ),
    ] = False,
) -> None:
    """Remove the stages and features that a run or a study no longer uses."""
    from rich.filesize import decimal

    from auricle.store.inventory import prune

    gone = prune(run, everything=everything)
    print(f"Freed {decimal(gone.bytes)}: {gone.stages} stages, {gone.feature_files} feature files.")
