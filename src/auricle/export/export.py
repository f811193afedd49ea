"""`export_model`: from a run to a folder that another library loads."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import get_args

from auricle.errors import AuricleError
from auricle.export.card import CARD, render_card
from auricle.export.folder import new_folder, require_empty
from auricle.export.left_behind import left_behind
from auricle.export.source import Source
from auricle.export.targets import Target
from auricle.progress import log


@dataclass(frozen=True)
class Export:
    path: Path
    left_behind: list[str]
    """What the run has in Auricle, and the export lacks."""

    @property
    def card(self) -> Path:
        return self.path / CARD


def export_model(run: str | os.PathLike[str], *, to: Target, out: str | os.PathLike[str]) -> Export:
    """Write the model that a run delivers, with a model card, to a new or an empty folder."""
    if to not in get_args(Target):
        raise AuricleError(f"to must be one of: {', '.join(get_args(Target))}.")
    path = Path(out).resolve()
    require_empty(path)
    source = Source.load(Path(run))
    write = _writer(to)
    with new_folder(path) as folder:
        write(source, folder)
        (folder / CARD).write_text(render_card(source, to), encoding="utf-8")

    if source.adapter.lora:
        log.warning("Weights trained on health data can leak it: guard them like the recordings.")
    else:
        log.warning("%s delivers the stock model, so the export changes no weights.", Path(run))
    if to == "peft" and not source.hub_name:
        log.warning("Load it on %s, which it does not name.", source.delivery.base_model)
    return Export(Path(out), left_behind(source))


def _writer(target: Target) -> Callable[[Source, Path], None]:
    try:
        write: Callable[[Source, Path], None] = import_module(f"auricle.export.{target}").write
    except ImportError as error:
        raise AuricleError(
            f"Exporting to {target} needs a library that is missing or too old ({error}). "
            "In Auricle's folder, run: pip install '.[export]'"
        ) from error
    return write
