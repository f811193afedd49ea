"""Transcripts that are saved among the corrections, where their usual place is a person's."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

from auricle.files import file_digest, remove_unfinished, write_atomically

LEDGER = ".saved.json"


class SavedFiles:
    """They go to `saved/`. Once a person has edited one there, its next goes to `saved-2/`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ours: set[str] = set()
        # Without the ledger, every file counts as a person's.
        with suppress(FileNotFoundError, ValueError, TypeError):
            self._ours = set(json.loads((folder / LEDGER).read_bytes()))

    def persons(self, name: str) -> list[Path]:
        files = (folder / name for folder in takewhile(Path.exists, self._folders()))
        return list(filter(self._is_persons, files))

    def write(self, name: str, content: bytes) -> Path:
        """The journal must be held."""
        files = (folder / name for folder in self._folders())
        file = next(file for file in files if not self._is_persons(file))
        if file.exists() and file.read_bytes() == content:
            return file
        self._ours.add(hashlib.sha256(content).hexdigest())
        write_atomically(self._folder / LEDGER, json.dumps(sorted(self._ours)))
        remove_unfinished(file.parent)
        write_atomically(file, content)
        return file

    def _folders(self) -> Iterator[Path]:
        return (self._folder / ("saved" if n == 1 else f"saved-{n}") for n in count(1))

    def _is_persons(self, file: Path) -> bool:
        return file.exists() and file_digest(file) not in self._ours
