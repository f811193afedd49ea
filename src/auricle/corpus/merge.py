"""Joining what several files gave, so that an id is one utterance and a speaker is one person."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import is_normalized, normalize

from auricle.corpus.fields import INVESTIGATOR, PARTICIPANT
from auricle.corpus.groups import Groups
from auricle.corpus.media import short_names
from auricle.corpus.notices import and_more
from auricle.corpus.utterance import Origin, Problem, Utterance


@dataclass(frozen=True)
class Part:
    """What one file or one Kaldi folder gave."""

    path: Path
    corpus: Path
    """Parts with the same corpus mean the same person by a speaker's name."""
    utterances: tuple[Utterance, ...]


def origin_of(utterance: Utterance) -> Origin:
    """Where to report a problem, also for an utterance that was made in Python."""
    return utterance.origin or Origin(utterance.audio or Path(utterance.id))


def merge(parts: Sequence[Part], problems: list[Problem]) -> tuple[Utterance, ...]:
    parts = [_drop_duplicate_ids(part, problems) for part in parts if part.utterances]
    if len(parts) == 1:
        return parts[0].utterances
    # Speakers go first: a repeated utterance shows that two corpora mean the same person.
    parts = _qualify_speakers(parts, problems)
    parts = _drop_repeats(parts, problems)
    return _qualify_ids(parts)


def _composed(u: Utterance) -> Utterance:
    """macOS gives the é of a name as two characters. It is the same id, or the same person."""
    if not u.columns and u.id.isascii() and (u.speaker or "").isascii():
        return u
    people = {role: u.columns[role] for role in (PARTICIPANT, INVESTIGATOR) if role in u.columns}
    if is_normalized("NFC", " ".join([u.id, u.speaker or "", *people.values()])):
        return u
    columns = {**u.columns, **{role: normalize("NFC", name) for role, name in people.items()}}
    speaker = u.speaker and normalize("NFC", u.speaker)
    return replace(u, id=normalize("NFC", u.id), speaker=speaker, columns=columns)


def _drop_duplicate_ids(part: Part, problems: list[Problem]) -> Part:
    kept: dict[str, Utterance] = {}
    for utterance in map(_composed, part.utterances):
        if utterance.id in kept:
            message = f"duplicate id {utterance.id}: {origin_of(kept[utterance.id])} has it too"
            problems.append(Problem(origin_of(utterance), message))
        else:
            kept[utterance.id] = utterance
    return replace(part, utterances=tuple(kept.values()))


def _drop_repeats(parts: Sequence[Part], problems: list[Problem]) -> list[Part]:
    """Keep one of an utterance that several files give, and no bare audio that a file describes."""
    described = {u.audio for part in parts for u in part.utterances if not u.bare}
    best: dict[Hashable, tuple[int, Utterance]] = {}
    repeats: defaultdict[int, list[tuple[Utterance, Utterance]]] = defaultdict(list)
    for index, part in enumerate(parts):
        for new in part.utterances:
            if new.bare and new.start is None and new.end is None and new.audio in described:
                continue
            name = None if new.bare else new.id
            key = (name, new.audio, new.start, new.end) if new.audio else (name, index)
            if key not in best:
                best[key] = index, new
                continue
            old = best[key][1]
            if new.label and old.label and new.label != old.label:
                message = f"{new.id} has another text at {origin_of(old)}, which is the one kept"
                problems.append(Problem(origin_of(new), message))
                continue
            repeats[index].append((new, old))
            if new.label and not old.label:
                best[key] = best[key][0], new
    for alike in repeats.values():
        new, old = alike[0]
        message = f"{new.id} is also at {origin_of(old)}, and counts once{and_more(alike)}"
        problems.append(Problem(origin_of(new), message, is_error=False))

    kept: defaultdict[int, list[Utterance]] = defaultdict(list)
    for index, utterance in best.values():
        kept[index].append(utterance)
    return [replace(parts[index], utterances=tuple(found)) for index, found in kept.items()]


def _qualify_speakers(parts: Sequence[Part], problems: list[Problem]) -> list[Part]:
    people = Groups()
    homes: defaultdict[str, dict[Path, Utterance]] = defaultdict(dict)
    for part in parts:
        for u in part.utterances:
            if u.speaker is not None:
                homes[u.speaker].setdefault(part.corpus, u)
                if u.audio:
                    people.join((u.speaker, part.corpus), (u.speaker, "heard in", u.audio))
                if u.speaker in (u.columns.get(PARTICIPANT), u.columns.get(INVESTIGATOR)):
                    people.join((u.speaker, part.corpus), (u.speaker, "declared"))

    names = _names([part.corpus for part in parts])
    renamed: dict[tuple[str | None, Path], str] = {}
    for speaker, corpora in homes.items():
        persons = {corpus: people.find((speaker, corpus)) for corpus in corpora}
        if len(set(persons.values())) > 1:
            titles = {people.find((speaker, "declared")): speaker}
            for corpus, person in persons.items():
                renamed[speaker, corpus] = titles.setdefault(person, f"{names[corpus]}/{speaker}")
            message = (
                f"speaker {speaker} is in several corpora, and is taken to be different people: "
                f"{', '.join(dict.fromkeys(titles[person] for person in persons.values()))}. "
                "If they are one person, say so with --recordings"
            )
            problems.append(Problem(origin_of([*corpora.values()][1]), message, is_error=False))

    def rename(u: Utterance, corpus: Path) -> Utterance:
        name = renamed.get((u.speaker, corpus))
        return replace(u, speaker=name, given_speaker=u.given_speaker or u.speaker) if name else u

    return [replace(p, utterances=tuple(rename(u, p.corpus) for u in p.utterances)) for p in parts]


def _qualify_ids(parts: Sequence[Part]) -> tuple[Utterance, ...]:
    counts = Counter(u.id for part in parts for u in part.utterances)
    taken = set(counts)
    names = _names([part.path for part in parts])
    utterances = []
    for part in parts:
        for utterance in part.utterances:
            if counts[utterance.id] > 1:
                id = f"{names[part.path]}/{utterance.id}"
                while id in taken:
                    id += "+"
                taken.add(id)
                utterance = replace(utterance, id=id)
            utterances.append(utterance)
    return tuple(utterances)


def _names(paths: Sequence[Path]) -> dict[Path, str]:
    real = {path: path.resolve() for path in paths}
    names = short_names(real.values())
    return {path: names[real[path]] for path in paths}
