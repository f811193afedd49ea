"""The review queue: choosing unlabelled speech, and having a model draft its text."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from auricle.adaptation.feature_store import FeatureStore, Piece
from auricle.adaptation.item import Item
from auricle.adaptation.material import Found, items_of
from auricle.adaptation.queue_order import errors_per_second, spread_over_speakers
from auricle.adaptation.sides import Sides
from auricle.adaptation.work import ADAPTER, ESTIMATOR, Label, Work
from auricle.confidence.estimator import Estimator
from auricle.corpus.utterance import Utterance, Word
from auricle.files import write_atomically
from auricle.progress import task
from auricle.recognition.hypotheses import hypothesise
from auricle.recognition.recogniser import Recogniser
from auricle.recognition.rows import hear as hear_clip
from auricle.store.queue import Draft, Queue, Whereabouts
from auricle.training.adapter import Adapter

MOST_QUEUED = 1000
"""Utterances: about an hour of speech, which is more than a day's work."""
_HEARD = "heard.json"

Digests = Mapping[Path | None, str]


def choose(
    items: Sequence[Item],
    labels: Mapping[Item, Label],
    sides: Sides,
    found: Found,
    store: FeatureStore,
) -> dict[Piece, Utterance]:
    """The pseudo-labels say what is worth drafting. Without them, the items' order is random."""

    def doubt(item: Item) -> float:
        if item not in labels:
            return 0
        return errors_per_second((labels[item].weights or ())[:-1], _seconds(item))

    order = spread_over_speakers(list(map(doubt, items)), [item.speaker for item in items])
    chosen = {items[index].piece: None for index in order[:MOST_QUEUED]}
    recordings = {items[index].recording for index in order[:MOST_QUEUED]}
    # A person has already heard the rows that have a gap in their text.
    given = (u for u in sides.unlabelled if not u.is_uncut and not u.has_gap)
    rows = {
        item.piece: row
        for row in chain(given, *found.values())
        if store.digests[row.audio] in recordings
        for item in items_of(row, store)
    }
    return {piece: rows[piece] for piece in chosen if piece in rows}


def _seconds(item: Item) -> float:
    return item.piece.end - item.piece.start


def hear(
    recogniser: Recogniser, rows: Sequence[Utterance], language: str | None
) -> list[Utterance]:
    """The rows that could be read, with the model's text in place of any other."""
    asked = [replace(row, id=str(n), text=None, bare=False) for n, row in enumerate(rows)]
    if not asked:
        return []
    return list(recogniser.transcribe(asked, language=language, adapt="none"))


def hear_in_stage(
    work: Work, model: Path, estimator: Path, chosen: Mapping[Piece, Utterance], store: FeatureStore
) -> list[Utterance]:
    """As `hear`, from the stored features."""

    def make(folder: Path) -> None:
        store.fill([row for piece, row in chosen.items() if not piece.clip()])
        clips = [clip for piece in chosen if (clip := piece.clip())]
        adapter, judge = Adapter.load(model / ADAPTER), Estimator.load(estimator / ESTIMATOR)
        speech = [c.features for c in clips], [""] * len(clips), [work.language] * len(clips)
        content = []
        with task("Drafting the review queue", len(clips)) as advance:
            for n, hypothesis in hypothesise(work.model, adapter, *speech, work.beam):
                heard = hear_clip(clips[n], hypothesis, judge.words(hypothesis), work.language)
                words = [(w.word, w.start, w.end, w.confidence) for w in heard.words]
                is_speech = any(map(str.isalnum, heard.text))
                content.append((n, heard.text, words) if is_speech else (n, "", []))
                advance(1)
        write_atomically(folder / _HEARD, json.dumps(sorted(content)))

    rows = [replace(row, start=piece.start, end=piece.end) for piece, row in chosen.items()]
    spans = [(store.digests[row.audio], row.start, row.end, row.channel) for row in rows]
    stage = work.stages.get("draft", [model.name, estimator.name, work.beam, spans], make)
    return [
        replace(rows[n], text=text, words=tuple(Word(*w) for w in words), language=work.language)
        for n, text, words in json.loads((stage / _HEARD).read_bytes())
    ]


def as_queue(
    folder: Path,
    doubtful: Sequence[Utterance],
    dev: Sequence[Utterance],
    everything: Iterable[Utterance],
    digests: Digests,
) -> Queue:
    """`everything` says who else is heard in their recordings."""
    doubts = [
        errors_per_second([w.confidence or 0 for w in u.words or ()], (u.end or 0) - (u.start or 0))
        for u in doubtful
    ]
    order = spread_over_speakers(doubts, [row.person for row in doubtful])
    used = {row.audio for row in (*dev, *doubtful) if row.audio}
    speakers: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
    for row in everything:
        if row.audio in used and row.speaker:
            speakers[digests[row.audio]].setdefault(row.given_speaker or row.speaker, row.role)

    def draft(row: Utterance) -> Draft:
        return Draft(
            recording=digests[row.audio],
            start=round(row.start or 0, 3),
            end=round(row.end or 0, 3),
            channel=row.channel,
            speaker=row.given_speaker or row.speaker,
            role=row.role,
            language=row.language,
            text=row.text or "",
            words=row.words or (),
        )

    drafts = [draft(doubtful[index]) for index in order]
    return Queue(
        recordings={digests[audio]: Whereabouts.of(audio, folder) for audio in sorted(used)},
        speakers=speakers,
        dev=list(map(draft, dev)),
        # Copies of a recording would put the same speech in twice.
        doubtful=list({(d.recording, d.start, d.end, d.channel): d for d in drafts}.values()),
    )
