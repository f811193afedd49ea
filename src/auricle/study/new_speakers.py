"""Transcribing test speakers, with each way of adapting to them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from auricle.adaptation.curriculum import fit_prompts
from auricle.adaptation.item import Item
from auricle.adaptation.work import ADAPTER, Label, Work, as_said
from auricle.recognition.online import OnlineDecoder
from auricle.study.plan import Method
from auricle.training.adapter import Adapter
from auricle.whisper.decoding import Hypothesis

Decoded = Iterator[tuple[Item, Hypothesis]]


@dataclass(frozen=True)
class Transcriber:
    work: Work
    method: Method
    model: Path
    first_pass: Path
    """The speaker-independent model whose transcripts batch adaptation is fitted to."""

    def transcribe(self, items: Sequence[Item]) -> dict[Item, Hypothesis]:
        speakers = by_speaker(items)
        if self.method.is_online:
            return dict(self._online(speakers))
        if self.method.adapt == "batch":
            return dict(self._batch(speakers))
        if self.method.adapt == "corrected":
            return dict(self._corrected(speakers))
        return dict(self.work.decode(self.model, items, "Transcribing"))

    def _taught(self, own: Sequence[Item]) -> int:
        """How many of a speaker's utterances, from the first, are used to adapt."""
        return math.ceil(round(self.method.adaptation_share * len(own), 6))

    def _batch(self, speakers: Sequence[Sequence[Item]]) -> Decoded:
        assert self.method.recipe is not None
        items = [item for own in speakers for item in own]
        taught = [item for own in speakers for item in own[: self._taught(own)]]
        labels = self.work.label(self.first_pass, None, taught, "First pass")
        if not self.method.recipe.weigh_tokens:
            labels = {item: replace(label, weights=None) for item, label in labels.items()}
        return self._fitted(labels, items)

    def _corrected(self, speakers: Sequence[Sequence[Item]]) -> Decoded:
        """Each half of a speaker's utterances is decoded after learning the other's true text."""
        halves = [[item for own in speakers for item in own[first::2]] for first in (0, 1)]
        for taught, items in (halves, halves[::-1]):
            known = [item for item in taught if item.reference]
            yield from self._fitted(dict(self.work.true_labels(known)), items)

    def _fitted(self, labels: Mapping[Item, Label], items: Sequence[Item]) -> Decoded:
        assert self.method.recipe is not None
        fitted = fit_prompts(self.work, self.model, labels, self.method.recipe.test_time)
        return self.work.decode(fitted, items, "Transcribing")

    def _online(self, speakers: Sequence[Sequence[Item]]) -> Decoded:
        decoder = OnlineDecoder(self.work.model, Adapter.load(self.model / ADAPTER))
        names = [own[0].speaker for own in speakers]
        # In the control, each speaker is shown the past of the one before.
        shift = int(self.method.adapt == "control")
        shown = {name: names[place - shift] for place, name in enumerate(names)}

        def decode(items: Sequence[Item], own: Sequence[str], others: Sequence[str]) -> Decoded:
            features, languages = [i.piece.features() for i in items], [self.work.language]
            decoded = decoder.decode(features, own, languages * len(items), self.work.beam, others)
            return ((items[index], hypothesis) for index, hypothesis in decoded)

        taught = [item for own in speakers for item in own[: self._taught(own)]]
        yield from decode(taught, [i.speaker for i in taught], [shown[i.speaker] for i in taught])
        # The rest see the history as it then stands, and add nothing to it.
        if rest := [item for own in speakers for item in own[self._taught(own) :]]:
            yield from decode(rest, [i.piece.key for i in rest], [shown[i.speaker] for i in rest])


def by_speaker(items: Sequence[Item]) -> list[list[Item]]:
    ordered = sorted(set(items), key=lambda item: (as_said(item), item.key))
    return [list(own) for _, own in groupby(ordered, lambda item: item.speaker)]
