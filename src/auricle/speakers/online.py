"""The online networks' interface: from a speaker's past to an offset of their prompt."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from auricle.speakers.kinds import Kind
from auricle.whisper.network import Shape, Whisper


@dataclass(frozen=True, slots=True)
class Sound:
    """What a network keeps of an utterance, so that it is computed once."""

    vector: Tensor
    """Its part in the running summary."""
    seconds: float
    sequence: Tensor | None = None  # [positions, width]


@dataclass(frozen=True, slots=True)
class Summary:
    """The mean of all of a speaker's sounds' vectors, by their lengths."""

    mean: Tensor
    seconds: float

    @classmethod
    def after(cls, earlier: Summary | None, sound: Sound) -> Summary:
        if earlier is None:
            return cls(sound.vector, sound.seconds)
        seconds = earlier.seconds + sound.seconds
        return cls(
            earlier.mean.to(sound.vector).lerp(sound.vector, sound.seconds / seconds), seconds
        )


@dataclass(frozen=True, slots=True)
class History:
    """A speaker's last few utterances, oldest first, and a summary of them all."""

    sounds: tuple[Sound, ...] = ()
    texts: tuple[Sequence[int], ...] = ()
    summary: Summary | None = None

    def hearing(self, sound: Sound, kept: int) -> History:
        """With the utterance that is about to be decoded, after `kept` earlier ones."""
        sounds = (*self.sounds, sound)[-kept - 1 :]
        texts = self.texts[-kept:] if kept else ()
        return History(sounds, texts, Summary.after(self.summary, sound))

    def with_text(self, tokens: Sequence[int]) -> History:
        return replace(self, texts=(*self.texts, tokens))

    def as_tensors(self) -> dict[str, Tensor]:
        """Copies on the CPU. It must have heard an utterance."""
        assert self.summary is not None
        seconds = [each.seconds for each in self.sounds] + [self.summary.seconds]
        tensors = {
            "seconds": torch.tensor(seconds, dtype=torch.float64),
            "vectors": torch.stack([*(each.vector for each in self.sounds), self.summary.mean]),
            **{f"sequence {n}": each.sequence for n, each in enumerate(self.sounds)},
            **{f"text {n}": torch.tensor(text) for n, text in enumerate(self.texts)},
        }
        return {name: t.to("cpu", copy=True) for name, t in tensors.items() if t is not None}

    @classmethod
    def of_tensors(cls, tensors: Mapping[str, Tensor], device: torch.device) -> History:
        *heard, summary = zip(tensors["vectors"], tensors["seconds"].tolist(), strict=True)
        sequences = {name: t.to(device) for name, t in tensors.items() if "sequence" in name}
        sounds = [Sound(*each, sequences.get(f"sequence {n}")) for n, each in enumerate(heard)]
        texts = [tensors[f"text {n}"].tolist() for n in range(sum("text" in n for n in tensors))]
        return cls(tuple(sounds), tuple(texts), Summary(*summary))


class Design(Kind, ABC):
    """An online network's settings."""

    history: int = 3
    """How many earlier utterances it is shown."""

    summarises: ClassVar[bool] = False
    """Whether it reads the running summary. Otherwise a profile keeps the mean of its prompts."""

    @property
    def reads_text(self) -> bool:
        """If not, an utterance need not wait for the one before it to be decoded."""
        return False

    @abstractmethod
    def build(self, shape: Shape, vectors: int) -> OnlineNetwork:
        """A network that gives offsets of [vectors, width], all zero until it is trained."""


class OnlineNetwork(nn.Module, ABC):
    @abstractmethod
    def listen(self, network: Whisper, features: Sequence[Tensor]) -> list[Sound]:
        """Each result depends on its own utterance alone, and on no weight that is trained here."""

    @abstractmethod
    def forward(self, network: Whisper, histories: Sequence[History]) -> Tensor:
        """The offsets, [batch, vectors, width]. Each history ends with the current utterance."""
