"""Decoding in one of the modes of adaptation, from and into the speakers' profiles."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from torch import Tensor

from auricle.confidence.estimator import Estimator
from auricle.corpus.naming import local_name
from auricle.corpus.utterance import Utterance
from auricle.recognition.batch_adaptation import adapt_to_speakers, pseudo_labelled
from auricle.recognition.hypotheses import hypothesise
from auricle.recognition.keeper import Keeper
from auricle.recognition.online import OnlineDecoder, Past
from auricle.scoring.normalise import spoken_form
from auricle.speakers.profiles import Profile
from auricle.store.run import Adaptation
from auricle.training.adapter import Adapter
from auricle.training.batches import Example
from auricle.training.settings import DEFAULT_FITTING, Fitting
from auricle.whisper.decoding import Hypothesis
from auricle.whisper.model import Model


@dataclass
class Adapting:
    model: Model
    adapter: Adapter
    estimator: Estimator
    mode: Adaptation
    beam: int
    fitting: Fitting
    keeper: Keeper | None
    audio_digest: Callable[[Path], str]
    recalled: dict[str, Past] = field(default_factory=dict, init=False)
    """From an interrupted command, until each of these speakers is heard again."""
    _online: OnlineDecoder | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        if self.keeper:
            self.adapter = self.adapter.with_prompts(self.model, deep=True)
        if self.mode == "online":
            self._online = OnlineDecoder(self.model, self.adapter)

    def decode(
        self,
        rows: Sequence[Utterance],
        features: Sequence[Tensor],
        languages: Sequence[str],
        texts: Sequence[str | None],
    ) -> Iterator[tuple[int, Hypothesis]]:
        """A person's `texts` change nothing here. Profiles learn them later, in `remember`."""
        speakers = list(map(self._who, rows))
        speech = features, speakers, languages
        profiles, is_new = self._open(rows, speakers)
        adapter = self._with_offsets(profiles)
        if self._online:
            self._online.adapter = adapter
            for name in self.recalled.keys() & speakers:
                self._online.recall(name, self.recalled.pop(name))
            for name, profile in profiles.items():
                self._online.resume(name, profile.summary)
            yield from self._online.decode(*speech, self.beam, kept=is_new)
            for name, profile in profiles.items():
                profile.summary = self._online.kept.get(name, profile.summary)
            for row, name in zip(rows, speakers, strict=True):
                if row.speaker is None and row.audio is None:  # Nobody can come back under it.
                    self._online.forget(name)
        else:
            if self.mode == "batch":
                found = dict(hypothesise(self.model, adapter, *speech, self.beam))
                first_pass = [found[n] for n in sorted(found)]
                examples = pseudo_labelled(self.estimator, *speech, first_pass)
                adapter = adapt_to_speakers(self.model, adapter, examples, self.fitting)
                repeated = {name for name, new in zip(speakers, is_new, strict=True) if not new}
                _store(adapter, {name: p for name, p in profiles.items() if name not in repeated})
            yield from hypothesise(self.model, adapter, *speech, self.beam)

        for row, heard, name, language, text in zip(rows, *speech, texts, strict=True):
            if self.keeper and text and name in profiles:
                tokens = self.model.vocabulary.encode(spoken_form(text, language))
                if 0 < len(tokens) <= self.model.network.shape.max_tokens // 2:
                    example = Example(heard.half().float, len(heard), name, language, tokens)
                    self.keeper.teach(profiles[name], row, example)

    def _who(self, row: Utterance) -> str:
        name = row.person
        # A name that is local to a recording may come again in a stream, for another person.
        if row.audio and local_name(row) and (self._online or self.keeper):
            name += f" in {self.audio_digest(row.audio)}"
        # A voice that is only taken for a named speaker's must not reach their profile.
        return f"{name}, perhaps" if self.keeper and not self.keeper.profile(row) else name

    def _open(
        self, rows: Sequence[Utterance], speakers: Sequence[str]
    ) -> tuple[dict[str, Profile], list[bool]]:
        """The speakers' profiles, and whether each utterance is new to its own."""
        profiles: dict[str, Profile] = {}
        is_new = [False] * len(rows)
        for index, (row, name) in enumerate(zip(rows, speakers, strict=True)):
            if self.keeper and (profile := self.keeper.profile(row)):
                if name not in profiles and profile.forget_if_deleted():
                    self.forget(name)
                profiles[name] = profile
                is_new[index] = self.mode != "none" and self.keeper.take_in(profile, row)
        return profiles, is_new

    def _with_offsets(self, profiles: Mapping[str, Profile]) -> Adapter:
        offsets = {name: p.offset for name, p in profiles.items() if p.offset is not None}
        prompts = self.adapter.prompts
        return replace(self.adapter, prompts=prompts and prompts.with_offsets(offsets))

    def pasts(self, rows: Sequence[Utterance]) -> dict[str, Past]:
        """The online history of each of these rows' speakers who has one."""
        if not (online := self._online):
            return {}
        names = dict.fromkeys(map(self._who, rows))
        return {name: online.past(name) for name in names if name in online.histories}

    def forget(self, name: str) -> None:
        """Drop a speaker's online history. Their profile stays."""
        if self._online:
            self._online.forget(name)

    def was_corrected(self, row: Utterance) -> bool:
        """Whether the speaker's profile has learnt a person's text."""
        profile = self.keeper.profile(row) if self.keeper else None
        return profile is not None and profile.has_learnt

    def remember(self, stage: str | None = None) -> list[str]:
        """Learn the corrections that came since the last call, and save the profiles.

        With a name for a `stage`, they are only staged under it, and returned for `commit`.
        """
        if not self.keeper:
            return []
        taught = {own[0].speaker: profile for profile, own in self.keeper.lessons.items()}
        lessons = [example for own in self.keeper.lessons.values() for example in own]
        start = self._with_offsets(taught)
        _store(adapt_to_speakers(self.model, start, lessons, DEFAULT_FITTING), taught)
        return self.keeper.save(stage)

    def commit(self, staged: Iterable[str]) -> None:
        if self.keeper:
            self.keeper.profiles.folder.commit(staged)

    def discard(self, staged: Iterable[str]) -> None:
        if self.keeper:
            self.keeper.profiles.folder.discard(staged)


def _store(adapter: Adapter, profiles: Mapping[str, Profile]) -> None:
    for name, profile in profiles.items():
        if adapter.prompts and name in adapter.prompts.rows:
            profile.offset = adapter.prompts.offset(name).clone()
