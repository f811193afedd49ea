"""Utterances and their timed words, as every format with times reads and writes them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from auricle.corpus.transcripts.chinese import HAN
from auricle.corpus.transcripts.marks import Marks
from auricle.corpus.transcripts.roles import one_line
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Utterance, Word

PAUSE_SECONDS = 0.5
LONGEST_SECONDS = 30.0
NO_TEXT = "[no text]"
"""Stands for an empty row where the format would take it for a gap."""

_UNSPACED = re.compile(f"[{HAN}\u3001-\u30ff，！？：；（）]{{2}}")
_SILENCE = re.compile(
    r"(?<!\S)(?:#+|<p:?>|[<\[{(](?:sil|silence|sp|sl|ns|br|eps|pause|noise|/?s)[>\]})])(?!\S)"
    r"|^(?-i:h#)$",
    re.I,
)
_MAY_MARK_SILENCE = re.compile(r"[#<\[{(]")
_ONLY_SILENCE = re.compile("!?SIL|!?sil|sp|pau|_+")


@dataclass(frozen=True)
class Interval:
    start: float
    end: float
    text: str
    line: int | None = None


def in_order(utterances: Iterable[Utterance], marks: Marks) -> tuple[Utterance, ...]:
    """By time, and with the model's text marked."""
    return marks.apply(sorted(utterances, key=lambda u: u.start or 0))


def without_silences(text: str) -> str:
    text = one_line(text)
    if _MAY_MARK_SILENCE.search(text):
        return one_line(_SILENCE.sub("", text))
    return "" if _ONLY_SILENCE.fullmatch(text) else text


def respelt(words: Sequence[Word], text: str) -> tuple[Word, ...] | None:
    """The words with the text's case and punctuation. None if the text says something else."""
    spelt = "".join(word.word for word in words)
    if words and "".join(spelt.split()) == "".join(text.split()):
        return tuple(words)
    words = [word for word in words if any(map(str.isalnum, word.word))]
    places = [place for place, character in enumerate(text) if character.isalnum()]
    if not words or [text[p].lower() for p in places] != [c.lower() for c in spelt if c.isalnum()]:
        return None
    cuts, letters = [0], 0
    for word in words[:-1]:
        letters += sum(map(str.isalnum, word.word))
        space = text.rfind(" ", places[letters - 1], places[letters])
        cuts.append(space if space >= 0 else places[letters])
    pieces = (text[a:b].strip() for a, b in pairwise([*cuts, len(text)]))
    return tuple(replace(word, word=piece) for word, piece in zip(words, pieces, strict=True))


def join_words(words: Iterable[str]) -> str:
    """With spaces, except within Chinese."""
    words = [*filter(None, words)]
    if (spaced := " ".join(words)).isascii():
        return spaced
    pairs = pairwise(["", *words])
    return "".join(b if not a or _UNSPACED.match(a[-1] + b[0]) else f" {b}" for a, b in pairs)


def group_words(said: Iterable[Utterance]) -> list[Utterance]:
    """One speaker's single words, in order, as utterances that end at pauses."""
    runs: list[list[tuple[Word, Utterance]]] = []
    for u in said:
        word = Word(u.text or "", u.start or 0.0, u.end or 0.0, u.confidence)
        if not runs or round(word.start - runs[-1][-1][0].end, 6) >= PAUSE_SECONDS:
            runs.append([])
        runs[-1].append((word, u))
    grouped = []
    runs.reverse()
    while runs:
        run = runs.pop()
        words = tuple(word for word, _ in run)
        end = max(word.end for word in words)
        if len(run) > 1 and end - words[0].start > LONGEST_SECONDS:
            gaps = [max(round(b.start - a.end, 3), 0) for a, b in pairwise(words)]
            cut = 1 + max(range(len(gaps)), key=lambda i: (gaps[i], min(i, len(gaps) - 1 - i)))
            runs += [run[cut:], run[:cut]]
        else:
            text = join_words(word.word for word in words)
            grouped.append(replace(run[0][1], end=end, text=text, words=words, confidence=None))
    return grouped


def timed_rows(transcript: Transcript) -> list[tuple[Interval, list[Word], Utterance]]:
    """Each row and its words, by time, in whole milliseconds.

    Every one has a length, and a row's words follow one another inside it, as formats demand.
    """
    ends = [u.end or 0 for u in transcript.utterances]
    ends += [word.end for u in transcript.utterances for word in u.words or ()]
    seconds = transcript.seconds or max(ends, default=0)
    rows = []
    for u in transcript.utterances:
        text = one_line(u.text)
        given = [replace(word, word=one_line(word.word)) for word in u.words or ()]
        words = respelt([w for w in given if w.word], text) or ()
        start = round(1000 * (u.start or 0))
        end = max(round(1000 * (seconds if u.end is None else u.end)), start + max(1, len(words)))
        timed, at = [], start
        for index, word in enumerate(words):
            latest = end - (len(words) - index)
            begin = min(max(round(1000 * word.start), at), latest)
            at = min(max(round(1000 * word.end), begin + 1), latest + 1)
            timed.append(Word(word.word, begin / 1000, at / 1000, word.confidence))
        rows.append((Interval(start / 1000, end / 1000, text), timed, u))
    return sorted(rows, key=lambda row: row[0].start)
