"""The codes on CHAT's main tier, and the words that were spoken under them."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from auricle.corpus.utterance import Utterance, Word
from auricle.corpus.verbatim import UNINTELLIGIBLE, has_untranscribed, is_filler, letters

LETTER_CODES = "ˈˌἩΫ"
"""Stress, laughter and yawning, which Unicode counts as letters."""
ACCENTS = "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
"""Accents and vowel signs, which `\\w` leaves out."""
UNTRANSCRIBED = ("xxx", "yyy", "www", "xx", "yy")
OTHER_TIMES = "%xtim"
"""Our own tier, for the times of fragments and `xxx`, which `%wor` leaves out."""

BULLET = re.compile(
    # Between the control characters, or what is left of them after copying from CLAN's window.
    r'(?:[\x15•·](?:%\w+:"[^"]*"_)?|(?<!\S))(\d{1,12})_(\d{1,12})-?(?:[\x15•·]|(?!\S))'
)
PRECODE = re.compile(r"\[- *(\w+) *\]")
SHORTENING = re.compile(r"\(([^\W\d][^()]*)\)")
_OTHER_BULLET = re.compile(r"([\x15•])[^\x15•]*\1|[\x15•]\S*")
TOKEN = re.compile(r"\[[^\[\]]*\]|\+<|[\[\]<>]|[^\s\[\]<>]+")
_TIMES_SAID = re.compile(r"\[x\s*(\d+)\s*\]")
_MOST_GROWTH = 100
"""How many times as long as its tier a text may get by `[x N]`."""
_SILENT = re.compile(rf"\([^()]*\)|[@$].*|[⌈⌉⌊⌋]\d?|[{LETTER_CODES}]")
_NOT_IN_A_WORD = re.compile(rf"[^\w{ACCENTS}'\- ]")
_INTERJECTION = re.compile(r"m+h+m+|o+h+|huh|uhhuh|aw+|.*_.*", re.I)


def bullet(start: float, end: float) -> str:
    return f"\x15{round(max(start, 0) * 1000)}_{round(max(end, 0) * 1000)}\x15"


def spoken_words(tier: str) -> list[str]:
    """What the tier's speaker said. Raises ValueError if codes cannot be told from words."""
    words: list[str] = []
    groups: list[int] = []
    room = _MOST_GROWTH * len(tier)
    scope = 0  # where the word or <group> starts that a code in brackets is about
    for token in TOKEN.findall(_OTHER_BULLET.sub(" ", BULLET.sub(" ", tier))):
        if token in "[]":
            raise ValueError(f"a square bracket, {token}, has no partner")
        if token == "<":
            groups.append(len(words))
        elif token == ">":
            scope = groups.pop() if groups else scope
        elif times := _TIMES_SAID.fullmatch(token):
            again = int(times[1]) - 1
            room -= (again + 1) * (1 + sum(len(word) + 1 for word in words[scope:]))
            if again < 0 or room < 0:
                raise ValueError(f"{token} is not a likely number of repetitions")
            words += words[scope:] * again
        elif token[0] != "[":
            scope = len(words)
            words += said_in(token)
        elif token[1].isalpha() and has_untranscribed(token):
            words.append(UNINTELLIGIBLE)
    return words


def said_in(token: str) -> list[str]:
    token = token.lstrip('“"⌈⌊') if "&" in token else token
    if token.startswith(("&=", "&*", "&{", "&}", "0", "#")):
        return []
    if token[0] == "(" and has_untranscribed(token):
        return [UNINTELLIGIBLE]
    if "↫" in token:  # ↫b-b↫boy
        parts = token.split("↫")
        stutters = [f"{sound}-" for part in parts[1::2] for sound in _words(part.replace("-", "_"))]
        return stutters + _words("".join(parts[::2]))
    words = _words(token)
    # Older files have a bare & for fillers and fragments alike.
    is_old_fragment = re.match(r"&\w", token) and not (
        is_filler("".join(words)) or _INTERJECTION.fullmatch("_".join(words))
    )
    if words and words[-1] != UNINTELLIGIBLE and (token.startswith("&+") or is_old_fragment):
        words[-1] = words[-1].rstrip("-") + "-"
    return words


def _words(token: str) -> list[str]:
    spaced = re.sub(r"[+_,.;?!，。？！、]", " ", _SILENT.sub("", token)).replace("’", "'")
    return [
        UNINTELLIGIBLE if word.lower() in UNTRANSCRIBED else word.lstrip("-")
        for word in _NOT_IN_A_WORD.sub("", spaced).split()
        if letters(word)
    ]


def share_times(words: Sequence[str], timed: Sequence[Word]) -> list[Word] | None:
    """Times for `words`, if `timed` has the same letters, however it cuts them into words."""
    spelt = [letters(word) for word in words]
    if not all(spelt) or "".join(spelt) != "".join(letters(word.word) for word in timed):
        return None
    spans = []  # one a letter
    for word in timed:
        count = len(letters(word.word))
        step = (word.end - word.start) / max(count, 1)
        spans += [(word.start + step * at, word.start + step * (at + 1)) for at in range(count)]
    shared, at = [], 0
    for text, spelling in zip(words, spelt, strict=True):
        start, end = spans[at][0], spans[at + len(spelling) - 1][1]
        shared.append(Word(text, round(start, 3), round(max(start, end), 3)))
        at += len(spelling)
    return shared


def timed_words(row: Utterance, main: str, wor: str, others: str) -> tuple[Word, ...] | None:
    """The main tier's words, if `%wor` times all those that it should.

    A word that `%wor` leaves out has its time from `others`, or else fills the gap where it stands.
    """
    try:
        words, aligned, spare = spoken_words(main), _bulleted(wor), _bulleted(others)
        # TalkBank's aligner writes (be)cause in full, and treats nonwords as it does fragments.
        in_full = spoken_words(SHORTENING.sub(r"\1", main).replace("&~", "&+"))
    except ValueError:
        return None
    if not words or not aligned + spare:
        return None
    in_full = in_full if len(in_full) == len(words) else words
    expected = [at for at, word in enumerate(in_full) if word != UNINTELLIGIBLE and word[-1] != "-"]
    for places, spelling in product((expected, range(len(words))), (words, in_full)):
        if (shared := share_times([spelling[at] for at in places], aligned)) is not None:
            times = dict(zip(places, shared, strict=True))
            break
    else:
        return None
    missing = [at for at in range(len(words)) if at not in times]
    if len(spare) == len(missing):
        times |= zip(missing, spare, strict=True)
    known = sorted(times)
    for at in missing:
        if at not in times:
            start, following = times[at - 1].end if at else row.start, bisect(known, at)
            end = times[known[following]].start if following < len(known) else row.end
            if start is None or end is None:
                return None
            times[at] = Word("", min(start, end), end)
    return tuple(replace(times[at], word=word) for at, word in enumerate(words))


def _bulleted(tier: str) -> list[Word]:
    parts = BULLET.split(PRECODE.sub("", tier))[:-1]
    words = []
    for text, start, end in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if len(re.findall(r"\w\S*", text)) != 1 or int(end) < int(start):
            raise ValueError("not one word to a bullet")
        words.append(Word(" ".join(spoken_words(text)), int(start) / 1000, int(end) / 1000))
    return words
