"""A study folder: features and stages as in a run, and the results of each study file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from auricle.errors import AuricleError
from auricle.files import write_atomically
from auricle.store.run import locked
from auricle.store.versions import refuse_newer

FORMAT = 1
RECORD = "study.json"


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold the folder for writing. It must be a study's, or empty."""
    record = folder / RECORD
    if record.is_file():
        try:
            refuse_newer(folder, json.loads(record.read_bytes())["format"], FORMAT)
        except (ValueError, KeyError, TypeError) as error:
            raise AuricleError(f"{record} is damaged, or is not Auricle's: {error}") from error
    elif folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise AuricleError(f"{folder} exists and holds no study. Choose a new or an empty folder.")
    with locked(folder):
        write_atomically(record, json.dumps({"format": FORMAT}))
        yield
