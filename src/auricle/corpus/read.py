"""Reading a corpus from any mix of files, folders and utterances."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from auricle.corpus.exclude import Exclusions
from auricle.corpus.folder import Search
from auricle.corpus.garbage import without_collecting
from auricle.corpus.interviews import read_interviews
from auricle.corpus.merge import Part, merge
from auricle.corpus.recordings import apply_recordings
from auricle.corpus.utterance import Corpus, Origin, Problem, Utterance
from auricle.errors import AuricleError

type Source = str | Path | Utterance | Corpus | Sequence[Source]

PROBLEMS_IN_AN_ERROR = 10


@without_collecting()
def read_corpus(
    *sources: Source, exclude: Iterable[str | Path] = (), recordings: str | Path | None = None
) -> Corpus:
    """Read files and folders, and join them with any utterances that were read before.

    No audio is opened. What cannot be read becomes one of the result's `problems`, unless nothing
    at all can be read, which raises `AuricleError`.
    """
    table = None if recordings is None else Path(recordings).expanduser()
    exclusions = Exclusions(exclude)
    search = Search(exclusions, table and table.resolve())
    loose: list[Utterance] = []
    loose_at = 0
    has_files = False
    for number, source in enumerate(_flatten(sources), 1):
        if isinstance(source, Utterance):
            loose_at = loose_at if loose else len(search.parts)
            # Whoever picks utterances out of a transcript means to leave the rest of it out.
            loose.append(replace(source, from_transcript=False))
        elif isinstance(source, Corpus):
            search.parts.append(_as_part(source, f"corpus{number}", exclusions))
            search.problems += source.problems
            search.corrections |= source.corrections
        else:
            search.add(source)
            has_files = True
    search.parts.insert(loose_at, _as_part(loose, "utterances", exclusions))

    problems = search.problems
    parts = read_interviews(search.parts, search.recordings, exclusions, problems)
    if has_files:
        for glob in exclusions.unused:
            problems.append(Problem(Origin(Path(glob)), "no file to exclude", is_error=False))
    if not any(part.utterances for part in parts):
        raise AuricleError(_nothing_read(problems))
    if table:
        parts = apply_recordings(parts, table, problems)
    utterances = merge(parts, problems)
    folders, corrections = frozenset(_folders(sources)), frozenset(search.corrections)
    return Corpus(utterances, tuple(dict.fromkeys(problems)), folders, corrections)


def _folders(sources: Iterable[Source]) -> Iterator[Path]:
    for source in _flatten(sources):
        if isinstance(source, Corpus):
            yield from source.folders
        elif isinstance(source, Path):
            yield (source if source.is_dir() else source.parent).resolve()


def _flatten(sources: Iterable[Source]) -> Iterator[Path | Utterance | Corpus]:
    for source in sources:
        if isinstance(source, Utterance | Corpus):
            yield source
        elif source == "":
            raise AuricleError("the name of a corpus is empty")
        elif isinstance(source, str | Path):
            yield Path(source).expanduser() if str(source).startswith("~/") else Path(source)
        else:
            yield from _flatten(source)


def _as_part(utterances: Sequence[Utterance], name: str, exclusions: Exclusions) -> Part:
    origin = utterances[0].origin if utterances else None
    root = origin.file.parent if origin else Path()
    return Part(Path(name), Path(name), exclusions.filter(utterances, root))


def _nothing_read(problems: list[Problem]) -> str:
    if not problems:
        return "there are no utterances to read: none were given, or all were excluded"
    lines = [str(problem) for problem in problems[:PROBLEMS_IN_AN_ERROR]]
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines)} more problems")
    return lines[0] if len(lines) == 1 else "\n  ".join(["nothing could be read:", *lines])
