from pathlib import Path
from typing import Annotated

import typer

from auricle.export.targets import Target


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that adapt wrote.")],
    to: Annotated[
        Target,
        typer.Option(help="A merged model, a LoRA adapter, or a model for faster-whisper."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or an empty folder.")],
) -> None:
    """Write a run's model for another library, with a model card."""
    from auricle.export.export import export_model

    result = export_model(run, to=to, out=out)
    print(f"Exported to {result.path}. {result.card} shows how to use it.\nLeft behind:")
    for thing in result.left_behind:
        print(f"- {thing}")
