"""The note that marks a file's text as a model's, until a person edits or confirms it."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from auricle.corpus.utterance import Utterance
from auricle.corpus.verbatim import letters

_OPENING = "Auricle model text"
_NOTE = f"{_OPENING}, not checked by a person. Delete this note once all of it has been checked."
_LIST = "Unedited:"
MOST_RECUT = 4
LONGEST_LETTERS = 1000


def model_mark(texts: Iterable[str] | None = None) -> str:
    """The note, on one line. With the model's `texts`, it lets edited utterances be told apart.

    Give the texts as the format's reader will return them.
    """
    if texts is None:
        return _NOTE
    return " ".join([_NOTE, _LIST, *dict.fromkeys(_fingerprint(letters(text)) for text in texts)])


def is_mark(text: str) -> bool:
    return "Auricle" in text and _OPENING in " ".join(text.split())


class Marks:
    """What all of a file's notes say. Files that were joined have one each."""

    def __init__(self, notes: Iterable[str] = ()) -> None:
        parts = [note.partition(_LIST) for note in notes]
        self._exist, self._cover_all = bool(parts), not all(part[1] for part in parts)
        self._known = {code for _, _, listed in parts for code in re.findall(r"\w+", listed)}

    def apply(self, utterances: Sequence[Utterance]) -> tuple[Utterance, ...]:
        """The utterances, with `source` set on those that are still the model's."""
        if not self._exist:
            return tuple(utterances)
        texts = [letters(u.text or "") for u in utterances]
        unedited = [True] * len(texts) if self._cover_all else _unedited(texts, self._known)
        return tuple(
            replace(u, source="model") if is_models else u
            for u, is_models in zip(utterances, unedited, strict=True)
        )


def _unedited(texts: Sequence[str], known: set[str]) -> list[bool]:
    unedited = [_fingerprint(text) in known for text in texts]
    # A person who cuts or joins the lines has not yet checked their words.
    for first in [n for n, is_known in enumerate(unedited) if not is_known]:
        for stop in range(first + 1, min(first + MOST_RECUT, len(texts)) + 1):
            if _is_made_of("".join(texts[first:stop]), known):
                unedited[first:stop] = [True] * (stop - first)
    return unedited


def _is_made_of(text: str, known: set[str]) -> bool:
    """Whether these letters are those of some known texts, one after the other."""
    ends = [0]
    for end in range(1, len(text) + 1):
        if end - ends[-1] > LONGEST_LETTERS:
            break
        starts = (start for start in ends[-MOST_RECUT:] if end - start <= LONGEST_LETTERS)
        if any(_fingerprint(text[start:end]) in known for start in starts):
            ends.append(end)
    return bool(text) and ends[-1] == len(text)


def _fingerprint(text: str) -> str:
    return base64.b32encode(hashlib.sha256(text.encode()).digest()[:5])[:5].decode().lower()
