"""An utterance's text as CHAT's main tier, with the tiers that time its words."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from num2words import num2words

from auricle.corpus.numerals import NUMERAL, chinese_readings, english_readings
from auricle.corpus.transcripts.chat_codes import (
    ACCENTS,
    LETTER_CODES,
    OTHER_TIMES,
    UNTRANSCRIBED,
    bullet,
    share_times,
)
from auricle.corpus.transcripts.chinese import HAN, chinese_words, is_simplified
from auricle.corpus.utterance import Utterance, Word
from auricle.corpus.verbatim import has_untranscribed, is_filler, letters, repetitions

PAUSES = {"(...)": 2.0, "(..)": 1.0, "(.)": 0.25}
"""The fewest seconds between two words that each mark stands for."""

_LETTERS = rf"[^\W\d_{HAN}](?:[^\W\d_{HAN}]|[{ACCENTS}])*"
_PIECE = re.compile(
    rf"""(?P<event> [\[【][^\[\]【】]*[\]】] | <[^<>\s]*> | \([^()]*\) )
      | (?P<numeral> (?ai:{NUMERAL}) )
      | (?P<chinese> [{HAN}]+ (?:-(?![-\w]))? )
      | (?P<initials> [A-Za-z](?:\.[A-Za-z])+(?!\w)\.? )
      | (?P<title> (?:Mrs?|Ms|Dr|St|Prof)\. )
      | (?P<word> '?{_LETTERS} (?:['-]{_LETTERS})* (?:['-](?![-\w]))? )
      | (?P<stop> [.?!。]+ | [,;:、] | ["“](?=\w) )""",
    re.VERBOSE,
)
_PLAIN = str.maketrans(
    {"’": "'", "ʼ": "'", "‐": "-", "\u00ad": "", **dict.fromkeys(LETTER_CODES, "")}
)
_SINGLE_QUOTES = re.compile(r"(?<!\w)['‘](.{1,1000}?)'(?!\w)")
_TRADITIONAL = str.maketrans("两点万亿块", "兩點萬億塊")
_PRONOUN = re.compile(r"i('(m|d|ll|ve))?", re.I)
_HAS_HAN = re.compile(f"[{HAN}]")
_UNKNOWN = "xxx"


@dataclass(slots=True)
class _Piece:
    """A word or a numeral, as the row spells it."""

    text: str
    kind: str
    opens_sentence: bool
    stop: str = ""
    """The punctuation after it."""
    time: Word | None = None


def proper_names(texts: Iterable[str]) -> set[str]:
    """The words that have a capital where no sentence starts."""
    pieces = (piece for text in texts for piece in _pieces(text))
    return {piece.text for piece in pieces if piece.text[0].isupper() and not piece.opens_sentence}


def speech_tiers(row: Utterance, language: str | None, names: Collection[str]) -> dict[str, str]:
    """The main tier under `*`, without its bullet, and any dependent tiers under their names."""
    if row.text is None:
        return {"*": "www ."}
    pieces = _timed_pieces(row)
    if not pieces:
        return {"*": "0 ."}
    is_chinese = _HAS_HAN.search(row.text) is not None
    if is_chinese and language != "ja":
        language = "zh" if language != "yue" and is_simplified(row.text) else "yue"
    is_shouted = row.text.isupper() and not is_chinese and len(pieces) > 1
    spellings = [_spelling(piece, language, () if is_shouted else names) for piece in pieces]
    if is_shouted:
        spellings = [[_pronoun(word.lower(), language) for word in words] for words in spellings]
    coded = [[_coded(word, is_chinese and language != "ja") for word in s] for s in spellings]
    ending = _terminator(pieces[-1].stop)
    tiers = {"*": f"{' '.join(_main_tier(pieces, coded))} {ending}"}

    aligned: list[str] = []
    others: list[str] = []
    for piece, words in zip(pieces, spellings, strict=True):
        if piece.time:
            whole = replace(piece.time, word=" ".join(words))
            for word in share_times(words, [whole]) or ():
                # TalkBank's tools expect neither on %wor.
                is_left_out = word.word == _UNKNOWN or word.word.endswith("-")
                (others if is_left_out else aligned).append(
                    f"{word.word} {bullet(word.start, word.end)}"
                )
    if aligned:
        tiers["%wor"] = " ".join([*aligned, ending])
    if others:
        tiers[OTHER_TIMES] = " ".join(others)
    return tiers


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def _pieces(text: str) -> list[_Piece]:
    pieces: list[_Piece] = []
    for kind, part in _parts(_SINGLE_QUOTES.sub(r'"\1"', _plain(text))):
        if kind != "stop":
            opens = not pieces or any(mark in pieces[-1].stop for mark in '.?!。:"“')
            pieces.append(_Piece(part, kind, opens))
        elif pieces:
            pieces[-1].stop += part
    return pieces


def _parts(text: str) -> Iterator[tuple[str, str]]:
    for match in _PIECE.finditer(text):
        kind, part = match.lastgroup or "", match[0]
        if has_untranscribed(part) and (kind == "event" or part.lower() in ("xxx", "yyy")):
            yield "unknown", part
        elif kind == "chinese":
            yield from ((kind, word) for word in chinese_words(part))
        elif part[0] == "(":
            yield from _parts(part[1:-1])
        elif kind == "stop" or letters(part):
            yield kind, part


def _timed_pieces(row: Utterance) -> list[_Piece]:
    """The row's pieces, with times if its words spell its text. Events are not speech."""
    pieces = _pieces(row.text or "")
    timed = [replace(word, word=_plain(word.word)) for word in row.words or ()]
    spoken = [piece for piece in pieces if piece.kind != "event"]
    for candidates in ([piece for piece in pieces if letters(piece.text)], spoken):
        if times := share_times([piece.text for piece in candidates], timed):
            for piece, time in zip(candidates, times, strict=True):
                piece.time = time
            break
    return spoken


def _spelling(piece: _Piece, language: str | None, names: Collection[str]) -> list[str]:
    """The piece as words that CHAT allows."""
    word = piece.text
    if piece.kind == "unknown":
        return [_UNKNOWN]
    if piece.kind == "numeral":
        return _spelt_out(word.lower(), language)
    if piece.kind in ("initials", "title"):
        word = word.replace(".", "")
    elif is_filler(word) and not word.isupper():
        word = word.lower()
    elif piece.opens_sentence and word not in names and word[1:] == word[1:].lower():
        word = word[0].replace("İ", "i").lower() + word[1:]
    if word.lower().rstrip("-") in UNTRANSCRIBED:  # said as letters, as in a web address
        return re.findall(".-?", word)
    return [_pronoun(word, language)]


def _pronoun(word: str, language: str | None) -> str:
    return word.capitalize() if language in ("en", None) and _PRONOUN.fullmatch(word) else word


def _spelt_out(numeral: str, language: str | None) -> list[str]:
    if language in ("zh", "yue"):
        reading = chinese_readings(numeral)[0]
        return chinese_words(reading.translate(_TRADITIONAL) if language == "yue" else reading)
    reading = english_readings(numeral)[0]
    if language not in ("en", None):
        # num2words has no common error for a language or a size that it lacks.
        with suppress(Exception):
            reading = " ".join(
                num2words(int(n), lang=language) for n in re.findall(r"\d+", numeral)
            )
    return re.findall(rf"[\w{ACCENTS}']+", reading)


def _coded(word: str, in_chinese: bool) -> str:
    if word.endswith("-"):
        return "&+" + word[:-1]
    if is_filler(word) and (len(word) == 1 or not word.isupper()):
        return "&-" + word
    return f"{word}@s:eng" if in_chinese and word.isascii() and word != _UNKNOWN else word


def _main_tier(pieces: Sequence[_Piece], coded: Sequence[Sequence[str]]) -> Iterator[str]:
    # Numerals are compared unspelt, because `twenty twenty` repeats nothing.
    said = [f"{at}x" if p.kind == "unknown" else p.text for at, p in enumerate(pieces)]
    items = [" ".join(words) for words in coded]
    retraced: set[int] = set()
    for span in repetitions(said):
        retraced.update(span)
        if len(span) > 1 or " " in items[span[0]]:
            items[span[0]] = "<" + items[span[0]]
            items[span[-1]] += ">"
        items[span[-1]] += " [/]"
    yield items[0]
    for at, (piece, following) in enumerate(pairwise(pieces)):
        is_word = at not in retraced and not items[at].startswith(("&", _UNKNOWN))
        if is_word and piece.stop.strip('"“') and ".." not in piece.stop:
            yield ","
        if piece.time and following.time:
            gap = round(following.time.start - piece.time.end, 3)
            yield from [mark for mark, seconds in PAUSES.items() if gap >= seconds][:1]
        yield items[at + 1]


def _terminator(stop: str) -> str:
    return next((mark for mark in "?!" if mark in stop), "+..." if ".." in stop else ".")
