"""Searching a file or a folder for manifests, listed folders, transcripts and recordings."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from auricle.corpus.commonvoice import common_voice_list
from auricle.corpus.exclude import Exclusions
from auricle.corpus.formats import (
    READERS,
    READERS_IF_NAMED,
    TRANSCRIPT_READERS,
    UNSUPPORTED,
    Reader,
    is_measures,
    is_text_table,
)
from auricle.corpus.found import Document, Recording
from auricle.corpus.kaldi import KALDI_FILES, is_kaldi, read_kaldi
from auricle.corpus.media import MEDIA_SUFFIXES, is_hidden
from auricle.corpus.merge import Part
from auricle.corpus.notices import warn_once
from auricle.corpus.text import UnreadableError
from auricle.corpus.utterance import Corpus, Origin, Problem, Utterance

CORRECTIONS = "auricle-corrections"
"""The folder that `review` keeps in a run or a corpus. It holds no further speech."""


@dataclass
class Search:
    """Collects what the sources hold."""

    exclusions: Exclusions
    recordings_table: Path | None
    parts: list[Part | Document] = field(default_factory=list)
    """Documents are read later, when every source's recordings are known."""
    recordings: list[Recording] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    corrections: set[Path] = field(default_factory=set)

    def add(self, source: Path) -> None:
        try:
            if source.name == CORRECTIONS and source.is_dir():
                self.corrections.add(source.resolve())
            elif source.is_dir():
                self._add_folder(source)
                self._add_corrections_above(source)
            elif not source.exists():
                self.problems.append(Problem(Origin(source), "no such file or folder"))
            elif not self.exclusions.match(source, source.parent):
                self._add_file(source)
                self._add_corrections_above(source)
        except OSError as error:
            self.problems.append(Problem(Origin(source), f"cannot be read ({error.strerror})"))

    def _add_corrections_above(self, source: Path) -> None:
        """A part of a folder that was reviewed has that folder's corrections."""
        real = source.resolve() if source.is_dir() else source.parent.resolve() / source.name
        for parent in real.parents:
            folder = parent / CORRECTIONS
            if folder.is_dir() and not self.exclusions.match(folder, parent):
                self.corrections.add(folder.resolve())

    def _add_file(self, path: Path) -> None:
        suffix = path.suffix.lower()
        if path.name in KALDI_FILES:
            self._read(read_kaldi, path.parent, path.parent, path.parent, must_hold=True)
        elif suffix in TRANSCRIPT_READERS and not (suffix == ".txt" and is_text_table(path)):
            root = path.parent.resolve()
            self.parts.append(Document(path, root / path.name, root, is_named=True))
        elif reader := READERS.get(suffix) or READERS_IF_NAMED.get(suffix):
            self._read(reader, path, path, path.parent, must_hold=True)
        elif suffix in UNSUPPORTED:
            message = f"Auricle does not read {path.suffix} files: give CSV, JSON Lines or text"
            self.problems.append(Problem(Origin(path), message))
        else:
            self._add_bare([path], path.parent)

    def _add_folder(self, root: Path) -> None:
        before = len(self.parts), len(self.problems)
        real = root.resolve()
        loose: list[Path] = []
        unread: defaultdict[str, list[Path]] = defaultdict(list)
        # A Kaldi or Common Voice folder says for itself what belongs to it.
        listed: dict[Path, list[Path]] = {}
        owners: dict[Path, Path] = {}
        for folder, names, files in self._walk(root, root, set()):
            if folder.parent in owners:
                owners[folder] = owners[folder.parent]
            elif self._read_whole(folder, names, root):
                owners[folder], listed[folder] = folder, []
            for path in files:
                suffix = path.suffix.lower()
                if suffix in MEDIA_SUFFIXES:
                    (listed[owners[folder]] if folder in owners else loose).append(path)
                elif folder in owners or path.resolve() == self.recordings_table:
                    continue
                elif suffix in READERS:
                    if not is_measures(path):
                        self._read(READERS[suffix], path, folder, root)
                elif suffix in TRANSCRIPT_READERS:
                    self.parts.append(Document(path, real / path.relative_to(root), real))
                elif suffix in UNSUPPORTED:
                    unread[suffix].append(path)

        if loose:
            self._add_bare(loose, root)
        parts = (part for part in self.parts[before[0] :] if isinstance(part, Part))
        known = {u.audio for part in parts for u in part.utterances}
        for folder, paths in listed.items():
            unlisted = [path for path, audio in _located(paths).items() if audio not in known]
            self._warn(unlisted, f"not listed in {folder}, so left out")
        for suffix, paths in unread.items():
            self._warn(paths, f"Auricle does not look for transcripts in {suffix} files")
        if before == (len(self.parts), len(self.problems)):
            self.problems.append(Problem(Origin(root), "holds no recordings or transcripts"))

    def _add_bare(self, paths: list[Path], root: Path) -> None:
        real, utterances = root.resolve(), _bare(paths, root)
        self.parts.append(Part(root, root, utterances))
        self.recordings += (
            Recording(real / path.relative_to(root), u.audio, real, u.id)
            for path, u in zip(paths, utterances, strict=True)
            if u.audio
        )

    def _read_whole(self, folder: Path, names: set[str], root: Path) -> bool:
        if is_kaldi(folder, names):
            self._read(read_kaldi, folder, folder, root)
            return True
        if listing := common_voice_list(folder, names):
            self._read(READERS[".tsv"], listing, folder, root)
        return listing is not None

    def _walk(
        self, folder: Path, root: Path, seen: set[Path]
    ) -> Iterator[tuple[Path, set[str], list[Path]]]:
        """Each folder, the names in it and its files. A folder comes before those inside it."""
        if (real := folder.resolve()) in seen:  # Links can form a loop.
            return
        seen.add(real)
        try:
            paths = sorted(
                (path for path in folder.iterdir() if not is_hidden(path.name)),
                key=lambda path: path.name,
            )
            folders = {path for path in paths if path.is_dir()}
        except OSError as error:
            self.problems.append(Problem(Origin(folder), f"cannot be read ({error.strerror})"))
            return
        is_study = folder / "study.json" in paths and folder / "stages" in folders
        if is_study or folder / "run.json" in paths:
            if folder == root:
                kind = "study" if is_study else "run"
                self.problems.append(Problem(Origin(root), f"a {kind}'s folder, not a corpus"))
            return
        paths = [path for path in paths if not self.exclusions.match(path, root)]
        yield folder, {path.name for path in paths}, [p for p in paths if p not in folders]
        for path in paths:
            if path in folders and path.name == CORRECTIONS:
                self.corrections.add(path.resolve())
            elif path in folders:
                yield from self._walk(path, root, seen)

    def _read(
        self, reader: Reader, path: Path, corpus: Path, root: Path, *, must_hold: bool = False
    ) -> None:
        """With `must_hold` the user has named this file, so it is an error if it gives nothing."""
        try:
            read = reader(path)
        except UnreadableError as error:
            problem = error.problem
            read = Corpus((), (Problem(problem.origin, problem.message) if must_hold else problem,))
        self.problems += read.problems
        if not read.utterances and not read.problems:
            self.problems.append(Problem(Origin(path), "holds no utterances", is_error=must_hold))
        self.parts.append(Part(path, corpus, self.exclusions.filter(read, root)))

    def _warn(self, paths: list[Path], message: str) -> None:
        self.problems += warn_once([Problem(Origin(path), message) for path in paths])


def _bare(paths: list[Path], root: Path) -> tuple[Utterance, ...]:
    names = ["/".join(path.parts[len(root.parts) :]) for path in paths]
    stems = [name.removesuffix(path.suffix) for name, path in zip(names, paths, strict=True)]
    counts = Counter(stems)
    # talk.wav and talk.mp4 keep their extensions, to be told apart.
    return tuple(
        Utterance(stem if counts[stem] == 1 else name, audio, bare=True, origin=Origin(path))
        for name, stem, (path, audio) in zip(names, stems, _located(paths).items(), strict=True)
    )


def _located(paths: list[Path]) -> dict[Path, Path]:
    """Each file's absolute path, spelt as a manifest's row would give it."""
    resolve = cache(Path.resolve)
    return {path: resolve(path.parent) / path.name for path in paths}
