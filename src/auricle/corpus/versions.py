"""Choosing among the files that describe one recording."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from auricle.corpus.found import Found
from auricle.corpus.notices import warn_once
from auricle.corpus.utterance import Origin, Problem, Utterance
from auricle.corpus.verbatim import letters

_MANIFEST = "manifest"
RICHEST_FIRST = (".cha", ".eaf", ".textgrid", ".stm", ".vtt", ".srt", _MANIFEST, ".ctm", ".txt")
"""A manifest comes late, as it may be an old export of a transcript that was corrected since."""


@dataclass(frozen=True, eq=False)
class Version:
    path: Path
    utterances: Sequence[Utterance]
    found: Found | None = None
    """None for a manifest's rows."""

    @property
    def kind(self) -> str:
        return self.found.document.suffix if self.found else _MANIFEST

    @property
    def persons_share(self) -> float:
        """How much of the text a person stands behind. Less than 0 if there is none."""
        written = [u.source != "model" for u in self.utterances if u.text]
        return sum(written) / len(written) if written else -1

    @cached_property
    def letters(self) -> str:
        return letters(re.sub(r"\[[^\[\]]*\]", "", " ".join(u.text or "" for u in self._in_order)))

    @property
    def turns(self) -> list[tuple[int, str | None, bool]]:
        """Who speaks each utterance, whatever they are called."""
        said = self._in_order
        numbers = {name: n for n, name in enumerate(dict.fromkeys(u.speaker for u in said))}
        return [(numbers[u.speaker], u.role, u.role_guessed) for u in said]

    @property
    def _in_order(self) -> list[Utterance]:
        return sorted((u for u in self.utterances if u.text), key=lambda u: u.start or 0)


def choose(recordings: Sequence[Sequence[Version]], problems: list[Problem]) -> list[Version]:
    """The best version of each recording. No person's work is passed over without a warning."""
    chosen, repeats, lists = [], [], []
    for versions in recordings:
        best, *others = sorted(versions, key=_merit, reverse=True) if versions[1:] else versions
        if best.kind == _MANIFEST and best.persons_share == 0:
            best = _corrected(best, others, problems)
            others = [version for version in versions if version is not best]
        chosen.append(best)
        for other in others:
            if other.path == best.path or not (other.found or best.found):
                continue
            origin = Origin(other.path)
            message = f"is passed over for {best.path}, which describes the same recording"
            if other.persons_share > 0 and other.letters != best.letters:
                problems.append(Problem(origin, f"{message} in other words", is_error=False))
            elif other.persons_share > 0 and other.found:
                repeats.append(Problem(origin, message))
            elif other.persons_share < 0 and not other.found:
                lists.append(Problem(origin, f"{message}: to keep its columns, use --recordings"))
    problems += [*warn_once(repeats), *warn_once(lists)]
    return chosen


def _corrected(original: Version, others: Sequence[Version], problems: list[Problem]) -> Version:
    """Of files whose words are all the model's, the one in which a person has changed the turns."""
    best = original
    for other in (other for other in others if other.persons_share == 0):
        if other.kind in (".srt", ".txt", ".ctm") and other.letters != original.letters:
            message = (
                "has been edited, but still has the note `Auricle model text`, so it is not used. "
                "Delete the note once all of the file has been checked"
            )
            problems.append(Problem(Origin(other.path), message, is_error=False))
        elif other.kind in RICHEST_FIRST[:6] and other.turns != original.turns:
            best = max(best, other, key=lambda version: version.path.stat().st_mtime_ns)
    if best is not original:
        message = f"has other speakers or cuts than {original.path}, and is used as it is newer"
        problems.append(Problem(Origin(best.path), message, is_error=False))
    return best


def _merit(version: Version) -> tuple[bool, float, bool, int]:
    share, kind = version.persons_share, version.kind
    is_timed = 2 * sum(u.untimed for u in version.utterances) <= len(version.utterances)
    place = RICHEST_FIRST.index(kind) if kind in RICHEST_FIRST else len(RICHEST_FIRST)
    if kind == _MANIFEST and share == 0:
        place = -1  # Of the model's own files, only JSON Lines holds all that it gave.
    elif kind == _MANIFEST and share < 0 and not any(u.start or u.end for u in version.utterances):
        place = len(RICHEST_FIRST) + 1  # A list of whole recordings says less than their turns.
    return kind != ".trn", share, is_timed, -place
