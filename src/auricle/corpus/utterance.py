"""The vocabulary that every other part uses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import overload

from auricle.corpus.verbatim import has_untranscribed


@dataclass(frozen=True, slots=True)
class Word:
    """A word, recognised or timed by a person. Times are seconds into the recording."""

    word: str
    start: float
    end: float
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class Origin:
    """Where something was read."""

    file: Path
    line: int | None = None

    def __str__(self) -> str:
        return str(self.file) if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Utterance:
    """A stretch of one recording. Without `start` and `end` it is the whole recording."""

    id: str
    audio: Path | None = None
    start: float | None = None
    end: float | None = None
    speaker: str | None = None
    role: str | None = None
    text: str | None = None
    source: str | None = None
    """`"model"` when no person has edited or confirmed the text."""
    language: str | None = None
    confidence: float | None = None
    words: tuple[Word, ...] | None = None
    trained_on_speaker: bool = False
    """Whether the model that wrote the text had trained on a speaker of this name."""
    role_guessed: bool = False
    """Whether `role` is Auricle's guess, from how the speakers of a recording talk."""
    untimed: bool = False
    """The text is said somewhere between `start` and `end`, and is still to be aligned."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Whatever else the user's files say, such as diagnosis or visit."""
    bare: bool = field(default=False, compare=False)
    """Audio that no manifest or transcript describes, so still to be cut into utterances."""
    channel: int | None = field(default=None, compare=False)
    """The channel to listen to, from 0, in place of the mix of them all."""
    from_transcript: bool = field(default=False, compare=False)
    """Read from a transcript file, which unlike a manifest is meant to cover its recording."""
    given_speaker: str | None = field(default=None, compare=False)
    """The name in the user's file, if `speaker` was changed to tell two corpora's people apart."""
    origin: Origin | None = field(default=None, compare=False)

    @property
    def label(self) -> str | None:
        """The text, if a person stands behind it and it holds every word that was said."""
        if self.source == "model" or not self.text or has_untranscribed(self.text):
            return None
        return self.text

    @property
    def has_gap(self) -> bool:
        """Whether a person has written the text, and could not make out all of its words."""
        return self.source != "model" and has_untranscribed(self.text or "")

    @property
    def is_uncut(self) -> bool:
        """Whether the utterances in its span are still to be found."""
        return self.bare or self.untimed

    @property
    def person(self) -> str:
        """Who speaks. With no name given, each recording counts as one speaker of its own."""
        if self.speaker is not None:
            return self.speaker
        return str(self.audio or self.columns.get("recording", self.id))


@dataclass(frozen=True, slots=True)
class Problem:
    """Something wrong with the input. An error loses what it names; a warning loses nothing."""

    origin: Origin
    message: str
    is_error: bool = True

    def __str__(self) -> str:
        """One line, as compilers write it. A control character cannot drive the terminal."""
        line = f"{self.origin}: {'error' if self.is_error else 'warning'}: {self.message}"
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


@dataclass(frozen=True)
class Corpus(Sequence[Utterance]):
    """Utterances in order, with the problems met on the way to them."""

    utterances: tuple[Utterance, ...] = field(repr=False)
    problems: tuple[Problem, ...] = ()
    folders: frozenset[Path] = field(default=frozenset(), compare=False, repr=False)
    """Those that it was read from, whose layout the files of its transcripts will mirror."""
    corrections: frozenset[Path] = field(default=frozenset(), compare=False, repr=False)
    """The folders of corrections in them or above them. They are not in the utterances yet."""

    @overload
    def __getitem__(self, index: int) -> Utterance: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Utterance, ...]: ...
    def __getitem__(self, index: int | slice) -> Utterance | tuple[Utterance, ...]:
        return self.utterances[index]

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

    def __len__(self) -> int:
        return len(self.utterances)
