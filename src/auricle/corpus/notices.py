"""Keeping warnings short when a corpus has thousands of files."""

from collections.abc import Sequence

from auricle.corpus.utterance import Problem


def some(items: Sequence[object], most: int = 5) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def and_more(alike: Sequence[object]) -> str:
    """The end of a message about the first of these."""
    return f" (and {len(alike) - 1} more like it)" if len(alike) > 1 else ""


def warn_once(alike: Sequence[Problem]) -> list[Problem]:
    """The first of them as a warning, which counts the others."""
    return [Problem(p.origin, p.message + and_more(alike), is_error=False) for p in alike[:1]]
