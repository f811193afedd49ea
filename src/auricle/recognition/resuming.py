"""Saving groups of recordings so that an interrupted command, run again, ends as an unbroken one.

What a group hands on is written first, then its transcripts, and only then do the profiles that it
has changed take effect. So a group that is done again starts from just what it started from before.
"""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from auricle.corpus.utterance import Utterance
from auricle.recognition.output import Output
from auricle.recognition.transcription import Carryover, Finished, Transcription, Transcripts
from auricle.whisper.tensors import load_tensors, save_tensors

RESUME = ".resume"
"""In the output folder, until the command ends. It has a file for each group."""


def uninterrupted(work: Transcription, groups: Iterator[Finished]) -> Transcripts:
    """With no folder to resume from, profiles change only once there are all the transcripts."""
    transcripts: Transcripts = {}
    staged: list[str] = []
    try:
        for group in groups:
            transcripts |= group.transcripts
            staged += group.carryover.staged
        work.adapting.commit(staged)
    finally:
        work.adapting.discard(staged)
    return transcripts


@dataclass
class Resuming:
    work: Transcription
    output: Output
    order: Sequence[Utterance]
    keys: Mapping[Path, str]
    _staged: list[str] = field(default_factory=list)
    _count: int = 0

    @property
    def _folder(self) -> Path:
        return self.output.folder / RESUME

    def run(self, groups: Iterator[Finished], skipped: Collection[Path]) -> Transcripts:
        """Work through the `groups`, which must not have been begun. The output must be held."""
        self._recall({self.keys[path] for path in skipped})
        transcripts: Transcripts = {}
        try:
            for group in groups:
                self._add(group)
                transcripts |= group.transcripts
                if transcripts:
                    self._save(if_due=True)
        finally:
            if transcripts or skipped:
                self._save()
        if self._folder.exists():
            shutil.rmtree(self._folder)
        return transcripts

    def _recall(self, finished: set[str]) -> None:
        for file in sorted(self._folder.glob("*.safetensors")):
            keys, carryover = _load(file)
            if finished.issuperset(keys):
                self.work.recall(carryover)
                self.work.adapting.commit(carryover.staged)
                self._count = int(file.stem)
            else:
                self.work.adapting.discard(carryover.staged)
                file.unlink()

    def _add(self, group: Finished) -> None:
        if any(group.carryover):
            self._count += 1
            keys = [self.keys[path] for path in group.transcripts]
            _save(self._folder / f"{self._count:06}.safetensors", keys, group.carryover)
        self.output.add(group.transcripts, self.keys)
        self._staged += group.carryover.staged

    def _save(self, *, if_due: bool = False) -> None:
        if self.output.save(self.order, if_due=if_due):
            self.work.adapting.commit(self._staged)
            self._staged.clear()


def _save(file: Path, keys: Sequence[str], carryover: Carryover) -> None:
    languages, pasts, staged = carryover
    tensors = {
        f"{number} {part}": tensor
        for number, past in enumerate(pasts.values())
        for part, tensor in past.items()
    }
    note = {"keys": keys, "languages": languages, "speakers": list(pasts), "staged": staged}
    save_tensors(file, tensors, note)


def _load(file: Path) -> tuple[list[str], Carryover]:
    tensors, note = load_tensors(file)
    carryover = Carryover(note["languages"], {s: {} for s in note["speakers"]}, note["staged"])
    for name, tensor in tensors.items():
        number, part = name.split(" ", 1)
        carryover.pasts[note["speakers"][int(number)]][part] = tensor
    return note["keys"], carryover
