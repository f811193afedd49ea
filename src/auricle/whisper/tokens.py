"""Whisper's vocabulary: text to tokens, tokens to words, and the tokens that set the task."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from tokenizers import Tokenizer

from auricle.errors import AuricleError
from auricle.whisper.checkpoint import Checkpoint

MULTILINGUAL_SIZE = 51865
WRITTEN_CANTONESE = "我哋喺度，佢唔係冇講咗啲嘢嘅。"
"""Given as the text before, it keeps Whisper from paraphrasing into standard Chinese."""
_BROKEN = "\N{REPLACEMENT CHARACTER}"
_PART = re.compile(r" ?[A-Za-z0-9]+|.", re.DOTALL)  # No word begins inside one.
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "MYANMAR", "KHMER")


@dataclass(frozen=True)
class Spelling:
    """A word, with the space before it if it has one, and the tokens that spell it."""

    text: str
    tokens: range


class Vocabulary:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._model = checkpoint.name
        try:
            self._tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        except Exception as error:  # The library raises nothing narrower.
            raise AuricleError(
                f"The tokenizer in {checkpoint.folder} is damaged: {error}"
            ) from error
        self._tokenizer.encode_special_tokens = True  # "<|en|>" in a transcript stays text.
        generation = checkpoint.settings("generation_config.json")
        self.start: int = self._special("startoftranscript")
        self.end: int = self._special("endoftext")
        self.blank: int = self._tokenizer.encode(" ", add_special_tokens=False).ids[0]
        # English-only models have the languages' tokens too, but never learnt them.
        is_multilingual = checkpoint.settings("config.json")["vocab_size"] >= MULTILINGUAL_SIZE
        self.languages = {
            str(self._tokenizer.id_to_token(token)).strip("<|>"): token
            for token in (
                range(self.start + 1, self._special("translate")) if is_multilingual else ()
            )
        }
        self.codes = {*self.languages, "yue"} if self.languages else {"en"}
        """The languages that can be asked for."""
        self.never: list[int] = [t for t in generation.get("suppress_tokens") or () if t < self.end]
        """Symbols that are not speech. All tokens after `end` are special, and are never said."""
        self.never_first: list[int] = generation.get("begin_suppress_tokens") or [self.end]

    def _special(self, name: str) -> int:
        token = self._tokenizer.token_to_id(f"<|{name}|>")
        if token is None:
            raise AuricleError(f"The tokenizer of {self._model} is not Whisper's.")
        return token

    def prompt(self, language: str, slots: int = 0) -> list[int]:
        """The tokens that ask for a transcript in this language, without timestamps.

        After the first of them come so many `slots` for a speaker's vectors.
        """
        if language not in self.codes:
            known = ", ".join(sorted(self.codes))
            raise AuricleError(f"The model has no language {language!r}. It has: {known}.")
        no_timestamps = self._special("notimestamps")
        previous = [self.blank] * slots + self.encode(WRITTEN_CANTONESE * (language == "yue"))
        before = [self._special("startofprev"), *previous] if previous else []
        if not self.languages:
            return [*before, self.start, no_timestamps]
        # Models before large-v3 heard Cantonese under the token for Chinese.
        token = self.languages.get(language) or self.languages["zh"]
        return [*before, self.start, token, self._special("transcribe"), no_timestamps]

    def encode(self, text: str) -> list[int]:
        """The text as Whisper would say it, which is after a space in scripts that have them."""
        spaced = text if not text or _unspaced(text[0]) else " " + text
        tokens: list[int] = self._tokenizer.encode(spaced, add_special_tokens=False).ids
        return tokens

    def words(self, tokens: Sequence[int]) -> list[Spelling]:
        """Group tokens into words, or into characters in scripts without spaces."""
        words: list[Spelling] = []
        for text, span in self._whole_characters(tokens):
            for part in _PART.findall(text):
                if words and not _starts_word(part[0], words[-1].text):
                    last = words.pop()
                    words.append(Spelling(last.text + part, range(last.tokens.start, span.stop)))
                else:
                    words.append(Spelling(part, span))
        return [word for word in words if word.text.strip()]

    def _whole_characters(self, tokens: Sequence[int]) -> list[tuple[str, range]]:
        """Tokens are bytes, so join them until a character ends. Stray bytes are dropped."""
        pieces, start = [], 0
        for stop in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(tokens[start:stop])
            if not text.endswith(_BROKEN) or stop == len(tokens):
                pieces.append((text.replace(_BROKEN, ""), range(start, stop)))
                start = stop
        return pieces


def _unspaced(character: str) -> bool:
    return not character.isascii() and unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)


def _starts_word(character: str, before: str) -> bool:
    if not any(map(str.isalnum, before)):
        return character.isspace() and not before.isspace()
    if character.isspace():
        return True
    return character.isalnum() and any(map(_unspaced, before + character))
