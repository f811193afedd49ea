"""What every stored format does about one that is newer."""

from pathlib import Path

from auricle.errors import AuricleError


def refuse_newer(path: Path, found: int, known: int) -> None:
    if found > known:
        raise AuricleError(
            f"{path} was written by a newer Auricle, in format {found}. "
            f"This one reads up to format {known}: upgrade it."
        )
