"""Results stored under a hash of their inputs. This one mechanism is resume, and sharing."""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

VERSION = 3
"""Of the algorithms, features and padding cache included. Raising it has everything done again."""
LOCKS = ".locks"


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
        making the stage, this waits for it.
        """
        finished = self.path(kind, inputs)
        self.used.add(finished.name)
        if not finished.exists():
            with FileLock(self.folder.with_name(LOCKS) / finished.name):
                if not finished.exists():
                    partial = finished.with_suffix(".partial")
                    partial.mkdir(parents=True, exist_ok=True)
                    make(partial)
                    partial.rename(finished)
        return finished

    def path(self, kind: str, inputs: object) -> Path:
        """Where the stage is, if it is finished."""
        return self.folder / f"{kind}-{digest([self.common, inputs])}"


def remove_stage(stage: Path) -> None:
    """It stops counting as finished first, so that a kill never leaves half of one that does."""
    shutil.rmtree(stage.rename(stage.with_suffix(".partial")))
