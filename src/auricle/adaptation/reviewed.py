"""The corrections that a run takes as labels, and that other commands take as a person's text."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from auricle.adaptation.overlay import FROM_QUEUE, overlay, placed
from auricle.corpus.audio import duration
from auricle.corpus.gaps import by_recording
from auricle.corpus.utterance import Corpus, Utterance
from auricle.files import file_digest
from auricle.progress import log
from auricle.store.corrections import Change, Corrections, Journal


def read_corrections(folders: Iterable[Path]) -> Corrections:
    changes: list[Change] = []
    for folder in sorted(set(folders)):
        try:
            changes += Journal(folder).changes.values()
        except PermissionError:
            log.warning("%s is another user's, so its corrections are not taken.", folder)
    return Corrections(changes)


def with_corrections(corpus: Corpus) -> Corpus:
    """The corpus as `review` has left it. Recordings are opened only to find the corrected ones."""
    corrections = read_corrections(corpus.corrections)
    if not (wanted := corrections.recordings):
        return corpus
    present = list(filter(Path.is_file, by_recording(corpus)))
    digests = {audio: file_digest(audio) for audio in present if audio.name in corrections.files}
    if not wanted <= set(digests.values()):  # Some may have been renamed.
        digests |= {audio: file_digest(audio) for audio in present if audio not in digests}
    lengths = {audio: duration(audio) for audio in digests if digests[audio] in wanted}
    reviewed = Reviewed(corrections, dict(digests.items()), lengths)
    reviewed.warn_of_strays()
    return reviewed.apply(corpus)


def as_reference(corpus: Corpus) -> Corpus:
    """With its corrections, except those of speech that was chosen for the model's doubt."""
    corpus = with_corrections(corpus)
    if not (count := sum(u.source == FROM_QUEUE for u in corpus)):
        return corpus
    log.warning("Corrections from a queue, which are no fair test and are not scored: %d", count)
    rows = (replace(u, text=None, words=None) if u.source == FROM_QUEUE else u for u in corpus)
    return replace(corpus, utterances=tuple(rows))


@dataclass(frozen=True)
class Reviewed:
    corrections: Corrections = field(default_factory=Corrections)
    digests: Mapping[Path | None, str] = field(default_factory=dict)
    lengths: Mapping[Path, float] = field(default_factory=dict)

    def is_dev(self, row: Utterance) -> bool:
        """Whether `review` drew the row's recording for its dev sample."""
        return self.digests.get(row.audio) in self.corrections.dev

    def apply(self, corpus: Corpus, hidden: Collection[str] = ()) -> Corpus:
        if not self.corrections.changes:
            return corpus
        changed: dict[Path | None, list[Utterance]] = {}
        passed_over = 0
        for audio, own in by_recording(corpus).items():
            recording = self.digests.get(audio, "")
            if corrections := self.corrections.of(recording):
                result = overlay(placed(own, recording, self.lengths[audio]), corrections, hidden)
                changed[audio] = [row for _, row in result.rows]
                passed_over += result.passed_over
        # A recording's rows go where its first one was.
        left = dict(changed)
        rows = [r for u in corpus for r in (left.pop(u.audio, []) if u.audio in changed else [u])]
        if passed_over:
            log.warning("Corrections that give way to a transcript's later text: %d", passed_over)
        return replace(corpus, utterances=_with_unique_ids(rows))

    def warn_of_strays(self) -> None:
        strays = self.corrections.recordings - set(self.digests.values())
        if names := sorted({self.corrections.of(each)[-1].file for each in strays}):
            log.warning(
                "The corrections of %d recordings are not used, as the corpus has no file with "
                "the same bytes. One is %r.",
                len(names),
                names[0],
            )


def _with_unique_ids(rows: Sequence[Utterance]) -> tuple[Utterance, ...]:
    """Copies of a recording share their corrections, which must not share an id."""
    unique: dict[str, Utterance] = {}
    for row in rows:
        while row.id in unique:
            row = replace(row, id=f"{row.id}+")
        unique[row.id] = row
    return tuple(unique.values())
