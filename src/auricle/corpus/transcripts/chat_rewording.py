"""New words on a main tier, among the codes that a person has put there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from auricle.corpus.retiming import split_text
from auricle.corpus.transcripts.chat_codes import BULLET, TOKEN, said_in, spoken_words

_PIECE = re.compile(rf"{BULLET.pattern}|{TOKEN.pattern}")
_TERMINATOR = re.compile(r"[.?!]|\+[^\w\s<]*[.?!]")
_RETRACING = re.compile(r"\[/[/-]*\]")
_SCOPED = re.compile(r"\[(?![+-] )")


@dataclass(frozen=True)
class _Atom:
    """A word or a Chinese character, with the number of the piece that holds it."""

    text: str
    piece: int


def same_words(one: str, other: str) -> bool:
    return _said(one) == _said(other)


def reworded(old: str, fresh: str) -> str:
    """The `old` tier with the words of the `fresh` one, which has no bullet.

    A word that stays keeps its spelling and its codes. Codes go only with their words.
    """
    pieces, new_pieces = ([m[0] for m in _PIECE.finditer(tier)] for tier in (old, fresh))
    atoms, new_atoms = _atoms(pieces), _atoms(new_pieces)
    was, now = ([atom.text.casefold() for atom in each] for each in (atoms, new_atoms))
    blocks = SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks()
    moved = {i + n: j + n for i, j, size in blocks for n in range(size)}
    kept: dict[int, range] = {}
    for piece, group in groupby(range(len(atoms)), lambda at: atoms[at].piece):
        places = [moved.get(at, -len(atoms)) for at in group]
        if min(places) >= 0 and places[-1] - places[0] == len(places) - 1:
            kept[piece] = range(places[0], places[-1] + 1)

    def coded(first: int, stop: int) -> Iterator[str]:
        for piece, group in groupby(new_atoms[first:stop], lambda atom: atom.piece):
            texts = [atom.text for atom in group]
            is_whole = len(texts) == sum(atom.piece == piece for atom in new_atoms)
            yield new_pieces[piece] if is_whole else "".join(texts)

    words = {atom.piece for atom in atoms}
    result: list[str] = []
    written, after_word, is_gone = 0, None, False
    for at, piece in enumerate(pieces):
        if at in kept:
            # Words that are new go after the last one's codes, and before this one's group.
            gap = _before_groups(result) if after_word is None else after_word
            result[gap:gap] = coded(written, kept[at].start)
            result.append(piece)
            written, after_word, is_gone = kept[at].stop, len(result), False
        elif at in words:
            stop = next((span.start for n, span in kept.items() if n > at), len(new_atoms))
            # The words that replace several are shared out, to stay in their groups.
            following = min((n for n in words if n > at), default=None)
            stop = stop if following in (None, *kept) else min(stop, written + 1)
            result += coded(written, stop)
            written, after_word, is_gone = stop, len(result), True
        elif piece == ">" and result[-1:] == ["<"]:
            result.pop()
            after_word = min(after_word or 0, len(result))
        elif not (is_gone and _SCOPED.match(piece)):
            is_gone = is_gone and piece != ">"
            is_attached = after_word == len(result) and (piece == ">" or _SCOPED.match(piece))
            result.append(piece)
            after_word = len(result) if is_attached else after_word
    if after_word is not None:
        result[after_word:after_word] = coded(written, len(new_atoms))

    tier = _joined(_tidied(result, new_pieces[-1]))
    if new_atoms and same_words(tier, fresh):
        return tier
    # As where [x 3] stood for words that have changed, or where no word was said or is left.
    outer = [p for p in pieces if p.startswith(("[+ ", "[- ")) or BULLET.fullmatch(p)]
    precodes = [piece for piece in outer if piece.startswith("[- ")]
    return " ".join([*precodes, fresh, *(piece for piece in outer if piece not in precodes)])


def recut(olds: Sequence[str], fresh: str) -> str:
    """The `fresh` tier, with the codes that its words had in tiers that were cut or joined."""
    given = [m[0] for old in olds for m in _PIECE.finditer(old) if not BULLET.fullmatch(m[0])]
    precodes = [piece for piece in given[:2] if piece.startswith("[- ")]
    postcodes = [piece for piece in given if piece.startswith("[+ ")]
    ending = [piece for piece in given if _TERMINATOR.fullmatch(piece)][-1:]
    pieces = [
        piece
        for at, piece in enumerate(given)
        if not (piece.startswith(("[- ", "[+ ")) or _TERMINATOR.fullmatch(piece))
        if not (at and piece[0] == "+")  # A linker can only open a tier.
    ]
    atoms = _atoms(pieces)
    was = [atom.text.casefold() for atom in atoms]
    blocks = SequenceMatcher(None, was, _said(fresh), autojunk=False).get_matching_blocks()[:-1]
    if not blocks:
        return fresh
    first, stop = blocks[0].a, blocks[-1].a + blocks[-1].size
    if stop < len(atoms):
        pieces, ending, postcodes = pieces[: _before_groups(pieces[: atoms[stop].piece])], [], []
    pieces = pieces[_before_groups(pieces[: atoms[first].piece]) if first else 0 :]
    if pieces.count("<") != pieces.count(">"):
        return fresh
    return reworded(_joined(iter([*precodes, *pieces, *(ending or "."), *postcodes])), fresh)


def _said(tier: str) -> list[str]:
    return [atom.casefold() for word in spoken_words(tier) for atom in split_text(word)]


def _atoms(pieces: Sequence[str]) -> list[_Atom]:
    return [
        _Atom(text, at)
        for at, piece in enumerate(pieces)
        if piece[0] not in "[]<>" and not BULLET.fullmatch(piece)
        for word in said_in(piece)
        for text in split_text(word)
    ]


def _before_groups(pieces: Sequence[str]) -> int:
    at = len(pieces)
    while at and pieces[at - 1] == "<":
        at -= 1
    return at


def _tidied(pieces: Sequence[str], terminator: str) -> Iterator[str]:
    """Without a retracing that nothing follows, or a comma that follows nothing."""
    words = [atom.piece for atom in _atoms(pieces)] or [0]
    opened: list[int] = []
    dropped = set()
    for at, piece in enumerate(pieces):
        opened += [at] if piece == "<" else []
        if (_RETRACING.fullmatch(piece) and at > words[-1]) or (
            piece == "," and (not words[0] < at < words[-1] or pieces[at - 1] == ",")
        ):
            dropped.add(at)
            if piece != "," and pieces[at - 1] == ">" and opened:
                dropped |= {at - 1, opened[-1]}
    for at, piece in enumerate(pieces):
        if at not in dropped:
            is_restated = terminator != "." and _TERMINATOR.fullmatch(piece)
            yield terminator if is_restated else piece


def _joined(pieces: Iterator[str]) -> str:
    return re.sub(r"(?<!\+)< ", "<", " ".join(pieces)).replace(" >", ">")
