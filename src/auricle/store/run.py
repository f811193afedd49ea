"""A run folder, and `run.json`, which says what it delivers."""

import errno
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict

from auricle.corpus.folder import CORRECTIONS
from auricle.errors import AuricleError
from auricle.files import make_private_folder, require_utf8, write_atomically
from auricle.store.versions import refuse_newer

FORMAT = 2
RECORD = "run.json"
FEATURES = "features"
STAGES = "stages"
UNFINISHED = ".unfinished"
"""An empty file, which is there from the start of an `adapt` or a `study` to its end."""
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
    had_labels: bool = True
    validated: bool = True
    """Whether there were people's transcripts to train it on, and to score it on."""
    trained_recordings: list[str] = []
    inherited_recordings: list[str] = []
    """Digests of those that it learnt from: in its corpus, and only in its ancestors' corpora."""


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")  # A user's own run.json must not pass for one.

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
    if is_run(run.resolve()):
        return read_record(run.resolve())
    if not is_vacant(run, CORRECTIONS):
        raise AuricleError(f"{run} exists and is not a run. Choose a new or an empty folder.")
    return Record()


def is_vacant(folder: Path, *allowed: str) -> bool:
    """Whether it is new, or holds nothing that writing there could replace."""
    folder = folder.resolve()  # `corpus/new/..` is the corpus, once `new` is made.
    if not folder.is_dir():
        return not folder.exists()
    return all(each.name.startswith(".") or each.name in allowed for each in folder.iterdir())


@contextmanager
def locked(run: Path) -> Iterator[None]:
    """Hold the run for writing. The system drops the lock if the process is killed."""
    require_utf8(run)
    try:
        make_private_folder(run)
        lock = FileLock(run / _LOCK, mode=0o600).acquire(blocking=False)
    except Timeout:
        raise AuricleError(f"Another command is working on {run}.") from None
    except OSError as error:
        raise AuricleError(f"Cannot write to {run}: {error.strerror}.") from error
    with lock:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise AuricleError(
                f"There is no room to write {run}: {error.strerror}. Make some, and run the same "
                "command again. What was finished is kept."
            ) from error
