"""Dividing a corpus by speaker."""

import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from auricle.corpus.check import check
from auricle.corpus.fields import INVESTIGATOR, spelling
from auricle.corpus.gaps import with_untranscribed
from auricle.corpus.jsonl import to_jsonl
from auricle.corpus.merge import origin_of
from auricle.corpus.participants import group_by_participant
from auricle.corpus.recordings import stated_role
from auricle.corpus.utterance import Corpus, Problem, Utterance
from auricle.errors import AuricleError
from auricle.files import write_atomically

SIDES = ("train", "dev", "test")
HELD_OUT = 0.1
"""The share of the labelled participants that goes to dev, and as much again to test."""

Group = Sequence[Utterance]


@dataclass(frozen=True)
class Split:
    sides: Mapping[Path, tuple[Utterance, ...]]
    """The three files, train first, with what each holds."""
    problems: tuple[Problem, ...]


def write_sides(corpus: Corpus, out: str | Path, stratify: str | None, seed: int) -> Split:
    summary = check(corpus)
    corpus, copies = with_untranscribed(corpus, summary.lengths), summary.copies
    problems = list(corpus.problems)
    groups = group_by_participant(corpus, copies)
    labelled = [group for group in groups if any(u.label for u in group)]
    if len(labelled) < len(SIDES):
        raise AuricleError(
            "train, dev and test each need a participant with labelled speech, but the corpus "
            f"has {len(labelled)} (people who share a recording count as one)"
        )

    side_of: dict[str, str] = {}
    for stratum in _strata(labelled, stratify, problems) if stratify else [labelled]:
        ranked = sorted(stratum, key=lambda group: _draw(seed, group))
        count = max(round(len(ranked) * HELD_OUT), 1)
        for side, chosen in (("dev", ranked[:count]), ("test", ranked[count : 2 * count])):
            side_of.update((u.id, side) for group in chosen for u in group)
    folder = Path(out).expanduser()
    sides = {
        folder / f"{side}.jsonl": tuple(u for u in corpus if side_of.get(u.id, "train") == side)
        for side in SIDES
    }
    _write(sides)
    return Split(sides, (*problems, *_shared(sides, copies)))


def choose_speakers(utterances: Iterable[Utterance], fraction: float, seed: int) -> set[str]:
    """A seeded share of the people, at least one, with equal numbers of each role while they last.

    The names are those of `Utterance.person`. A larger share includes every smaller one.
    """
    if not 0 < fraction <= 1:
        raise AuricleError(f"a share of the speakers must be over 0 and at most 1, not {fraction}")
    spoken: defaultdict[str, list[Utterance]] = defaultdict(list)
    for utterance in utterances:
        spoken[utterance.person].append(utterance)
    by_role: defaultdict[str, list[str]] = defaultdict(list)
    for person in sorted(spoken, key=lambda person: (_draw(seed, spoken[person]), person)):
        by_role[_commonest(u.role for u in spoken[person])].append(person)
    # The largest role goes first, so that it gets the odd place.
    roles = sorted(by_role, key=lambda role: (-len(by_role[role]), role == INVESTIGATOR, role))
    turns = chain.from_iterable(zip_longest(*(by_role[role] for role in roles)))
    people = [person for person in turns if person is not None]
    return set(people[: max(round(len(people) * fraction), 1)])


def _draw(seed: int, group: Group) -> bytes:
    """A place in a random order that depends on neither the other groups nor Python's version."""
    # Unlike `person`, which may be a path, these names stay the same when the corpus moves.
    names = sorted({u.id if u.speaker is None else u.speaker for u in group})
    return hashlib.sha256(json.dumps([seed, names]).encode()).digest()


def _commonest(values: Iterable[str | None]) -> str:
    counts = Counter(value for value in values if value)
    return min(counts, key=lambda value: (-counts[value], value), default="")


def _strata(groups: Sequence[Group], column: str, problems: list[Problem]) -> list[list[Group]]:
    names = {"role", "language", *(name for group in groups for u in group for name in u.columns)}
    meant = sorted(name for name in names if spelling(name) == spelling(column))

    def value(u: Utterance) -> str | None:
        cells = {**u.columns, "role": u.role, "language": u.language}
        return next((cells[name] for name in meant if cells.get(name)), None)

    strata: defaultdict[str, list[Group]] = defaultdict(list)
    for group in groups:
        own = _commonest(value(u) for u in group if stated_role(u) != INVESTIGATOR)
        strata[own or _commonest(map(value, group))].append(group)
    if not any(strata):
        raise AuricleError(
            f"cannot stratify by {column}: no labelled utterance has a value for it. "
            f"The columns are: {', '.join(sorted(names))}"
        )

    rare = sorted(name for name, members in strata.items() if len(members) < len(SIDES))
    if rare:
        message = (
            f"too few labelled participants to put on every side have {column} "
            f"{', '.join(map(repr, rare[:10]))}{' and others' if rare[10:] else ''}"
        )
        problems.append(Problem(origin_of(strata[rare[0]][0][0]), message, is_error=False))
    pooled = [group for name in rare for group in strata.pop(name)]
    return [stratum for stratum in (*strata.values(), pooled) if len(stratum) >= len(SIDES)]


def _write(sides: Mapping[Path, Sequence[Utterance]]) -> None:
    contents = {path: to_jsonl(utterances, path.parent) for path, utterances in sides.items()}
    for path, content in contents.items():
        if path.parent.exists() and not path.parent.is_dir():
            raise AuricleError(f"{path.parent} is a file, and the split needs a folder")
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
            raise AuricleError(
                f"{path} exists and holds something else: remove it, or choose another folder"
            )
    for path, content in contents.items():
        if not path.exists():
            write_atomically(path, content)


def _shared(
    sides: Mapping[Path, Sequence[Utterance]], copies: Mapping[Path, Path]
) -> list[Problem]:
    """Warnings about the voices and the sounds that are on several sides after all."""
    speakers: defaultdict[str, dict[str, Utterance]] = defaultdict(dict)
    homes: dict[Path | None, tuple[str, Utterance]] = {}
    for path, utterances in sides.items():
        for u in utterances:
            homes.setdefault(u.audio, (path.stem, u))
            if u.speaker is not None:
                speakers[u.speaker].setdefault(path.stem, u)
    problems = []
    for speaker, found in speakers.items():
        if len(found) > 1:
            message = f"{speaker} is taken to be an investigator, and is in {' and '.join(found)}"
            problems.append(Problem(origin_of(next(iter(found.values()))), message, is_error=False))
    for copy, original in copies.items():
        (side, utterance), (other, _) = homes[copy], homes[original]
        if side != other:
            message = f"{copy} in {side} seems to be a copy of {original} in {other}"
            problems.append(Problem(origin_of(utterance), message, is_error=False))
    return problems
