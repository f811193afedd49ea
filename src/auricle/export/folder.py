"""Writing a folder so that nothing is overwritten, and a failure leaves nothing."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from auricle.errors import AuricleError
from auricle.store.run import locked


def require_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or set(out.iterdir()) - {_scratch(out)}):
        raise AuricleError(f"{out} is not empty. Choose a new or an empty folder.")


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose files become those of `out` once they are all written."""
    scratch = _scratch(out)
    folder = scratch / "export"
    with locked(scratch):
        shutil.rmtree(folder, ignore_errors=True)  # of a command that was killed
        folder.mkdir()
        try:
            yield folder
            require_empty(out)
            # The weights come last, so that no library can load a part of the export.
            files = sorted(folder.iterdir(), key=lambda file: file.stat().st_size)
            for file in files:
                file.chmod(0o600)
            if not out.exists():
                folder.chmod(0o700)
                folder.rename(out)
                return
            # It may be a mount point or the working folder, so it is filled and not replaced.
            for file in files:
                file.rename(out / file.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _scratch(out: Path) -> Path:
    return (out if out.exists() else out.parent) / f".{out.name}.partial"
