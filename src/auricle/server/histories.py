"""Keeping each caller's speakers apart, and only so many of them."""

from collections import Counter
from dataclasses import dataclass, field
from uuid import uuid4

from auricle.corpus.utterance import Utterance
from auricle.recognition.adapting import Adapting
from auricle.recognition.keeper import Keeper
from auricle.speakers.profiles import Profile, Profiles

MOST_HISTORIES = 256


@dataclass(frozen=True)
class Voice:
    """Whose history some speech belongs to."""

    caller: str | None
    speaker: str | None
    occasion: str | None
    """Set if the history ends with one request or connection."""

    @property
    def name(self) -> str:
        """For the recogniser, to which it cannot be any other caller's speaker."""
        return self.occasion or f"{self.caller} {self.speaker}"


@dataclass
class _CallersKeeper(Keeper):
    """A caller's speaker has a profile of their own, which starts from the one that `transcribe`
    made under that name. Nothing that a caller sends reaches that one."""

    opened: dict[str, tuple[Voice, Profile]] = field(default_factory=dict)

    def open(self, voice: Voice) -> None:
        if voice.speaker is None:
            return
        profiles = Profiles(self.profiles.folder, self.profiles.model, self.profiles.title)
        profile = taught = profiles.open(voice.speaker, voice.speaker)
        if voice.name in self.opened:
            _, profile = self.opened[voice.name]
        elif not voice.occasion:
            profile = profiles.open(voice.speaker, ("caller", voice.caller, voice.speaker))
            profile.summary = profile.summary or taught.summary
            profile.heard_before.clear()  # Or the rest of this visit would pass for a repeat.
        profile.offset = taught.offset
        self.opened[voice.name] = voice, profile

    def profile(self, row: Utterance) -> Profile | None:
        return self.opened[row.person][1] if row.person in self.opened else None

    def take_in(self, profile: Profile, row: Utterance) -> bool:
        voice, _ = self.opened[row.person]
        return not voice.occasion and super().take_in(profile, row)


class Histories:
    """But for `voice`, use it only from the thread that decodes."""

    def __init__(self, adapting: Adapting) -> None:
        self._adapting = adapting
        self._keeper = None
        if given := adapting.keeper:
            adapting.keeper = self._keeper = _CallersKeeper(given.profiles, given.audio_digest)
        self._lasting: dict[Voice, None] = {}
        """From the one that has been silent longest."""

    def voice(self, caller: str | None, speaker: str | None) -> Voice:
        lasts = caller and speaker and self._adapting.mode == "online"
        return Voice(caller, speaker, None if lasts else uuid4().hex)

    def open(self, voice: Voice, is_first: bool) -> None:
        """Before each utterance. A request's first one picks up newly learnt corrections."""
        if self._keeper and (is_first or voice.name not in self._keeper.opened):
            self._keeper.open(voice)
        if not voice.occasion:
            self._lasting.pop(voice, None)
            self._lasting[voice] = None

    def trim(self) -> None:
        """The caller who has most speakers loses one, so that nobody can push out another's."""
        while len(self._lasting) > MOST_HISTORIES:
            [(caller, _)] = Counter(voice.caller for voice in self._lasting).most_common(1)
            self.forget(next(voice for voice in self._lasting if voice.caller == caller))

    def forget(self, voice: Voice) -> None:
        self._adapting.forget(voice.name)
        self._lasting.pop(voice, None)
        if self._keeper:
            self._keeper.opened.pop(voice.name, None)
