"""The ids and speakers' names of a transcript's utterances, which derive from the recording's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from auricle.corpus.fields import PARTICIPANT
from auricle.corpus.media import fold
from auricle.corpus.recordings import stated_role
from auricle.corpus.utterance import Utterance
from auricle.corpus.visits import visitor

_AFTER_STEM = re.compile(r"(\.\w+)?(-\d+)*")
"""A recording may go by its whole file name, and a stretch of it has times after that."""


def name_utterances(
    utterances: Sequence[Utterance], name: str, audio: Path | None, *, keep_speakers: bool
) -> list[Utterance]:
    placed = [
        replace(
            u,
            id=f"{name}-{number:04}",
            audio=audio,
            columns=u.columns if audio else {**u.columns, "recording": name},
        )
        for number, u in enumerate(utterances, 1)
    ]
    if keep_speakers or not placed:
        return placed
    person = visitor(recording_stem(placed[0]))
    stated = {u.speaker for u in placed if stated_role(u) == PARTICIPANT}

    def rename(u: Utterance) -> Utterance:
        if person and (u.speaker == person or stated == {u.speaker}):
            columns = {**u.columns, PARTICIPANT: person}
            return replace(u, speaker=person, role=u.role or PARTICIPANT, columns=columns)
        if u.speaker is None or _starts_with(u.speaker, name):
            return u
        return replace(u, speaker=f"{name}/{local_name(u) or u.speaker}")

    return [rename(u) for u in placed]


def recording_stem(utterance: Utterance) -> str:
    if utterance.audio:
        return utterance.audio.stem
    return PurePosixPath(utterance.columns.get("recording", "")).name


def local_name(utterance: Utterance) -> str | None:
    """`PAR` for `cookie/p01/PAR` in the recording p01. None for a speaker known beyond it."""
    speaker = utterance.speaker or ""
    if "/" not in speaker or not (stem := fold(recording_stem(utterance))):
        return None
    steps = speaker.split("/")
    for at in reversed(range(len(steps) - 1)):
        step = fold(steps[at])
        if step.startswith(stem) and _AFTER_STEM.fullmatch(step, len(stem)):
            return "/".join(steps[at + 1 :]) or None
    return None


def shown_name(utterance: Utterance) -> str | None:
    """What the speaker is called within their recording."""
    return local_name(utterance) or utterance.speaker


def local_prefix(rows: Sequence[Utterance]) -> str:
    """What stands before the names that one recording's speakers have in it alone."""
    for row in rows:
        if row.speaker and (name := local_name(row)):
            return row.speaker.removesuffix(name)
    for row in rows:
        for name in (row.id, row.id.rpartition("-")[0]):
            if row.is_uncut and local_name(replace(row, speaker=f"{name}/x")) == "x":
                return f"{name}/"
    return f"{recording_stem(rows[0])}/"


def _starts_with(speaker: str, name: str) -> bool:
    return speaker.startswith(name) and not speaker[len(name) : len(name) + 1].isalnum()
