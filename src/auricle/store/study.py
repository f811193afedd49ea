"""A study folder: features and stages as in a run, and the results of each study file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from auricle.errors import AuricleError
from auricle.files import write_atomically
from auricle.store.run import UNFINISHED, is_vacant, locked
from auricle.store.versions import refuse_newer

FORMAT = 1
RECORD = "study.json"
RESULTS = "results"


def is_study(folder: Path) -> bool:
    record = folder.resolve() / RECORD
    if not record.is_file():
        return False
    try:
        content = json.loads(record.read_bytes())
        refuse_newer(folder, content["format"], FORMAT)
    except (ValueError, KeyError, TypeError) as error:
        raise AuricleError(f"{record} is damaged, or is not Auricle's: {error}") from error
    return bool(content.keys() == {"format"})  # A user's own study.json must not pass for one.


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold the folder for writing. It must be a study's, or empty."""
    if not (is_study(folder) or is_vacant(folder)):
        raise AuricleError(f"{folder} exists and holds no study. Choose a new or an empty folder.")
    with locked(folder):
        (folder / UNFINISHED).touch(mode=0o600)
        write_atomically(folder / RECORD, json.dumps({"format": FORMAT}))
        yield
        (folder / UNFINISHED).unlink()
