"""Which of a run's stages and features its last `adapt` used, and removing the others."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from auricle.errors import AuricleError
from auricle.files import write_atomically
from auricle.store.run import FEATURES, STAGES, Delivery, is_run, locked, read_delivery
from auricle.store.stages import LOCKS, remove_stage

INVENTORY = "inventory.json"
UNFINISHED = ".unfinished"
"""An empty file, which is there from the start of an `adapt` to its end."""
_STAGE = re.compile(r"[a-z]+-[0-9a-f]{24}(\.partial)?")
_FEATURES = re.compile(r"[0-9a-f]{24}\.(safetensors|json)|\..*\.tmp")


class _Inventory(BaseModel):
    request: str
    """The delivery's. An earlier release may have adapted the run since, and left this as it is."""
    used: set[str]


@dataclass(frozen=True)
class Pruned:
    stages: int
    feature_files: int
    bytes: int


def write_inventory(run: Path, delivery: Delivery, used: Iterable[str]) -> None:
    content = {"request": delivery.request, "used": sorted(used)}
    write_atomically(run / INVENTORY, json.dumps(content))


def prune(run: str | os.PathLike[str], *, everything: bool = False) -> Pruned:
    """Remove the stages and features that the run's last `adapt` did not use.

    With `everything`, all of them go but the delivered model, and a later `adapt` starts afresh.
    """
    run = Path(run)
    if not is_run(run):
        raise AuricleError(f"{run} is not a run.")
    with locked(run):
        kept = _kept(run, everything)
        stages = _stale((run / STAGES).glob("*"), _STAGE, kept)
        features = _stale((run / FEATURES).glob("??/*"), _FEATURES, kept)
        files = [*features, *(file for stage in stages for file in stage.iterdir())]
        pruned = Pruned(len(stages), len(features), sum(file.stat().st_size for file in files))
        for stage in sorted(stages, reverse=True):  # Each partial one before its finished twin.
            remove_stage(stage)
        for file in (*features, *(run / LOCKS).glob("*")):
            file.unlink()
    return pruned


def _stale(paths: Iterable[Path], ours: re.Pattern[str], kept: set[str]) -> list[Path]:
    return [path for path in paths if ours.fullmatch(path.name) and path.name not in kept]


def _kept(run: Path, everything: bool) -> set[str]:
    delivery = read_delivery(run)
    used = _used(run, delivery)
    if (run / UNFINISHED).exists() or (used is None and any(run.glob(f"{STAGES}/*.partial"))):
        raise AuricleError(
            f"The last `auricle adapt` on {run} has not finished, and may need any stage. "
            "Run it again, or run the last one that did finish, and then prune."
        )
    if used is None and not everything:
        raise AuricleError(
            f"{run} has no list of what its model was made from, so nothing is known to be stale. "
            "The next `auricle adapt` that changes it writes one. --all keeps only the model."
        )
    delivered = {Path(file).parent.name for file in (delivery.adapter, delivery.estimator)}
    return delivered if everything else delivered.union(used or ())


def _used(run: Path, delivery: Delivery) -> set[str] | None:
    try:
        inventory = _Inventory.model_validate_json((run / INVENTORY).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return inventory.used if inventory.request == delivery.request else None
