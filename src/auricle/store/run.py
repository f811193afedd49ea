"""A run folder, and `run.json`, which says what it delivers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict

from auricle.corpus.folder import CORRECTIONS
from auricle.errors import AuricleError
from auricle.files import write_atomically
from auricle.store.versions import refuse_newer

FORMAT = 2
RECORD = "run.json"
FEATURES = "features"
STAGES = "stages"
_LOCK = ".lock"

Adaptation = Literal["none", "online", "batch"]


class Delivery(BaseModel):
    """A finished model. Its files are named relative to the run, so that the run can move."""

    model_config = ConfigDict(frozen=True)

    base_model: str
    revision: str
    language: str
    adapter: str
    estimator: str
    adaptation: Adaptation
    test_time: dict[str, Any] = {"jitter": 0}
    """The settings of batch adaptation. A run of format 1 has none, and had these."""
    beam: int
    trained_speakers: list[str]
    request: str
    """A digest of all that `adapt` was given."""
    inputs: str = ""
    """The same, but for the model that it started from."""
    input_errors: list[str]
    """A digest of each fault in the input that cost some speech."""


class Record(BaseModel):
    format: int = FORMAT
    dev_speakers: list[str] = []
    """Those held out when no dev corpus was given. They stay the same as the corpus grows."""
    delivery: Delivery | None = None


def is_run(path: Path) -> bool:
    return (path / RECORD).is_file()


def read_record(run: Path) -> Record:
    try:
        content = json.loads((run / RECORD).read_bytes())
        refuse_newer(run, content["format"], FORMAT)
        return Record.model_validate(content)
    except (ValueError, KeyError, TypeError) as error:
        raise AuricleError(f"{run / RECORD} is damaged, or is not Auricle's: {error}") from error


def write_record(run: Path, record: Record) -> None:
    write_atomically(run / RECORD, json.dumps(record.model_dump() | {"format": FORMAT}, indent=2))


def read_delivery(run: Path) -> Delivery:
    delivery = read_record(run).delivery
    if delivery is None:
        raise AuricleError(
            f"{run} has no model yet. Run its `auricle adapt` command again to finish it."
        )
    return delivery


def earlier_record(run: Path) -> Record:
    """What `adapt` finds at its output folder, which must be a run or hold only corrections."""
    if is_run(run):
        return read_record(run)
    if run.exists() and (not run.is_dir() or set(run.glob("[!.]*")) - {run / CORRECTIONS}):
        raise AuricleError(f"{run} exists and is not a run. Choose a new or an empty folder.")
    return Record()


@contextmanager
def locked(run: Path) -> Iterator[None]:
    """Hold the run for writing. The system drops the lock if the process is killed."""
    run.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(run / _LOCK).acquire(blocking=False)
    except Timeout:
        raise AuricleError(f"Another command is working on {run}.") from None
    with lock:
        yield
