"""One piece of speech, as a run learns from it or is scored on it."""

from dataclasses import dataclass, replace

from auricle.adaptation.feature_store import Piece
from auricle.corpus.naming import local_name
from auricle.corpus.participants import known_as
from auricle.corpus.utterance import Utterance


@dataclass(frozen=True, slots=True)
class Item:
    piece: Piece
    recording: str
    """Its digest."""
    speaker: str
    """A name or, for a speaker known in one recording only, one made from its digest."""
    known_as: str
    """What the run remembers of the speaker, to say later that it trained on them."""
    role: str | None
    reference: str | None
    """A person's text. For unlabelled speech it is hidden, and only the report reads it."""

    @property
    def key(self) -> tuple[str, str]:
        return self.piece.key, self.speaker

    def spoken_by(self, row: Utterance) -> Item:
        local = local_name(row)
        speaker = f"{self.recording}/{local}" if local else row.speaker or self.recording
        known = known_as(row) or self.recording
        return replace(self, speaker=speaker, known_as=known, role=row.role)
