"""Finding where in a recording each part of an untimed text was said.

A recogniser has heard the recording in pieces. Each piece is given the run of the text's words
that is spelt most like what was heard, in order. Pieces and words may both be left over, since
transcribers skip speech and recordings stop early.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein
from rapidfuzz.fuzz import partial_ratio

from auricle.corpus.verbatim import around_gaps
from auricle.scoring.normalise import is_character, spoken_form, units

SLACK_WORDS = 12
REACH_WORDS = 80
"""How far from an anchor a piece is looked for."""
ERROR_COST = 2.0
"""Against a gain of 1.5 for each letter, so that unrelated texts, three quarters apart, gain 0."""
LINE_BONUS = 8
"""In letters. A piece is likely to start and to end where a line or a sentence does."""
LEAST_LIKENESS = 0.45
LEAST_LIKENESS_IN_PLACE = 0.3
"""For text between two sure pieces, which can hardly be anything else."""
LEAST_SENTENCE_PERCENT = 55
"""One wrong sentence would hide among several right ones, so each must be found."""
LEAST_SHARE = 0.1
"""With less of it placed, the text is another recording's, and matched by chance."""
LEAST_WRITTEN, LEAST_HEARD = 0.8, 0.6
"""The letters of a piece's text over those heard in it, and the reverse."""

_SENTENCE_END = re.compile(r"(?<=\w{3}[.?!])\s(?![^\[]*\])|(?<=[。？！])")


@dataclass(frozen=True, slots=True)
class Placed:
    """The part of the text that a piece holds."""

    text: str
    lines: tuple[int, ...]
    """The line of each of its words."""


@dataclass(frozen=True, slots=True)
class _Match:
    piece: int
    start: int
    stop: int
    total: float
    earlier: _Match | None


def split_words(text: str, language: str | None) -> list[str]:
    """The spoken words, or the characters in scripts without spaces."""
    spaced = (f" {c} " if is_character(c) else c for c in spoken_form(text, language))
    return re.sub(r" +-", "-", "".join(spaced)).split()


def place(lines: Sequence[str], heard: Sequence[str], language: str | None) -> list[Placed | None]:
    """For each piece that was `heard`, its words from the `lines`, if those are beyond doubt."""
    words: list[str] = []
    line_of: list[int] = []
    edges, gaps = {0}, set()
    for number, line in enumerate(lines):
        for count, written in enumerate(around_gaps(line)):
            gaps |= {len(words)} if count else set()
            for sentence in _SENTENCE_END.split(written):
                words += split_words(sentence, language)
                edges.add(len(words))
        line_of += [number] * (len(words) - len(line_of))
    text = [_spelling(word, language) for word in words]
    pieces = [[_spelling(w, language) for w in split_words(each, language)] for each in heard]

    matches = _best_matches(text, edges, pieces)
    placed: list[Placed | None] = [None] * len(pieces)
    # Speech that was not written down may lie in the piece on either side of its gap.
    found = _sure(matches, text, edges, pieces)
    sure = [match for match in found if gaps.isdisjoint(range(match.start, match.stop + 1))]
    most = min(len(text), sum(map(len, pieces)))
    for match in sure if sum(m.stop - m.start for m in sure) >= LEAST_SHARE * most else ():
        own = slice(match.start, match.stop)
        placed[match.piece] = Placed(
            spoken_form(" ".join(words[own]), language), tuple(line_of[own])
        )
    return placed


def _spelling(word: str, language: str | None) -> str:
    """A character is a whole syllable, so it weighs as much as three letters."""
    spelt = "".join(units(word, language))
    return spelt * 3 if spelt and is_character(spelt) else spelt


def _anchors(text: Sequence[str], said: Sequence[str]) -> list[tuple[int, int]]:
    """Places in what was said and in the text where both have the same three rare words."""
    places = defaultdict(list)
    for at in range(len(text) - 2):
        places[tuple(text[at : at + 3])].append(at)
    # The longest chain of them that goes forward in both, by patience sorting.
    ends: list[int] = []
    chains: list[tuple[int, int, int]] = []
    last: list[int] = []
    for at in range(len(said) - 2):
        found = places.get(tuple(said[at : at + 3]), [])
        for place in reversed(found if len(found) <= 50 else []):
            length = bisect_left(ends, place)
            chains.append((at, place, last[length - 1] if length else -1))
            ends[length : length + 1], last[length : length + 1] = [place], [len(chains) - 1]
    anchors, link = [], last[-1] if last else -1
    while link >= 0:
        at, place, link = chains[link]
        anchors.append((at, place))
    return [(-1, -1), *reversed(anchors), (len(said), len(text))]


def _best_matches(
    text: Sequence[str], edges: set[int], pieces: Sequence[Sequence[str]]
) -> list[_Match]:
    anchors = _anchors(text, [word for piece in pieces for word in piece])
    letters, offsets = "".join(text), list(accumulate(map(len, text), initial=0))
    # best[n] is the best chain of matches that uses only the text's first n words.
    best = [_Match(-1, 0, 0, 0, None)]
    at = 0
    for number, piece in enumerate(pieces):
        following = bisect_left(anchors, (at, -1))
        (_, low), (_, high) = anchors[following - 1 : following + 1]
        at += len(piece)
        low, high = max(low - SLACK_WORDS, 0), min(high + SLACK_WORDS, len(text))
        starts = {*range(low, high)[:REACH_WORDS], *range(low, high)[-REACH_WORDS:]}
        heard, longest = "".join(piece), 3 * len(piece) // 2 + 3
        best += [best[-1]] * (min(high + longest, len(text)) + 1 - len(best))
        found: dict[int, _Match] = {}
        for start in sorted(starts) if piece else ():
            for stop in range(start + max(len(piece) // 2, 1), min(start + longest, len(text)) + 1):
                own = letters[offsets[start] : offsets[stop]]
                gain = len(own) + len(heard) / 2 - ERROR_COST * Levenshtein.distance(own, heard)
                total = best[start].total + gain + LINE_BONUS * ((start in edges) + (stop in edges))
                if total > found.get(stop, best[stop]).total:
                    found[stop] = _Match(number, start, stop, total, best[start])
        for stop in range(min(found, default=len(best)), len(best)):
            options = best[stop], best[stop - 1], found.get(stop, best[stop])
            best[stop] = max(options, key=lambda match: match.total)

    matches, match = [], best[-1]
    while match.earlier:
        matches.append(replace(match, earlier=None))
        match = match.earlier
    return matches[::-1]


def _sure(
    matches: Sequence[_Match], text: Sequence[str], edges: set[int], pieces: Sequence[Sequence[str]]
) -> Iterator[_Match]:
    def likeness(match: _Match) -> float:
        own, heard = "".join(text[match.start : match.stop]), "".join(pieces[match.piece])
        # Extra speech may be missing from the text, whereas a recogniser often drops hesitations.
        if len(own) + 3 < LEAST_WRITTEN * len(heard) or len(heard) + 3 < LEAST_HEARD * len(own):
            return 0
        cuts = [n for n in range(match.start + 1, match.stop) if n in edges]
        for start, stop in pairwise([match.start, *cuts, match.stop]) if cuts else ():
            sentence = "".join(text[start:stop])
            if len(sentence) > 10 and partial_ratio(sentence, heard) < LEAST_SENTENCE_PERCENT:
                return 0
        return Levenshtein.normalized_similarity(own, heard)

    def is_plain(match: _Match, side: int) -> bool:
        """Whether the first or the last word was heard as it is written."""
        written = text[match.start : match.stop][side]
        return Levenshtein.normalized_similarity(written, pieces[match.piece][side]) >= 0.6

    def touch(one: _Match, other: _Match) -> bool:
        return one.stop == other.start and not any(pieces[one.piece + 1 : other.piece])

    def is_clean_cut(one: _Match, other: _Match, own: int) -> bool:
        """Within a line: no word is left over, and one beside the cut was heard plainly."""
        sides = [(other, 0), (one, -1)] if touch(one, other) else [((other, one)[own], own)]
        return one.stop == other.start and any(is_plain(*side) for side in sides)

    ends = _Match(-1, 0, 0, 0, None), _Match(len(pieces), len(text), len(text), 0, None)
    chain = [ends[0], *matches, ends[1]]
    scores = [1.0, *map(likeness, matches), 1.0]
    for n, match in enumerate(matches, start=1):
        before, after = chain[n - 1], chain[n + 1]
        left, right = touch(before, match), touch(match, after)
        starts_well = match.start in edges or is_clean_cut(before, match, own=0)
        ends_well = match.stop in edges or is_clean_cut(match, after, own=-1)
        in_place = left and right and min(scores[n - 1], scores[n + 1]) >= LEAST_LIKENESS
        # A word or two could match by chance anywhere.
        is_supported = left or right or match.stop - match.start > 3
        least = LEAST_LIKENESS_IN_PLACE if in_place else LEAST_LIKENESS
        if starts_well and ends_well and is_supported and scores[n] >= least:
            yield match
