"""Knowing a file by its bytes, and writing one privately, so that no kill leaves half of it."""

import hashlib
import os
import tempfile
from itertools import takewhile
from pathlib import Path

from auricle.errors import AuricleError

HALF_WRITTEN = ".auricle.tmp"
"""How the name of a hidden file or folder ends, if a kill may leave it behind."""


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def nearest_existing(path: Path) -> Path:
    """The path itself, or the folder in which making it would begin."""
    return next(filter(Path.exists, (path, *path.absolute().parents)))


def require_writable(folder: Path, advice: str = "Choose another folder.") -> None:
    """Refuse a folder that can neither be written to nor made. Nothing is left behind."""
    existing = nearest_existing(folder)
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise AuricleError(f"Cannot write to {existing}: {error.strerror}. {advice}") from error


def require_utf8(path: Path) -> None:
    """safetensors opens no other path. Linux in an 8-bit locale makes them."""
    try:
        os.fsencode(path.absolute()).decode()
    except UnicodeError:
        raise AuricleError(
            f"The path {str(path.absolute())!a} is not in UTF-8, so weights cannot be read there. "
            "Use folders whose names have only ASCII letters."
        ) from None


def make_private_folder(folder: Path) -> None:
    """Make it and any missing parents for their owner alone. One that exists stays as it is."""
    missing = takewhile(lambda path: not path.is_dir(), (folder, *folder.parents))
    for path in reversed(list(missing)):
        path.mkdir(mode=0o700, exist_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, with a file that only its owner can read. Text is UTF-8."""
    try:
        make_private_folder(path.parent)
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=HALF_WRITTEN)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        # It names no file if the disk is full, and otherwise the temporary one.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def remove_unfinished(folder: Path) -> None:
    """Remove what killed writers have left in this folder. Nobody else may be writing to it."""
    for path in folder.glob(f".*{HALF_WRITTEN}"):
        path.unlink()
