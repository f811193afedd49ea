"""Results stored under a hash of their inputs. This one mechanism is resume, and sharing."""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from auricle.files import file_digest, make_private_folder, remove_unfinished, write_atomically
from auricle.progress import log

VERSION = 3
"""Of the algorithms, features and padding cache included. Raising it has everything done again."""
LOCKS = ".locks"
CHECKSUMS = "checksums.json"


def digest(inputs: object) -> str:
    """A name for any JSON value."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Stages:
    folder: Path
    common: object
    """Inputs that every stage has, such as the base model and the algorithms' version."""
    used: set[str] = field(default_factory=set, compare=False)
    """The names of the stages that have been asked for."""

    def get(self, kind: str, inputs: object, make: Callable[[Path], None]) -> Path:
        """The finished stage's folder, whose name stands for it among a later stage's inputs.

        `inputs` must hold all that the result depends on, and no paths. `make` fills a folder, in
        which it finds whatever it had saved if it was interrupted before. If another process is
        making the stage, this waits for it. A stage that has been damaged is made again.
        """
        finished = self.path(kind, inputs)
        if not (finished.exists() if finished.name in self.used else is_whole(finished)):
            make_private_folder(locks := self.folder.with_name(LOCKS))
            with FileLock(locks / finished.name, mode=0o600):
                if not is_whole(finished):
                    _build(finished, make)
        self.used.add(finished.name)
        return finished

    def path(self, kind: str, inputs: object) -> Path:
        """Where the stage is, if it is finished."""
        return self.folder / f"{kind}-{digest([self.common, inputs])}"


def is_whole(stage: Path) -> bool:
    """Whether it is finished, and its files are as they were then."""
    try:
        if not (stage / CHECKSUMS).exists():  # They are optional in the stored format.
            return any(stage.iterdir())
        checksums = json.loads((stage / CHECKSUMS).read_bytes())
        return all(file_digest(stage / name) == checksums[name] for name in checksums)
    except FileNotFoundError, ValueError:
        return False


def remove_stage(stage: Path) -> None:
    """It stops counting as finished first, so that a kill never leaves half of one that does."""
    partial = stage.with_suffix(".partial")
    if stage != partial and partial.exists():
        shutil.rmtree(partial)
    shutil.rmtree(stage.rename(partial))


def _build(finished: Path, make: Callable[[Path], None]) -> None:
    if finished.exists():
        log.warning("%s is damaged, so it is made again.", finished)
        remove_stage(finished)
    partial = finished.with_suffix(".partial")
    make_private_folder(partial)
    remove_unfinished(partial)
    (partial / CHECKSUMS).unlink(missing_ok=True)
    make(partial)
    # Other programs leave hidden files about, such as .DS_Store, and change them.
    checksums = {file.name: file_digest(file) for file in sorted(partial.glob("[!.]*"))}
    write_atomically(partial / CHECKSUMS, json.dumps(checksums))
    partial.rename(finished)
