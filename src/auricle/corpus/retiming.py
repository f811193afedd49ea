"""Word times for a text that a person has changed."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from auricle.corpus.transcripts.chinese import HAN
from auricle.corpus.utterance import Word
from auricle.corpus.verbatim import letters

_WORD = re.compile(rf"[{HAN}][^\w\s]*|[^\s{HAN}]+")


def split_text(text: str) -> list[str]:
    """At spaces, and into single Chinese characters, as the model's words are."""
    return _WORD.findall(text)


def divide_text(text: str, count: int) -> tuple[str, str]:
    """Its first words, and the rest."""
    at = [*(word.start() for word in _WORD.finditer(text)), len(text)][count]
    return text[:at].strip(), text[at:].strip()


@lru_cache(maxsize=8192)
def retimed(words: tuple[Word, ...] | None, text: str) -> tuple[Word, ...] | None:
    """A word that stays keeps its time. New ones share the time of those that they replace, or
    else the gap where they stand."""
    new = split_text(text)
    if not (words and new):
        return None
    spelt = [letters(word.word) for word in words], list(map(letters, new))
    timed = []
    for kind, i, i_stop, j, j_stop in SequenceMatcher(None, *spelt, autojunk=False).get_opcodes():
        if kind == "equal":
            kept = zip(words[i:i_stop], new[j:j_stop], strict=True)
            timed += [Word(word, old.start, old.end) for old, word in kept]
        elif kind != "delete":
            if kind == "replace":
                start, end = words[i].start, words[i_stop - 1].end
            else:
                start = words[i - 1].end if i else words[0].start
                end = max(start, words[i].start) if i < len(words) else start
            edges = [round(start + (end - start) * n / (j_stop - j), 3) for n in range(j_stop - j)]
            timed += map(Word, new[j:j_stop], edges, [*edges[1:], end], strict=True)
    return tuple(timed)
