"""Which utterances must stay on one side of a split."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from auricle.corpus.fields import INVESTIGATOR, PARTICIPANT
from auricle.corpus.groups import Groups
from auricle.corpus.naming import local_name, recording_stem
from auricle.corpus.recordings import stated_role
from auricle.corpus.utterance import Utterance
from auricle.corpus.visits import visitor

INTERVIEWS = 3
"""With this many different partners, a speaker of no stated role can be an investigator."""


def group_by_participant(
    utterances: Sequence[Utterance], copies: Mapping[Path, Path]
) -> list[list[Utterance]]:
    """Each participant with the whole of their recordings, and anyone else who is heard there.

    Investigators tie nothing together, or one who interviews everybody would leave one group.
    """
    investigators = find_investigators(utterances)
    interviews = {_recording(u) for u in utterances if u.speaker not in investigators}
    named = {u.audio for u in utterances if u.speaker is not None and local_name(u) is None}
    declared = {_recording(u) for u in utterances if PARTICIPANT in u.columns}
    groups = Groups()
    for u in utterances:
        recording = _recording(u)
        is_interview = recording in interviews or PARTICIPANT in u.columns
        if u.speaker is not None and not (u.speaker in investigators and is_interview):
            groups.join(recording, _person(u.speaker))
        if PARTICIPANT in u.columns:
            groups.join(recording, _person(u.columns[PARTICIPANT]))
        elif recording not in declared and (person := visitor(recording_stem(u))):
            groups.join(recording, _person(person))
    for copy, original in copies.items():
        # Where both have speakers' names, those stand, and the user is warned of the copy.
        if copy not in named or original not in named:
            groups.join(copy, original)

    members: defaultdict[Hashable, list[Utterance]] = defaultdict(list)
    for u in utterances:
        members[groups.find(_recording(u))].append(u)
    return list(members.values())


def known_as(utterance: Utterance) -> str | None:
    """A name that is shared by all who may be this speaker, in any corpus and at any visit.

    None for a speaker who has no name, or has one only within a recording.
    """
    if local_name(utterance) is not None:
        return None
    name = utterance.given_speaker or utterance.speaker
    return visitor(name or recording_stem(utterance)) or name


def _recording(utterance: Utterance) -> Hashable:
    if utterance.audio is None and "recording" in utterance.columns:
        return "recording", utterance.columns["recording"]
    return utterance.audio or ("utterance", utterance.id)


def _person(name: str) -> Hashable:
    return "person", plain_name(visitor(name) or name)


def plain_name(name: str) -> str:
    """The same for `P01`, `p01` and `P01.`, which are likely to be one person mistyped."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())


def find_investigators(utterances: Sequence[Utterance]) -> set[str]:
    """Those said to be investigators, and those who meet more people than their partners do."""
    roles: defaultdict[str, set[str | None]] = defaultdict(set)
    voices: defaultdict[Path, set[str]] = defaultdict(set)
    for u in utterances:
        if u.speaker is not None:
            roles[u.speaker].add(stated_role(u))
            if u.audio:
                voices[u.audio].add(u.speaker)
    stated = {name for name, of in roles.items() if INVESTIGATOR in of and PARTICIPANT not in of}

    meetings: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
    for company in {frozenset(names - stated) for names in voices.values()}:
        for name in company if len(company) > 1 else ():
            meetings[name].add(company)
    fewest = {
        company: min(len(meetings[name]) for name in company)
        for company in set().union(*meetings.values())
    }
    return stated | {
        name
        for name, companies in meetings.items()
        if PARTICIPANT not in roles[name]
        and len(companies) >= INTERVIEWS
        and all(fewest[company] < len(companies) for company in companies)
    }
