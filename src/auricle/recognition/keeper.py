"""Which speakers have profiles, and bringing those up to date with what was decoded."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from auricle.corpus.naming import local_name
from auricle.corpus.utterance import Utterance
from auricle.speakers.profiles import Profile, Profiles
from auricle.store.stages import digest
from auricle.training.batches import Example

_NUMBERED = re.compile(r".*/(S|SPEAKER_?|spk)\d+|\s*", re.IGNORECASE)
_THE_END = 1e9


@dataclass
class Keeper:
    profiles: Profiles
    audio_digest: Callable[[Path], str]
    found_are_named: bool = False
    """Whether turns that were found in a recording are surely those of the speaker named for it."""
    lessons: defaultdict[Profile, list[Example]] = field(default_factory=lambda: defaultdict(list))
    """A person's text that is still to be learnt."""
    _changed: set[Profile] = field(default_factory=set)
    _visit: str = field(default_factory=lambda: uuid4().hex + uuid4().hex)
    """Stands for the recording's digest, where speech comes from memory."""

    def profile(self, row: Utterance) -> Profile | None:
        is_guessed = row.role_guessed or (row.bare and not self.found_are_named)
        if row.speaker is None or is_guessed or _NUMBERED.fullmatch(row.speaker):
            return None
        # Another folder's p01/PAR is another person.
        local = local_name(row)
        return self.profiles.open(row.speaker, (local, self._digest(row)) if local else row.speaker)

    def _digest(self, row: Utterance) -> str:
        return self.audio_digest(row.audio) if row.audio else self._visit

    def take_in(self, profile: Profile, row: Utterance) -> bool:
        """Note that the profile hears this utterance. False if it did so on an earlier occasion."""
        recording, heard = self._digest(row)[:24], profile.card.heard
        end = _THE_END if row.end is None else row.end
        if end <= profile.heard_before.get(recording, 0):
            return False
        heard[recording] = max(end, heard.get(recording, 0))
        self._changed.add(profile)
        return True

    def teach(self, profile: Profile, row: Utterance, example: Example) -> None:
        # The rest of the audio's digest is not stored, so that no text can be guessed from this.
        mark = digest([self._digest(row), row.start, row.end, example.tokens])[:12]
        known = profile.card.corrected.setdefault(self._digest(row)[:24], [])
        if mark not in known:
            known.append(mark)
            self.lessons[profile].append(example)
            self._changed.add(profile)

    def save(self, stage: str | None) -> list[str]:
        saved = [self.profiles.save(profile, stage) for profile in self._changed]
        self._changed.clear()
        self.lessons.clear()
        return sorted(filter(None, saved))
