"""The corrections that a run takes as labels."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from auricle.adaptation.overlay import overlay, placed
from auricle.corpus.gaps import by_recording
from auricle.corpus.utterance import Corpus, Utterance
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
        rows: list[Utterance] = []
        passed_over = 0
        for audio, own in by_recording(corpus).items():
            recording = self.digests[audio]
            spans = placed(own, recording, self.lengths[audio])
            result = overlay(spans, self.corrections.of(recording), hidden)
            rows += (row for _, row in result.rows)
            passed_over += result.passed_over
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
