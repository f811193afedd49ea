"""A folder of speakers' profiles: a folder for each speaker, with a file for each model.

Folders are named by a digest, so that any name is safe and none shows in a listing. A changed
profile can be staged beside its file, and so goes with the folder if that is deleted meanwhile.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from auricle.errors import AuricleError
from auricle.files import require_utf8
from auricle.progress import log
from auricle.store.stages import digest
from auricle.store.versions import refuse_newer

FORMAT = 1
_PREFIX = "speaker-"


class Card(BaseModel):
    """All that a profile holds besides its vectors."""

    format: int = FORMAT
    speaker: str
    model: str
    """For people to read. The file's name is what ties it to its model."""
    updated: date
    seconds: float = 0
    """Of the speech in its summary."""
    heard: dict[str, float] = {}
    """By each recording's digest, the time up to which it has been taken in."""
    corrected: dict[str, list[str]] = {}
    """By each recording's digest, a digest of each corrected utterance that was learnt."""


@dataclass(frozen=True)
class ProfileFolder:
    path: Path

    def __post_init__(self) -> None:
        require_utf8(self.path)
        if self.path.exists() and not self.path.is_dir():
            raise AuricleError(f"{self.path} is a file, and profiles need a folder.")

    def file(self, person: object, model: object) -> Path:
        return self.path / f"{_PREFIX}{digest(person)}" / f"{digest(model)}.safetensors"

    def files(self, pattern: str = "*.safetensors") -> Iterator[Path]:
        return iter(sorted(self.path.glob(f"{_PREFIX}*/{pattern}")))

    def commit(self, staged: Iterable[str]) -> None:
        """Put staged profiles in place, but for those that have been committed or deleted."""
        for file in (self.path / name for name in staged):
            with suppress(FileNotFoundError):
                file.replace(file.with_suffix("").with_suffix(".safetensors"))

    def discard(self, staged: Iterable[str]) -> None:
        for name in staged:
            (self.path / name).unlink(missing_ok=True)


def staged_file(file: Path, stage: str) -> Path:
    return file.with_suffix(f".{stage}.staged")


def read_card(file: Path) -> Card:
    try:
        with safe_open(file, "np") as opened:
            content = json.loads(opened.metadata()["note"])
        refuse_newer(file, content["format"], FORMAT)
        return Card.model_validate(content)
    except (SafetensorError, ValidationError, ValueError, KeyError, TypeError) as error:
        raise AuricleError(f"{file} is damaged: {error}") from error


def list_profiles(profiles: str | Path) -> list[Card]:
    """A card for each speaker and model."""
    cards = map(read_card, _existing(profiles).files())
    return sorted(cards, key=lambda card: (card.speaker, card.updated))


def delete_profile(profiles: str | Path, speaker: str) -> None:
    """Remove all that is kept of a speaker, for every model."""
    folder = _existing(profiles)
    # By the name alone a damaged profile is found too. One that belongs to a recording is not.
    homes = {folder.file(speaker, None).parent}
    alike = set()
    for file in folder.files("*"):
        with suppress(AuricleError, OSError):
            name = read_card(file).speaker
            homes |= {file.parent} if name == speaker else set()
            alike |= {name} if name.endswith(f"/{speaker}") else set()
    if alike:
        log.warning("These may be the same person, and are kept: %s", ", ".join(sorted(alike)))
    if not (found := [home for home in homes if home.exists()]):
        raise AuricleError(f"{profiles} holds no profile of {speaker}.")
    for home in found:
        shutil.rmtree(home)


def _existing(profiles: str | Path) -> ProfileFolder:
    if not Path(profiles).is_dir():
        raise AuricleError(f"There is no folder {profiles}.")
    return ProfileFolder(Path(profiles))
