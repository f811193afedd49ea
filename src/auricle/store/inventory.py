"""Which stages and features a run or a study still uses, and removing the others."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from auricle.errors import AuricleError
from auricle.files import HALF_WRITTEN, write_atomically
from auricle.store.run import FEATURES, STAGES, UNFINISHED, Delivery, is_run, locked, read_delivery
from auricle.store.stages import LOCKS, remove_stage
from auricle.store.study import RESULTS, is_study

INVENTORY = "inventory.json"
_LEFTOVERS = f".*{HALF_WRITTEN}"
_STAGE = re.compile(r"[a-z]+-[0-9a-f]{24}(\.partial)?")
_FEATURES = re.compile(rf"[0-9a-f]{{24}}\.(safetensors|json)|\..*{re.escape(HALF_WRITTEN)}")


class _Inventory(BaseModel):
    request: str
    """The delivery's. An earlier release may have adapted the run since, and left this as it is."""
    used: set[str]


class StudyInventory(BaseModel):
    """Of one study file's results."""

    used: set[str]
    delivered: set[str]
    """The stages of its trials' outcomes and last models."""
    recordings: set[str]
    is_outdated: bool = False
    """Whether some of its recordings have since been taken out of another study in the folder."""


_Studies = TypeAdapter(dict[str, StudyInventory])


@dataclass(frozen=True)
class Pruned:
    stages: int
    feature_files: int
    bytes: int


def write_inventory(run: Path, delivery: Delivery, used: Iterable[str]) -> None:
    content = {"request": delivery.request, "used": sorted(used)}
    write_atomically(run / INVENTORY, json.dumps(content))


def write_study_inventories(folder: Path, new: Mapping[str, StudyInventory]) -> None:
    """Those of the folder's other study files stay."""
    studies, gone = _studies(folder), set[str]()
    for name in studies.keys() & new.keys():
        gone |= studies[name].recordings - new[name].recordings
    for study in studies.values():
        study.is_outdated |= bool(study.recordings & gone)
    write_atomically(folder / INVENTORY, _Studies.dump_json({**studies, **new}))


def prune(run: str | os.PathLike[str], *, everything: bool = False) -> Pruned:
    """Remove the stages and features that a run's last `adapt`, or a study's results, do not use.

    With `everything`, all of them go but the delivered models, and later changes start afresh.
    """
    run = Path(run)
    if not (is_run(run) or is_study(run)):
        raise AuricleError(f"{run} is not a run or a study.")
    with locked(run):
        kept = (_kept if is_run(run) else _kept_of_study)(run, everything)
        stages = _stale((run / STAGES).glob("*"), _STAGE, kept)
        features = _stale((run / FEATURES).glob("??/*"), _FEATURES, kept)
        leftovers = [*run.glob(_LEFTOVERS), *run.glob(f"{RESULTS}/*/{_LEFTOVERS}")]
        size = sum(map(_size, (*stages, *features, *leftovers)))
        for stage in sorted(stages, reverse=True):  # Each partial one before its finished twin.
            remove_stage(stage)
        for path in (*features, *leftovers, *(run / LOCKS).glob("*")):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
    return Pruned(len(stages), len(features), size)


def _size(path: Path) -> int:
    return sum(map(_size, path.iterdir())) if path.is_dir() else path.stat().st_size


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
    except FileNotFoundError, ValidationError:
        return None
    return inventory.used if inventory.request == delivery.request else None


def _kept_of_study(folder: Path, everything: bool) -> set[str]:
    if (folder / UNFINISHED).exists():
        raise AuricleError(
            f"The last `auricle study` on {folder} has not finished, and may need any stage. "
            "Run it again, and then prune."
        )
    known = _studies(folder)
    names = sorted(each.name for each in (folder / RESULTS).glob("*") if each.is_dir())
    if outdated := [name for name in names if name not in known or known[name].is_outdated]:
        raise AuricleError(
            f"These results in {folder / RESULTS} may come from recordings that have since been "
            f"removed: {', '.join(outdated)}. Run their studies again or delete them, and then "
            "prune."
        )
    studies = {name: known[name] for name in names}
    write_atomically(folder / INVENTORY, _Studies.dump_json(studies))
    return set().union(*(each.delivered if everything else each.used for each in studies.values()))


def _studies(folder: Path) -> dict[str, StudyInventory]:
    try:
        return _Studies.validate_json((folder / INVENTORY).read_bytes())
    except FileNotFoundError, ValidationError:
        return {}
