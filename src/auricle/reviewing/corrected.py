"""`check`, `split`, `score` and `measure`, of a corpus as `review` has left it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from auricle.adaptation.reviewed import as_reference, with_corrections
from auricle.corpus import check as checking
from auricle.corpus.garbage import without_collecting
from auricle.corpus.read import Source, read_corpus
from auricle.corpus.split import Split, write_sides
from auricle.corpus.utterance import Corpus
from auricle.scoring import measures
from auricle.scoring.results import Scores
from auricle.scoring.score import score_against


def _read(sources: Source, exclude: Iterable[str], recordings: str | Path | None) -> Corpus:
    return with_corrections(read_corpus(sources, exclude=exclude, recordings=recordings))


def check(
    *sources: Source, exclude: Iterable[str] = (), recordings: str | Path | None = None
) -> checking.Summary:
    """Count what a corpus holds, and name each of its problems by file and line."""
    return checking.check(_read(sources, exclude, recordings))


def split(
    *sources: Source,
    out: str | Path,
    stratify: str | None = None,
    seed: int = 0,
    exclude: Iterable[str] = (),
    recordings: str | Path | None = None,
) -> Split:
    """Write train.jsonl, dev.jsonl and test.jsonl in `out`, with no participant in two of them."""
    return write_sides(_read(sources, exclude, recordings), out, stratify, seed)


def measure(
    *sources: Source, exclude: Iterable[str] = (), recordings: str | Path | None = None
) -> list[measures.Measures]:
    """The measures of each speaker in each recording of a corpus."""
    return measures.measure(_read(sources, exclude, recordings))


@without_collecting()
def score(
    reference: Source,
    *hypotheses: Source,
    by: str | Sequence[str] = (),
    exclude: Sequence[str] = (),
    recordings: str | Path | None = None,
    language: str | None = None,
) -> Scores:
    """Score each system, and test each pair of them for a real difference.

    Errors are broken down by role, by speaker and by the reference's columns named in `by`.
    `language` says how numerals are read; by default, each reference's own language or script does.
    """
    references = as_reference(read_corpus(reference, exclude=exclude, recordings=recordings))
    return score_against(references, hypotheses, by, exclude, language)
