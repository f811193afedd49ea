"""Keeping the speakers and the speech that are scored out of training."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from math import inf
from pathlib import Path

from auricle.corpus.notices import some
from auricle.corpus.participants import find_investigators, group_by_participant, known_as
from auricle.corpus.utterance import Corpus, Utterance
from auricle.errors import AuricleError
from auricle.progress import log

NAMED = 10
"""How many speakers or recordings a message lists."""


def refuse_shared_speakers(
    training: Sequence[Utterance],
    dev: Sequence[Utterance],
    already_trained: Collection[str] = (),
    names: tuple[str, str] = ("training", "dev"),
) -> None:
    trained = {*already_trained, *map(known_as, training)} - {None}
    shared = {u.speaker or u.id for u in dev if known_as(u) in trained}
    investigators = shared & find_investigators([*training, *dev])
    if shared - investigators:
        raise AuricleError(
            f"These speakers are in both the {names[0]} and the {names[1]} speech: "
            f"{some(sorted(shared - investigators), NAMED)}. The {names[1]} error would say "
            "nothing of new speakers. Remove them from one side, or rename them if they are "
            "different people."
        )
    if investigators:
        log.warning(
            "These investigators are in both %s and %s: %s",
            *names,
            some(sorted(investigators), NAMED),
        )


def tied_to(
    dev: Sequence[Utterance], training: Sequence[Utterance], copies: Mapping[Path, Path]
) -> list[Utterance]:
    """In any recording of a dev participant, all but a known investigator may be that person."""
    scored, both = {id(u) for u in dev if u.label}, [*training, *dev]
    groups, investigators = group_by_participant(both, copies), find_investigators(both)
    tied = {id(u) for group in groups if any(id(u) in scored for u in group) for u in group}
    return [
        u
        for u in training
        if id(u) in tied and (u.is_uncut or not known_as(u) or u.speaker not in investigators)
    ]


def without_dev_participants(
    training: Sequence[Utterance], dev: Corpus, copies: Mapping[Path, Path]
) -> list[Utterance]:
    dropped = {id(u): u for u in tied_to(dev, training, copies)}
    if dropped:
        names = some(sorted({str(u.audio) for u in dropped.values()}), NAMED)
        log.warning("Left out of training, as a dev participant may speak there: %s", names)
    return [u for u in training if id(u) not in dropped]


def without_dev_speech(
    training: Sequence[Utterance], dev: Sequence[Utterance], copies: Mapping[Path, Path]
) -> list[Utterance]:
    def original(audio: Path | None) -> Path | None:
        return original(copies[audio]) if audio and audio in copies else audio

    spans = defaultdict(list)
    for u in dev:
        spans[original(u.audio)].append((u.start or 0, u.end or inf))

    def is_dev(u: Utterance) -> bool:
        # Neighbouring turns often overlap by a little.
        start, end = u.start or 0, u.end or inf
        return any(
            min(end, stop) - max(start, begin) >= min(end - start, stop - begin) / 2
            for begin, stop in spans.get(original(u.audio), ())
        )

    kept = [u for u in training if not is_dev(u)]
    if len(kept) < len(training):
        log.warning(
            "Left out of training, as the same speech is in dev: %d utterances",
            len(training) - len(kept),
        )
    return kept
