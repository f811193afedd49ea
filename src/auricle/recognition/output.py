"""The folder that `transcribe` writes. It knows what is finished, and spares a person's edits.

`transcripts.jsonl` holds every recording's rows, and the other files are made from it. A hidden
ledger holds digests of what was written and of what it was made from, but no text.
"""

import hashlib
import json
import os
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from auricle.corpus.jsonl import read_jsonl, relative_path, to_jsonl
from auricle.corpus.merge import origin_of
from auricle.corpus.naming import shown_name
from auricle.corpus.text import read_lines
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.transcripts.writers import WRITERS
from auricle.corpus.utterance import Origin, Problem, Utterance
from auricle.errors import AuricleError
from auricle.files import file_digest, nearest_existing, write_atomically
from auricle.recognition.output_names import name_recordings
from auricle.scoring.measures import measures_table

TRANSCRIPTS = "transcripts.jsonl"
MEASURES = "measures.csv"
LEDGER = ".finished.json"
DIGEST_LENGTH = 24

_Line = tuple[Utterance, bytes]
_Item = TypeVar("_Item")


class _Entry(BaseModel):
    name: str
    written: dict[str, str] = {}
    """Each digest that the recording's lines have had, with the key of what made them."""


class _Ledger(BaseModel):
    recordings: dict[str, _Entry] = {}
    """By the path from the folder to the recording."""
    files: dict[str, list[str]] = {}
    """The digests that each file has had."""


class Output:
    def __init__(self, folder: Path, formats: Iterable[str] = ()) -> None:
        """Refuses a folder that cannot be written, or whose transcripts are not Auricle's."""
        self.folder = folder
        self.formats = {name.lower().lstrip(".") for name in formats} - {"jsonl"}
        if unknown := sorted(self.formats - WRITERS.keys()):
            known = ", ".join(["jsonl", *WRITERS])
            raise AuricleError(f"There is no format {unknown[0]!r}. Choose from: {known}.")
        if folder.exists() and not folder.is_dir():
            raise AuricleError(f"{folder} is a file, and transcripts need a folder.")
        tempfile.TemporaryFile(dir=nearest_existing(folder)).close()
        self.problems: list[Problem] = []
        self._base = folder.resolve()
        self._ledger = self._read_ledger()
        self._lines = self._read_lines()
        self._on_disk = self._digest_of(TRANSCRIPTS)
        self._next_save = 0.0

    def _read_ledger(self) -> _Ledger:
        try:
            return _Ledger.model_validate(json.loads((self.folder / LEDGER).read_bytes()))
        except (FileNotFoundError, ValueError):
            if (self.folder / TRANSCRIPTS).exists():
                raise self._refusal("is not one that Auricle wrote here") from None
            return _Ledger()

    def _read_lines(self) -> dict[Path | None, list[_Line]]:
        path = self.folder / TRANSCRIPTS
        lines: defaultdict[Path | None, list[_Line]] = defaultdict(list)
        if path.exists():
            rows, text = read_jsonl(path), read_lines(path)
            if errors := [problem for problem in rows.problems if problem.is_error]:
                raise self._refusal(f"has been edited and has an error ({errors[0]})")
            for row in rows:
                line = text[(origin_of(row).line or 0) - 1]
                lines[row.audio].append((row, f"{line}\n".encode()))
        return dict(lines)

    def _refusal(self, reason: str) -> AuricleError:
        return AuricleError(
            f"{self.folder / TRANSCRIPTS} {reason}, so it is not replaced. "
            "Move it, or choose another folder."
        )

    @property
    def files(self) -> list[Path]:
        """What has been written here, which is no input if the folder lies among the recordings."""
        return [self.folder / name for name in (TRANSCRIPTS, *self._ledger.files)]

    def rows(self, recording: Path | None) -> list[Utterance]:
        return [row for row, _ in self._lines.get(recording, ())]

    @property
    def names(self) -> dict[Path, str]:
        """What the files of each recording that has rows here are called."""
        entries = self._ledger.recordings
        places = {path: self._place(path) for path in self._lines if path}
        return {path: entries[at].name for path, at in places.items() if at in entries}

    def is_persons(self, name: str) -> bool:
        """Whether there is a file of this name that Auricle did not leave as it is."""
        return self._digest_of(name) not in (None, *self._ledger.files.get(name, ()))

    def revise(self, corrected: Mapping[Path, Sequence[Utterance]]) -> None:
        """Write a person's rows in place of these recordings'. They then count as edited."""
        order = [row for lines in self._lines.values() for row, _ in lines]
        order.sort(key=lambda row: origin_of(row).line or 0)
        for recording, rows in corrected.items():
            earlier = {row.id: (row, line) for row, line in self._lines[recording]}
            self._lines[recording] = [
                earlier[row.id]
                if row.id in earlier and earlier[row.id][0] == row
                else (row, to_jsonl([row], self._base))
                for row in rows
            ]
        self.save(order)

    def plan(
        self,
        given: Mapping[Path, Sequence[Utterance]],
        keys: Mapping[Path, str],
        folders: Collection[Path],
    ) -> list[Path]:
        """The recordings still to do. Each key says what a transcript would be made from."""
        self._make_way(given)
        entries = self._ledger.recordings
        new = [path for path in keys if self._place(path) not in entries]
        taken = [entry.name for entry in entries.values()]
        for path, name in name_recordings(new, folders, taken).items():
            entries[self._place(path)] = _Entry(name=name)
        missing = [path for path in keys if self._made_from(path) != keys[path]]
        if edited := [path for path in missing if self._is_edited(path)]:
            raise self._refusal(
                f"has been edited, in rows of {edited[0].name} that came from another model, "
                "other options or other input"
            )
        return missing

    def _make_way(self, given: Mapping[Path, Sequence[Utterance]]) -> None:
        """Earlier recordings stay, unless they have moved and the same ids are to come again."""
        ids = {row.id for rows in given.values() for row in rows}
        for path in [path for path in self._lines if path not in given]:
            if any({row.id, row.id.rpartition("-")[0]} & ids for row in self.rows(path)):
                if path is None or path.exists() or self._is_edited(path):
                    raise self._refusal(f"holds rows for {path} with the same ids as this input")
                del self._lines[path], self._ledger.recordings[self._place(path)]

    def _place(self, recording: Path) -> str:
        return relative_path(recording, self._base)

    def _written(self, recording: Path) -> dict[str, str]:
        entry = self._ledger.recordings.get(self._place(recording))
        return entry.written if entry else {}

    def _lines_digest(self, recording: Path) -> str:
        return _digest(b"".join(line for _, line in self._lines.get(recording, ())))

    def _is_edited(self, recording: Path) -> bool:
        is_ours = self._lines_digest(recording) in self._written(recording)
        return bool(self._lines.get(recording)) and not is_ours

    def _made_from(self, recording: Path) -> str | None:
        written = self._written(recording)
        if self._is_edited(recording):
            return next(reversed(written.values()), None)
        return written.get(self._lines_digest(recording))

    def add(self, recording: Path, key: str, rows: Sequence[Utterance]) -> None:
        lines = to_jsonl(rows, self._base).splitlines(keepends=True)
        self._lines[recording] = list(zip(rows, lines, strict=True))
        written, digest = self._written(recording), self._lines_digest(recording)
        written.pop(digest, None)
        written[digest] = key

    def save(self, order: Sequence[Utterance], *, if_due: bool = False) -> None:
        """Write `transcripts.jsonl`. As it grows it is due less often, to keep time linear."""
        started = time.monotonic()
        if if_due and started < self._next_save:
            return
        if self._digest_of(TRANSCRIPTS) != self._on_disk:
            raise self._refusal("was changed while this command ran")
        given = {row.audio for row in order}
        earlier = [line for path, own in self._lines.items() if path not in given for line in own]
        lines = [*earlier, *in_input_order(self._lines, order)]
        content = b"".join(line for _, line in lines)
        self._write({TRANSCRIPTS: content})
        self._on_disk = _digest(content)
        self._next_save = started + 50 * (time.monotonic() - started)

    def write_formats(self, lengths: Mapping[Path, float]) -> None:
        """The files of these recordings, and the measures of all that the folder holds."""
        entries = self._ledger.recordings
        files = {}
        for recording, seconds in lengths.items():
            name = entries[self._place(recording)].name
            transcript = as_transcript(self.rows(recording), recording, seconds, self._base / name)
            for kind, (suffix, write) in WRITERS.items():
                # A file from an earlier command must not go stale beside the new ones.
                is_there = name + suffix in self._ledger.files and self._digest_of(name + suffix)
                if kind in self.formats or is_there:
                    files[name + suffix] = write(transcript).encode()
        named = {name: self.rows(path) for path, name in self.names.items()}
        files[MEASURES] = measures_table(dict(sorted(named.items())))
        files = {
            name: content for name, content in files.items() if self._may_replace(name, content)
        }
        for name, content in files.items():
            self._ledger.files.setdefault(name, []).append(_digest(content))
        self._write(files)

    def _may_replace(self, name: str, content: bytes) -> bool:
        present, ours = self._digest_of(name), self._ledger.files.get(name, [])
        if present is not None and present not in (*ours, _digest(content)):
            # Nothing is missed if the person's version began as what would be written now.
            is_error = _digest(content) not in ours and name != MEASURES
            message = "has been edited, or is not Auricle's, so it is not replaced"
            self.problems.append(Problem(Origin(self.folder / name), message, is_error))
            return False
        return present != _digest(content)

    def _digest_of(self, name: str) -> str | None:
        path = self.folder / name
        return file_digest(path)[:DIGEST_LENGTH] if path.exists() else None

    def _write(self, files: Mapping[str, bytes]) -> None:
        # The ledger goes first, so that whichever files a kill leaves are known to be ours.
        write_atomically(self.folder / LEDGER, json.dumps(self._ledger.model_dump()))
        for name, content in files.items():
            write_atomically(self.folder / name, content)


def as_transcript(rows: Sequence[Utterance], audio: Path, seconds: float, file: Path) -> Transcript:
    shown = tuple(replace(row, speaker=shown_name(row)) for row in rows)
    return Transcript(shown, relative_path(audio, file.parent), seconds)


def open_output(out: str | os.PathLike[str] | None, formats: str | Iterable[str]) -> Output | None:
    names = ",".join([formats] if isinstance(formats, str) else formats).replace(",", " ").split()
    if out is None and names:
        raise AuricleError("A format needs a folder to be written to: give --out.")
    return None if out is None else Output(Path(out), names)


def in_input_order(
    by_recording: Mapping[Path | None, Sequence[_Item]], order: Sequence[Utterance]
) -> Iterator[_Item]:
    """Each recording's items in turn with its input rows, and the rest of them after the last."""
    left = {path: deque(items) for path, items in by_recording.items()}
    last = {row.audio: index for index, row in enumerate(order)}
    for index, row in enumerate(order):
        items = left.get(row.audio, deque())
        for _ in range(len(items) if index == last[row.audio] else min(len(items), 1)):
            yield items.popleft()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]
