"""The speech that a run learns from and is scored on, in pieces that fit the network."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from auricle.adaptation.feature_store import FeatureStore, Piece
from auricle.adaptation.findings import Aligned
from auricle.adaptation.item import Item
from auricle.adaptation.sides import Sides
from auricle.adaptation.untimed import Passage, align_passage
from auricle.adaptation.work import Work
from auricle.corpus.gaps import by_recording
from auricle.corpus.merge import origin_of
from auricle.corpus.utterance import Problem, Utterance
from auricle.errors import AuricleError
from auricle.scoring.normalise import spoken_form
from auricle.whisper.model import Model

Found = Mapping[Path, Sequence[Utterance]]
"""The utterances that were found where recordings are bare, or their text is untimed."""


@dataclass(frozen=True)
class Material:
    labelled: list[Item]
    unlabelled: list[Item]
    dev: list[Item]
    left_out: list[Problem]
    aligned: list[Aligned]
    unplaced: list[Problem]
    """The lines of untimed text that are not wholly used."""


def gather(sides: Sides, found: Found, store: FeatureStore, work: Work, listener: Path) -> Material:
    """Untimed text is aligned by what the `listener` model hears."""

    def listen(items: Sequence[Item]) -> dict[Item, str]:
        decoded = work.decode(listener, items, "Aligning untimed text") if items else ()
        return {item: hypothesis.text for item, hypothesis in decoded}

    gathering = _Gathering(store, work.model, work.language, listen)
    labelled, spare = gathering.labelled(sides.labelled, found)
    dev, _ = gathering.labelled(sides.dev, found)
    taken = {item.piece for item in (*labelled, *spare, *dev)}
    unlabelled = spare + [
        item
        for audio, rows in by_recording(sides.unlabelled).items()
        for row in (*(u for u in rows if not u.is_uncut), *_within(rows, found.get(audio, ())))
        for item in items_of(row, store)
        if not (row.bare and item.piece in taken)
    ]
    needs = ("train on", sides.labelled, labelled), ("score against", sides.dev, dev)
    for purpose, given, items in needs:
        if given and not items:
            problems = [*gathering.left_out, *gathering.unplaced][:10]
            reasons = "".join(f"\n  {problem}" for problem in problems)
            raise AuricleError(f"No labelled speech is left to {purpose}.{reasons}")
    if not (labelled or unlabelled):
        raise AuricleError("No speech was found in the corpus.")
    # Sorted, so that the order of rows and files changes nothing.
    for items in (labelled, unlabelled, dev):
        items.sort(key=lambda item: item.key)
    return Material(
        labelled, unlabelled, dev, gathering.left_out, gathering.aligned, gathering.unplaced
    )


def items_of(utterance: Utterance, store: FeatureStore) -> list[Item]:
    if not store.has(utterance):
        return []
    pieces, recording = store.pieces(utterance), store.digests[utterance.audio]
    return [
        Item(piece, recording, recording, recording, None, text).spoken_by(utterance)
        for piece, text in zip(pieces, _texts(utterance, pieces), strict=True)
    ]


@dataclass
class _Gathering:
    store: FeatureStore
    model: Model
    language: str
    listen: Callable[[Sequence[Item]], Mapping[Item, str]]
    left_out: list[Problem] = field(default_factory=list)
    aligned: list[Aligned] = field(default_factory=list)
    unplaced: list[Problem] = field(default_factory=list)

    def labelled(self, rows: Sequence[Utterance], found: Found) -> tuple[list[Item], list[Item]]:
        """The pieces that have their text, and those for which none could be placed."""
        labelled: list[Item] = []
        passages = []
        for row in (row for row in rows if not row.untimed and self.store.has(row)):
            items = items_of(row, self.store)
            if any(item.reference is None for item in items):
                passages.append(Passage([row], items))
            else:
                labelled += self._fitting(row, items)
        for audio, lines in by_recording(row for row in rows if row.untimed).items():
            if audio in found:
                items = [
                    item
                    for row in _within(lines, found[audio])
                    for item in items_of(row, self.store)
                ]
                passages.append(Passage(lines, items))

        spare = []
        heard = self.listen([item for passage in passages for item in passage.items])
        for passage in passages:
            outcome = align_passage(passage, heard, self.language)
            for item in outcome.labelled:
                labelled += self._fitting(passage.lines[0], [item])
            spare += outcome.rest
            self.aligned.append(outcome.summary)
            self.unplaced += outcome.problems
        return labelled, spare

    def _fitting(self, row: Utterance, items: Sequence[Item]) -> Sequence[Item]:
        vocabulary = self.model.vocabulary
        room = self.model.network.shape.max_tokens - len(vocabulary.prompt(self.language))
        texts = [spoken_form(item.reference or "", self.language) for item in items]
        longest = max((len(vocabulary.encode(text)) for text in texts), default=None)
        if longest is None:
            fault = "no speech was found in it"
        elif longest == 0:
            fault = "its text has no words"
        elif longest > room:
            fault = f"its text takes {longest} tokens, and the model has room for {room}"
        else:
            return items
        message = f"{row.id} is left out: {fault}"
        self.left_out.append(Problem(origin_of(row), message, is_error=False))
        return []


def _within(rows: Sequence[Utterance], found: Sequence[Utterance]) -> Iterator[Utterance]:
    """Those found whose middle lies in one of the rows that are still to be cut."""
    spans = {(row.start or 0, row.end or inf) for row in rows if row.is_uncut}
    for each in found:
        middle = ((each.start or 0) + (each.end or 0)) / 2
        if any(start <= middle <= end for start, end in spans):
            yield each


def _texts(utterance: Utterance, pieces: Sequence[Piece]) -> list[str | None]:
    """Each piece's text. A long utterance's is shared out by the times of its words, if any."""
    if len(pieces) == 1:
        return [utterance.label]
    if not (pieces and utterance.label and utterance.words):
        return [None] * len(pieces)
    words: list[list[str]] = [[] for _ in pieces]
    for word in utterance.words:
        middle = (word.start + word.end) / 2
        distances = [max(piece.start - middle, middle - piece.end) for piece in pieces]
        words[distances.index(min(distances))].append(word.word)
    texts: list[str | None] = [" ".join(own) for own in words]
    agree = spoken_form(" ".join(word.word for word in utterance.words)) == spoken_form(
        utterance.label
    )
    return texts if agree else [None] * len(pieces)
