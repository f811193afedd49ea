"""The fillers, repetitions and fragments of a text, and how many of them a system got."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from auricle.corpus.transcripts.chinese import HAN, chinese_words, close_up
from auricle.corpus.verbatim import is_filler, is_fragment, plain_word, repetitions
from auricle.scoring.normalise import pieces, without_events, word_of_each_piece
from auricle.scoring.outcome import Judged

KINDS = ("fillers", "repetitions", "fragments")

_BREAK = re.compile(rf"[—–…]|--+|\.\.+|,(?!\d)|(?<=[{HAN}])-(?=\w)")
# The training target spells `uh-huh` with a space, and an answer is no filler.
_ANSWERS = {("uh", "huh"), ("uh", "oh"), ("mm", "hmm"), ("mm", "hm"), ("um", "hum"), ("um", "hmm")}


@dataclass(frozen=True, slots=True)
class Recall:
    """Of the reference's `count` items of one kind, a system has `found`."""

    found: int
    count: int

    @property
    def rate(self) -> float | None:
        """In percent."""
        return 100 * self.found / self.count if self.count else None


def spoken_words(text: str) -> list[str]:
    """The words that a person would count: `well-known` is one, and so is 媽媽."""
    words = [word for run in close_up(without_events(text)).split() for word in _words(run)]
    if not any(map(is_filler, words)):
        return words
    spelt = ["".join(pieces(word)) for word in words]
    found: list[str] = []
    for word, two in zip(words, pairwise(["", *spelt]), strict=True):
        if two in _ANSWERS and found[-1][-1].isalpha() and is_filler(found[-1]):
            found[-1] += f"-{word}"
        else:
            found.append(word)
    return found


@lru_cache(1 << 16)
def _words(run: str) -> list[str]:
    return chinese_words(_BREAK.sub("，", run))


def disfluencies(words: list[str]) -> dict[str, list[list[int]]]:
    """For each kind, the positions of each item's words. A repetition has both its sayings."""
    fillers = [at for at, word in enumerate(words) if is_filler(word) and not is_fragment(word)]
    fragments = [at for at, word in enumerate(words) if is_fragment(word)]
    skipped = {*fillers, *fragments}
    whole = [at for at in range(len(words)) if at not in skipped]
    ranks = {at: rank for rank, at in enumerate(whole)}
    said_twice = [
        whole[(first := ranks[phrase[0]]) : first + 2 * (ranks[phrase[-1]] + 1 - first)]
        for phrase in repetitions(words)
    ]
    items = [[at] for at in fillers], said_twice, [[at] for at in fragments]
    return dict(zip(KINDS, items, strict=True))


def _is_fluent(words: list[str]) -> bool:
    """A quick test that most utterances pass."""
    has_no_word_twice = len({*map(plain_word, words)}) == len(words)
    return has_no_word_twice and not any(map(is_filler, words)) and not any(map(is_fragment, words))


def recalls(judged: Iterable[Judged]) -> dict[str, Recall] | None:
    """An item is found if all its words are right. None if the reference has no items."""
    verdicts: dict[str, list[bool]] = {kind: [] for kind in KINDS}
    for each in judged:
        words = spoken_words(text := each.row.text or "")
        if not _is_fluent(words) and any((items := disfluencies(words)).values()):
            owners = word_of_each_piece(text, words) or range(len(each.said))
            wrong = {word for word, right in zip(owners, each.right, strict=True) if not right}
            for kind in KINDS:
                verdicts[kind] += map(wrong.isdisjoint, items[kind])
    if not any(verdicts.values()):
        return None
    return {kind: Recall(sum(found), len(found)) for kind, found in verdicts.items()}
