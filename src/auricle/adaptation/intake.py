"""Reading and checking the corpora that a run learns from and is scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from auricle.corpus.check import check
from auricle.corpus.copies import find_copies
from auricle.corpus.earlier_output import without_found_turns
from auricle.corpus.gaps import with_untranscribed
from auricle.corpus.read import Source, read_corpus
from auricle.corpus.utterance import Corpus, Problem
from auricle.errors import AuricleError
from auricle.progress import log


@dataclass(frozen=True)
class Intake:
    corpus: Corpus
    tests: list[Corpus]
    copies: Mapping[Path, Path]
    """Each recording that is a copy of another, in any of the corpora, with that other."""
    problems: list[Problem]
    lengths: Mapping[Path, float] = field(default_factory=dict)


def take_in(
    sources: Sequence[Source],
    tests: Sequence[Source],
    exclude: Sequence[str],
    recordings: str | Path | None,
) -> Intake:
    read = partial(read_corpus, exclude=exclude, recordings=recordings)
    checked = check(read(*sources))
    corpus = with_untranscribed(without_found_turns(checked.usable), checked.lengths)
    others = [check(read(each)) for each in tests]
    lengths = {path: s for each in (checked, *others) for path, s in each.lengths.items()}
    problems = [*corpus.problems, *(problem for each in others for problem in each.problems)]
    for problem in problems:
        log.warning("%s", problem)
    if not corpus:
        raise AuricleError("None of the corpus can be used, for the reasons above.")
    copies = find_copies(lengths) if others else checked.copies
    return Intake(corpus, [each.usable for each in others], copies, problems, lengths)
