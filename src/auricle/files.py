"""Knowing a file by its bytes, and writing one so that a kill never leaves half of it."""

import hashlib
import os
import tempfile
from pathlib import Path


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def nearest_existing(path: Path) -> Path:
    """The path itself, or the folder in which making it would begin."""
    return next(filter(Path.exists, (path, *path.absolute().parents)))


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, with a file that only its owner can read. Text is UTF-8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
