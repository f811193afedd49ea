"""Whole recordings to correct, from a folder that `transcribe` wrote or from any transcripts."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path

from auricle.adaptation.overlay import Placed, is_corrected, overlay, placed
from auricle.corpus.audio import duration
from auricle.corpus.gaps import by_recording
from auricle.corpus.jsonl import to_jsonl
from auricle.corpus.merge import origin_of
from auricle.corpus.transcripts.chat_revising import revise_chat
from auricle.corpus.transcripts.writers import WRITERS
from auricle.corpus.utterance import Corpus, Utterance
from auricle.errors import AuricleError
from auricle.files import remove_unfinished, write_atomically
from auricle.recognition.file_edits import WITH_TURNS, with_edits
from auricle.recognition.output import TRANSCRIPTS, Output, as_transcript
from auricle.recognition.output_names import name_recordings
from auricle.reviewing.clips import NEAR_SECONDS, Span
from auricle.reviewing.locating import Locator, content_of
from auricle.reviewing.saved_files import SavedFiles
from auricle.reviewing.sheet import is_checked
from auricle.store.corrections import Corrections, Place, Purpose
from auricle.store.stages import digest

FORMATS = ("jsonl", *WRITERS)


@dataclass(frozen=True)
class Saved:
    files: list[Path]
    spared: list[Path]
    """A person's own files, which the corrections were saved beside."""


class Shelf:
    """Where the recordings' transcripts lie, which other programs may change at any time."""

    def __init__(self, source: Path | Corpus, corrections: Path, locator: Locator) -> None:
        """A path is a folder that `transcribe` wrote."""
        self.locator, self._corrections = locator, corrections
        self._output = Output(source) if isinstance(source, Path) else None
        self._given: Mapping[Path, Sequence[Utterance]] = {}
        if isinstance(source, Corpus):
            self._given = by_recording(row for row in source if not row.bare)
            names = name_recordings(list(self._given), source.folders, ())
        else:
            names = self.output.names if self.output else {}
        self.sheets = [
            RecordingSheet(self, audio, name)
            for audio, name in sorted(names.items(), key=lambda pair: pair[1])
        ]

    @property
    def output(self) -> Output | None:
        if self._output:
            self._output.refresh()
        return self._output

    def rows(self, audio: Path) -> Sequence[Utterance]:
        return output.rows(audio) if (output := self.output) else self._given[audio]

    def changed_since(self, corrections: Corrections) -> list[str]:
        """The names of corrected recordings that are here, but with other bytes."""
        here = [sheet for sheet in self.sheets if sheet.may_have(corrections)]
        strays = corrections.recordings - {content_of(sheet.file) for sheet in here}
        names = {corrections.of(recording)[-1].file for recording in strays}
        return sorted(names & {sheet.audio.name for sheet in here if not sheet.has(corrections)})

    def persons_files(self, name: str, kinds: Sequence[str]) -> list[Path]:
        """Those that a person has edited since they were written here, the newest last."""
        output, saved, files = self.output, SavedFiles(self._corrections), []
        for file in (name + WRITERS[kind][0] for kind in kinds):
            files += saved.persons(file)
            files += [output.folder / file] if output and output.is_persons(file) else []
        return sorted(files, key=lambda file: file.stat().st_mtime_ns)

    def save(self, current: RecordingSheet, kind: str, corrections: Corrections) -> Saved:
        """Write this recording, and every other that has corrections. The journal must be held."""
        if kind not in FORMATS:
            raise AuricleError(f"There is no format {kind!r}. Choose from: {', '.join(FORMATS)}.")
        with self._output.held() if self._output else nullcontext():
            sheets = [current, *(s for s in self.sheets if s is not current and s.has(corrections))]
            rows = {s: [_plain(row) for _, row in s.lines(corrections)] for s in sheets}
            if self._output:
                return self._save_in(self._output, rows, current, kind)
        saved = SavedFiles(self._corrections)
        return Saved([saved.write(*self._render(s, rows[s], kind)) for s in sheets], [])

    def _save_in(
        self,
        output: Output,
        rows: Mapping[RecordingSheet, list[Utterance]],
        current: RecordingSheet,
        kind: str,
    ) -> Saved:
        saved, result, due = SavedFiles(self._corrections), Saved([], []), []
        unfinished = self._corrections / ".saving"
        for sheet, own in rows.items():
            names = {each: sheet.name + suffix for each, (suffix, _) in WRITERS.items()}
            spared = [each for each, name in names.items() if output.is_persons(name)]
            result.spared.extend(output.folder / names[each] for each in spared)
            result.files.extend(saved.write(*self._render(sheet, own, each)) for each in spared)
            file = output.folder / names.get(kind, TRANSCRIPTS)
            is_saved = own == output.rows(sheet.audio) and file.exists() and not unfinished.exists()
            if sheet is current or not is_saved:
                due.append(sheet)
                result.files.extend([] if kind in spared else [file])
        for sheet in due:
            self._keep_replaced(sheet, output.rows(sheet.audio), rows[sheet])

        unfinished.touch(mode=0o600)  # If the writing fails, the next save leaves nothing out.
        output.formats = {kind} & WRITERS.keys()
        output.revise({sheet.audio: rows[sheet] for sheet in due})
        for sheet in due:
            sheet.last_saved = output.rows(sheet.audio)
        output.write_formats({sheet.audio: sheet.seconds for sheet in due})
        unfinished.unlink()
        return replace(result, files=list(dict.fromkeys(result.files)))

    def _render(self, sheet: RecordingSheet, rows: list[Utterance], kind: str) -> tuple[str, bytes]:
        place = (self._corrections / "saved" / sheet.name).resolve()
        if kind == "jsonl":
            return f"{sheet.name}.jsonl", to_jsonl(rows, place.parent)
        suffix, write = WRITERS[kind]
        transcript = as_transcript(rows, sheet.file, sheet.seconds, place)
        sources = [
            origin_of(self.rows(sheet.audio)[0]).file,
            *self.persons_files(sheet.name, [kind]),
        ]
        if suffix == sources[-1].suffix.lower() == ".cha":
            return sheet.name + suffix, revise_chat(sources[-1], transcript.utterances).encode()
        return sheet.name + suffix, write(transcript).encode()

    def _keep_replaced(
        self, sheet: RecordingSheet, old: Sequence[Utterance], new: Sequence[Utterance]
    ) -> None:
        """They are the model's only copy, or may have been edited by hand."""
        if old != new and old != sheet.last_saved:
            file = self._corrections / "replaced" / sheet.name
            content = to_jsonl(old, file.parent)
            remove_unfinished(file.parent)
            write_atomically(Path(f"{file}.{digest(content.hex())[:8]}.jsonl"), content)


def _plain(row: Utterance) -> Utterance:
    """In a file, a correction is a person's text like any other."""
    return replace(row, source=None) if is_corrected(row) else row


@dataclass(eq=False)
class RecordingSheet:
    shelf: Shelf
    audio: Path
    """As the transcripts name it."""
    name: str
    purpose: Purpose = "recording"
    last_saved: Sequence[Utterance] | None = None
    _read: tuple[Sequence[Utterance], object] | None = None
    _base: list[Placed] = field(default_factory=list)

    @property
    def file(self) -> Path:
        return self.shelf.locator.find([self.audio])

    @property
    def seconds(self) -> float:
        return duration(self.file)

    def may_have(self, corrections: Corrections) -> bool:
        """By its name alone, which is quick."""
        return self.audio.name in corrections.files and self.shelf.locator.is_there([self.audio])

    def has(self, corrections: Corrections) -> bool:
        return self.may_have(corrections) and bool(
            self.last_saved or corrections.of(content_of(self.file))
        )

    def lines(self, corrections: Corrections) -> list[Placed]:
        recording = content_of(self.file)
        lines = overlay(self._uncorrected(recording), corrections.of(recording)).rows
        # Untimed lines mean something only in their order.
        is_timed = not any(row.untimed for _, row in lines)
        return sorted(lines, key=lambda line: line[0].start) if is_timed else lines

    def _uncorrected(self, recording: str) -> list[Placed]:
        rows = self.shelf.rows(self.audio)
        edited = self.shelf.persons_files(self.name, WITH_TURNS)[-1:]
        stamp = recording, [(file, file.stat().st_mtime_ns) for file in edited]
        # What was saved from here is not read back, so that a correction can still be undone.
        rows = self._read[0] if self._read and rows == self.last_saved else rows
        if self._read != (rows, stamp):
            merged = with_edits(rows, edited[0]) if edited and rows else rows
            self._read, self._base = (rows, stamp), placed(merged, recording, self.seconds)
        return self._base

    def progress(self, corrections: Corrections) -> tuple[int, int]:
        rows = self.shelf.rows(self.audio)
        with suppress(AuricleError):  # Opening it will say why, and the others must still open.
            if self._read or self.has(corrections):
                rows = [row for _, row in self.lines(corrections)]
        return sum(map(is_checked, rows)), len(rows)

    def voices(self, place: Place) -> Sequence[Utterance]:
        return []

    def sound(self, place: Place) -> tuple[Path, Sequence[Span]]:
        seconds = self.seconds
        return self.file, [(0, inf if seconds > NEAR_SECONDS else max(seconds, place.end))]
