"""What is kept of a named speaker from one visit to the next. It holds no audio and no text."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from torch import Tensor

from auricle.errors import AuricleError
from auricle.progress import log
from auricle.speakers.online import Summary
from auricle.store.profiles import Card, ProfileFolder, read_card, staged_file
from auricle.whisper.tensors import load_tensors, save_tensors


@dataclass(eq=False)
class Profile:
    file: Path
    card: Card
    offset: Tensor | None = None
    """Of the speaker's prompt, fitted in batch adaptation or to corrections."""
    summary: Summary | None = None
    heard_before: dict[str, float] = field(default_factory=dict)
    """What it had heard when it was opened. Hearing that again changes nothing."""
    has_learnt: bool = False
    """Whether its offset has been fitted to a person's text."""
    is_stored: bool = False

    def forget_if_deleted(self) -> bool:
        """A profile that is deleted while it is in use must not come back."""
        if not self.is_stored or self.file.parent.exists():
            return False
        card = Card(speaker=self.card.speaker, model=self.card.model, updated=date.today())
        vars(self).update(vars(Profile(self.file, card)))
        return True


@dataclass
class Profiles:
    """One model's view of a folder of profiles."""

    folder: ProfileFolder
    model: object
    title: str
    _opened: dict[object, Profile] = field(default_factory=dict)

    def open(self, speaker: str, person: object) -> Profile:
        """`person` is what tells this speaker from others of their name."""
        if person not in self._opened:
            try:
                self._opened[person] = self._load(speaker, self.folder.file(person, self.model))
            except AuricleError as error:
                raise AuricleError(f"The profile of {speaker} cannot be used. {error}") from error
        return self._opened[person]

    def _load(self, speaker: str, file: Path) -> Profile:
        if not file.exists():
            if any(file.parent.glob("*.safetensors")):
                log.warning(
                    "The profile of %s belongs to another model, so this one starts afresh. "
                    "The other is kept.",
                    speaker,
                )
            return Profile(file, Card(speaker=speaker, model=self.title, updated=date.today()))
        card, (tensors, _) = read_card(file), load_tensors(file)
        summary = Summary(tensors["summary"], card.seconds) if "summary" in tensors else None
        offset = tensors.get("offset")
        return Profile(file, card, offset, summary, dict(card.heard), bool(card.corrected), True)

    def save(self, profile: Profile, stage: str | None) -> str | None:
        """Returns the name within the folder of what it wrote, if there was anything to keep."""
        profile.forget_if_deleted()
        tensors = {} if profile.offset is None else {"offset": profile.offset}
        if profile.summary:
            tensors["summary"], profile.card.seconds = profile.summary.mean, profile.summary.seconds
        if not tensors:
            return None
        profile.card.updated = date.today()
        file = staged_file(profile.file, stage) if stage else profile.file
        save_tensors(file, tensors, profile.card.model_dump(mode="json"))
        profile.is_stored, profile.has_learnt = True, bool(profile.card.corrected)
        return file.relative_to(self.folder.path).as_posix()
