"""Fillers, fragments and repetitions, as they stand in plain text: `the the uh fr- frog`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

UNINTELLIGIBLE = "[unintelligible]"
"""Stands for words that were said and not written down."""
LONGEST_REPEATED_PHRASE = 4

_UNTRANSCRIBED = re.compile(
    r"[\[(<（【]\s*(?:unintelligible|inaudible|unclear|unk|\?+|[聽听][不唔]清)"
    r"(?:[^\])>）】]{0,40}[\])>）】])?|\b(?:xxx|yyy)\b",
    re.I,
)
_FILLER = re.compile(r"u+h+m*|u+m+|e+r+m*(?<!err)|a+h+|e+h+m*|h+m+|mm+|[呃嗯誒诶欸]")
_EDGES = re.compile(r"^\W+|(?<!\W)\W+$")
_FUNCTION_CHARACTERS = frozenset("我你佢他她它係是喺在就都又唔不冇沒没有同和跟嗰呢這这那咁噉因但")
_FRAGMENT = re.compile(r"[^\W\d][-‐‑][^\w-]*$")


def has_untranscribed(text: str) -> bool:
    return _UNTRANSCRIBED.search(text) is not None


def around_gaps(text: str) -> list[str]:
    """The parts of a text before, between and after its untranscribed words."""
    return _UNTRANSCRIBED.split(text)


@lru_cache(maxsize=1 << 16)
def is_filler(word: str) -> bool:
    """Whether this is a filled pause. An answer such as `mhm` is a word."""
    return _FILLER.fullmatch(plain_word(word)) is not None


@lru_cache(maxsize=1 << 16)
def is_fragment(word: str) -> bool:
    """Whether this is a word that was broken off, which ends in a hyphen."""
    return _FRAGMENT.search(word) is not None


def repetitions(words: Sequence[str]) -> list[range]:
    """Each word or short phrase that is said again at once, or after only fillers and fragments.

    The last saying is the one that stands, so `the the the boy` has two repetitions. Chinese makes
    words by doubling (剛剛, 想想), so a doubled character counts only if it is a function word.
    """
    places = [
        place
        for place, word in enumerate(words)
        if plain_word(word) and not is_filler(word) and not is_fragment(word)
    ]
    said = [plain_word(words[place]) for place in places]
    found, at = [], 0
    while at < len(said):
        comes_again = said[at] in said[at + 1 : at + 1 + LONGEST_REPEATED_PHRASE]
        for length in range(1, LONGEST_REPEATED_PHRASE + 1) if comes_again else ():
            is_repeated = said[at : at + length] == said[at + length : at + 2 * length]
            if is_repeated and not (length == 1 and _is_reduplicated(words, places, at)):
                found.append(range(places[at], places[at + length - 1] + 1))
                at += length
                break
        else:
            at += 1
    return found


def _is_reduplicated(words: Sequence[str], places: Sequence[int], at: int) -> bool:
    """Whether a character that is said twice running, and no more, makes one word of the two."""
    word = words[places[at]]
    if len(word) > 1 or word in _FUNCTION_CHARACTERS or "CJK" not in unicodedata.name(word, ""):
        return False
    around = [plain_word(words[place]) for place in places[max(at - 1, 0) : at + 3]]
    return places[at + 1] == places[at] + 1 and around.count(word) == 2


def letters(text: str) -> str:
    """Without case, spacing and punctuation, which editors change by themselves."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


@lru_cache(maxsize=1 << 16)
def plain_word(word: str) -> str:
    return _EDGES.sub("", word).casefold()
