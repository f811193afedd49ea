"""The folder that `transcribe` writes. It knows what is finished, and spares a person's edits.

`transcripts.jsonl` holds every recording's rows, and the other files are made from it.
"""

import time
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from auricle.corpus.jsonl import read_jsonl, relative_path, to_jsonl
from auricle.corpus.merge import origin_of
from auricle.corpus.naming import shown_name
from auricle.corpus.text import read_lines
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.transcripts.writers import WRITERS
from auricle.corpus.utterance import Origin, Problem, Utterance
from auricle.errors import AuricleError
from auricle.files import remove_unfinished, require_writable, write_atomically
from auricle.recognition.file_edits import WITH_TURNS, with_edits
from auricle.recognition.ledger import (
    LEDGER,
    Entry,
    Ledger,
    digest_of,
    digest_on_disk,
    read_ledger,
    write_ledger,
)
from auricle.recognition.output_names import name_recordings
from auricle.scoring.measures import measures_table
from auricle.store.run import locked

TRANSCRIPTS = "transcripts.jsonl"
MEASURES = "measures.csv"

_Line = tuple[Utterance, bytes]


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
        require_writable(folder)
        self.problems: list[Problem] = []
        self._base = folder.resolve()
        self._next_save = 0.0
        self._seen: object = None
        self.refresh()

    def refresh(self) -> None:
        """Read the folder again, if another program has written to it."""
        if (stamp := self._stamp()) != self._seen:
            self._on_disk = {self._digest_of(TRANSCRIPTS)}
            ledger = read_ledger(self.folder)
            if ledger is None and None not in self._on_disk:
                raise self._refusal("is not one that Auricle wrote here")
            self._ledger, self._lines = ledger or Ledger(), self._read_lines()
            self._seen = stamp

    def _stamp(self) -> object:
        files = filter(Path.exists, (self.folder / TRANSCRIPTS, self.folder / LEDGER))
        return [(each.st_ino, each.st_mtime_ns, each.st_size) for each in map(Path.stat, files)]

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other commands out while writing, with all that they have written read."""
        with locked(self.folder):
            self.refresh()
            for folder in {file.parent for file in self.files}:
                remove_unfinished(folder)
            try:
                yield
            except BaseException:
                self._seen = None  # What is in memory may not have been written.
                raise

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
        self._forget_the_gone()
        self._make_way(given, keys)
        entries = self._ledger.recordings
        new = [path for path in keys if self._place(path) not in entries]
        taken = [entry.name for entry in self._entries_in_use().values()]
        for path, name in name_recordings(new, folders, taken).items():
            entries[self._place(path)] = Entry(name=name)
        missing = [path for path in keys if self._made_from(path) != keys[path]]
        if edited := [path for path in missing if self._is_edited(path)]:
            raise self._refusal(
                f"has been edited, in rows of {edited[0].name} that came from another model, "
                "other options or other input"
            )
        return missing

    def _make_way(
        self, given: Mapping[Path, Sequence[Utterance]], keys: Mapping[Path, str]
    ) -> None:
        """Earlier recordings stay, unless they have moved and the same ids are to come again."""
        ids = {row.id for rows in given.values() for row in rows}
        arrived = {key: path for path, key in keys.items() if path not in self._lines}
        for path in [path for path in self._lines if path not in given]:
            if not any({row.id, row.id.rpartition("-")[0]} & ids for row in self.rows(path)):
                continue
            if path is None or path.exists():
                raise self._refusal(f"holds rows for {path} with the same ids as this input")
            if (key := self._made_from(path)) in arrived:
                self._follow(path, arrived.pop(key), key)
            elif self._is_edited(path):
                raise self._refusal(
                    f"has been edited, in rows of {path}, which is not there. This input has the "
                    "same ids, but other audio or other options"
                )
            # Its entry stays for now, as a kill may leave these lines on disk.
            del self._lines[path]

    def _follow(self, old: Path, new: Path, key: str) -> None:
        """Give a recording's rows to the same bytes in another place."""
        entries = self._ledger.recordings
        entries[self._place(new)] = entries[self._place(old)].model_copy(deep=True)
        self._lines[new] = self._as_lines([replace(row, audio=new) for row in self.rows(old)])
        if not self._is_edited(old):
            self._written(new)[self._lines_digest(new)] = key

    def _entries_in_use(self) -> dict[str, Entry]:
        places = {self._place(path) for path in self._lines if path}
        entries = self._ledger.recordings.items()
        return {at: entry for at, entry in entries if at in places or (self._base / at).exists()}

    def _forget_the_gone(self) -> None:
        """A file's name may be a person's, and so must not outlast all that was theirs."""
        files = self._ledger.files
        self._ledger.files = {name: files[name] for name in files if (self.folder / name).exists()}
        self._ledger.recordings = self._entries_in_use()

    def _place(self, recording: Path) -> str:
        return relative_path(recording, self._base)

    def _written(self, recording: Path) -> dict[str, str]:
        entry = self._ledger.recordings.get(self._place(recording))
        return entry.written if entry else {}

    def _lines_digest(self, recording: Path) -> str:
        return digest_of(_content(self._lines.get(recording, ())))

    def _is_edited(self, recording: Path) -> bool:
        is_ours = self._lines_digest(recording) in self._written(recording)
        return bool(self._lines.get(recording)) and not is_ours

    def _made_from(self, recording: Path) -> str | None:
        written = self._written(recording)
        if self._is_edited(recording):
            return next(reversed(written.values()), None)
        return written.get(self._lines_digest(recording))

    def _as_lines(self, rows: Sequence[Utterance]) -> list[_Line]:
        return list(zip(rows, to_jsonl(rows, self._base).splitlines(keepends=True), strict=True))

    def add(
        self, transcripts: Mapping[Path, Sequence[Utterance]], keys: Mapping[Path, str]
    ) -> None:
        """All of them, or none if it is interrupted."""
        lines = {path: self._as_lines(rows) for path, rows in transcripts.items()}
        for path, own in lines.items():
            written, digest = self._written(path), digest_of(_content(own))
            written.pop(digest, None)
            written[digest] = keys[path]
        self._lines = {**self._lines, **dict(lines.items())}

    def save(self, order: Sequence[Utterance], *, if_due: bool = False) -> bool:
        """Write `transcripts.jsonl`. As it grows it is due less often, to keep time linear."""
        started = time.monotonic()
        if if_due and started < self._next_save:
            return False
        if (present := self._digest_of(TRANSCRIPTS)) not in self._on_disk:
            raise self._refusal("was changed while this command ran")
        given = {row.audio for row in order}
        earlier = [line for path, own in self._lines.items() if path not in given for line in own]
        content = _content([*earlier, *in_input_order(self._lines, order)])
        self._on_disk = {present, digest_of(content)}  # An interruption may leave either.
        self._write({TRANSCRIPTS: content})
        self._next_save = started + 50 * (time.monotonic() - started)
        return True

    def write_formats(self, lengths: Mapping[Path, float]) -> None:
        """The files of these recordings, and the measures of all that the folder holds."""
        self._forget_the_gone()
        entries = self._ledger.recordings
        files = {}
        for recording, seconds in lengths.items():
            name = entries[self._place(recording)].name
            transcript = as_transcript(self.rows(recording), recording, seconds, self._base / name)
            for kind, (suffix, write) in WRITERS.items():
                # A file from an earlier command must not go stale beside the new ones.
                if kind in self.formats or name + suffix in self._ledger.files:
                    files[name + suffix] = write(transcript).encode()
        named = {name: self._as_corrected(path, name) for path, name in self.names.items()}
        files[MEASURES] = measures_table(dict(sorted(named.items())))
        files = {
            name: content for name, content in files.items() if self._may_replace(name, content)
        }
        for name, content in files.items():
            self._ledger.files.setdefault(name, []).append(digest_of(content))
        self._write(files)

    def _as_corrected(self, recording: Path, name: str) -> list[Utterance]:
        """Its rows or, if nobody has edited those, what a person has made of one of its files."""
        names = (name + WRITERS[kind][0] for kind in WITH_TURNS)
        files = [self.folder / n for n in names if n in self._ledger.files and self.is_persons(n)]
        rows = self.rows(recording)
        if files and rows and not self._is_edited(recording):
            newest = max(files, key=lambda file: file.stat().st_mtime_ns)
            try:
                return with_edits(rows, newest)
            except AuricleError:
                message = f"cannot be read, so {MEASURES} does not follow it"
                self.problems.append(Problem(Origin(newest), message, is_error=False))
        return rows

    def _may_replace(self, name: str, content: bytes) -> bool:
        present, new = self._digest_of(name), digest_of(content)
        ours = self._ledger.files.get(name, [])
        if present is not None and present not in (*ours, new):
            # Nothing is missed if the person's version began as what would be written now.
            is_error = new not in ours and name != MEASURES
            message = "has been edited, or is not Auricle's, so it is not replaced"
            self.problems.append(Problem(Origin(self.folder / name), message, is_error))
            return False
        return present != new

    def _digest_of(self, name: str) -> str | None:
        return digest_on_disk(self.folder / name)

    def _write(self, files: Mapping[str, bytes]) -> None:
        # The ledger goes first, so that whichever files a kill leaves are known to be ours.
        write_ledger(self.folder, self._ledger)
        for name, content in files.items():
            write_atomically(self.folder / name, content)
        self._seen = self._stamp()


def as_transcript(rows: Sequence[Utterance], audio: Path, seconds: float, file: Path) -> Transcript:
    shown = tuple(replace(row, speaker=shown_name(row)) for row in rows)
    return Transcript(shown, relative_path(audio, file.parent), seconds)


def in_input_order[Item](
    by_recording: Mapping[Path | None, Sequence[Item]], order: Sequence[Utterance]
) -> Iterator[Item]:
    """Each recording's items in turn with its input rows, and the rest of them after the last."""
    left = {path: deque(items) for path, items in by_recording.items()}
    last = {row.audio: index for index, row in enumerate(order)}
    for index, row in enumerate(order):
        items = left.get(row.audio, deque())
        for _ in range(len(items) if index == last[row.audio] else min(len(items), 1)):
            yield items.popleft()


def _content(lines: Iterable[_Line]) -> bytes:
    return b"".join(line for _, line in lines)
