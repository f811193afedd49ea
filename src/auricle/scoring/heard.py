"""A hypothesis as pieces, each with its row and what is known of its time."""

from collections.abc import Sequence
from typing import NamedTuple

from auricle.corpus.utterance import Utterance, Word
from auricle.scoring.normalise import Readings, readings, word_of_each_piece
from auricle.scoring.pairing import span


class Heard(NamedTuple):
    """A word, character or numeral of a hypothesis."""

    ways: Readings
    row: Utterance
    word: Word | None
    """The timed word that it belongs to."""
    time: float
    """The middle of that word, or else a guess from its place in the row."""

    @property
    def span(self) -> tuple[float, float]:
        return (self.word.start, self.word.end) if self.word else span(self.row)


def heard_in(row: Utterance, language: str | None) -> list[Heard]:
    found = readings(row.text or "", language)
    start = row.start or 0.0
    step = ((row.end or start) - start) / max(len(found), 1)
    words: Sequence[Word | None] = [None] * len(found)
    if row.words:
        owners = word_of_each_piece(row.text or "", [word.word for word in row.words])
        words = [row.words[at] for at in owners] or words
    return [
        Heard(ways, row, word, (word.start + word.end) / 2 if word else start + (at + 0.5) * step)
        for at, (ways, word) in enumerate(zip(found, words, strict=True))
    ]


def in_order(rows: Sequence[Utterance], language: str | None) -> list[Heard]:
    """The pieces of one recording: by their word times, or else row by row."""
    rows = sorted(rows, key=lambda row: row.start or 0)
    found = [piece for row in rows for piece in heard_in(row, language)]
    return sorted(found, key=lambda piece: piece.span[0])
