"""Reading CHAT, TalkBank's format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from auricle.corpus.text import UnreadableError, read_lines
from auricle.corpus.transcripts import chat_names as names
from auricle.corpus.transcripts.chat_codes import (
    BULLET,
    OTHER_TIMES,
    PRECODE,
    SHORTENING,
    spoken_words,
    timed_words,
)
from auricle.corpus.transcripts.chinese import close_up
from auricle.corpus.transcripts.marks import apply_mark, is_mark
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Origin, Problem, Utterance

_TIER = re.compile(r"([*%][^\s:：]+) ?[:：](.*)|(@[^:：]+)[:：]?(.*)")
_NEW_TIER = re.compile(r"\s*[*%@]\w+ ?[:：]|\s*@(Begin|End)\s*$|[*%@]|[A-Z][A-Z0-9]+:\s")
_FINISHED = re.compile(rf"(?:[.?!]|{BULLET.pattern})\s*(?:\[\+[^\]]*\]\s*)*$")
_DOUBTFUL = re.compile(rf"(?<!\w){SHORTENING.pattern}(?!\w)")


@dataclass(slots=True)
class Tier:
    """A line with its continuations. The name is empty if the line is no tier at all."""

    name: str
    text: str
    origin: Origin


def read_chat(path: Path) -> list[Transcript]:
    """The file's one transcript."""
    tiers = read_tiers(path)
    if not any(tier.name[:1] == "*" or tier.name in ("@begin", "@participants") for tier in tiers):
        raise UnreadableError(Origin(path), "not a CHAT transcript: no line starts like *PAR:")
    speakers = declared_speakers(tiers)
    languages = " ".join(_headers(tiers, "@languages") + _headers(tiers, "@id"))
    language = re.split(r"\W", languages)[0]
    # Conversation analysts put a doubtful word in parentheses, where others put unspoken sounds.
    is_analysis = any("CA" in re.findall(r"\w+", line) for line in _headers(tiers, "@options"))
    utterances: list[Utterance] = []
    problems: list[Problem] = []
    main: str | None = None
    timings: dict[str, str] = {}
    for tier in tiers:
        if not tier.name:
            message = "not a CHAT line: start it like *PAR:, or with a tab to continue the last"
            problems.append(Problem(tier.origin, message))
            main = None
        elif tier.name[0] == "*":
            main = _DOUBTFUL.sub(r"\1", tier.text) if is_analysis else tier.text
            timings = {"%wor": "", OTHER_TIMES: ""}
            try:
                utterances.append(
                    _utterance(replace(tier, text=main), speakers, language, problems)
                )
            except ValueError as error:
                problems.append(Problem(tier.origin, str(error)))
                main = None
        elif tier.name in timings and main is not None:
            timings[tier.name] = tier.text
            words = timed_words(utterances[-1], main, timings["%wor"], timings[OTHER_TIMES])
            utterances[-1] = replace(utterances[-1], words=words)
    for mark in filter(is_mark, _headers(tiers, "@comment")):
        utterances = list(apply_mark(mark, utterances))
    return [Transcript(tuple(utterances), _media(tiers), problems=tuple(problems))]


def read_tiers(path: Path) -> list[Tier]:
    tiers: list[Tier] = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        if tiers and _continues(tiers[-1], line):
            tiers[-1].text += " " + line.strip()
        elif tier := _TIER.match(line.strip()):
            name, text = (part.strip() for part in tier.groups() if part is not None)
            tiers.append(Tier(name if name[0] == "*" else name.lower(), text, Origin(path, number)))
        else:
            tiers.append(Tier("", line, Origin(path, number)))
    return tiers


def _continues(tier: Tier, line: str) -> bool:
    if _NEW_TIER.match(line):
        return False
    # An editor that wraps lines puts no tab before the rest.
    is_open = tier.name.startswith(("*", "%")) and not _FINISHED.search(tier.text)
    return line[0].isspace() or is_open or tier.name in ("@comment", "%wor")


def _headers(tiers: Sequence[Tier], name: str) -> list[str]:
    return [tier.text for tier in tiers if tier.name == name]


def _media(tiers: Sequence[Tier]) -> str | None:
    media = next(iter(_headers(tiers, "@media")), "")
    return (
        re.sub(r"(?i)(\s*,\s*(audio|video|unlinked|missing|notrans))+$", "", media).strip('"')
        or None
    )


def declared_speakers(tiers: Sequence[Tier]) -> dict[str, Utterance]:
    """What the headers say of each declared speaker, as an utterance with nothing said yet."""
    declared: dict[str, dict[str, str]] = {}
    for entry in map(str.split, ",".join(_headers(tiers, "@participants")).split(",")):
        if entry:
            declared[entry[0].upper()] = {"role": entry[-1]} if entry[1:] else {}
    for line in _headers(tiers, "@id"):
        values = zip(names.ID_FIELDS, map(str.strip, line.split("|")), strict=False)
        fields = {name: value for name, value in values if value}
        if "code" in fields:
            # A bar too few shifts the fields of an @ID, so @Participants has the last word.
            code = fields["code"].upper()
            declared[code] = fields | declared.get(code, {})
    guessed = {
        code
        for comment in _headers(tiers, "@comment")
        for code in re.findall(r"\w+", " ".join(comment.split()).partition(names.GUESSED_ROLES)[2])
    }
    return {code: _speaker(code, fields, code in guessed) for code, fields in declared.items()}


def _speaker(code: str, fields: dict[str, str], guessed: bool = False) -> Utterance:
    by_code = {short: role for role, short in names.ROLE_CODES.items()}
    role = names.read_role(fields.get("role", by_code.get(code.rstrip("0123456789"), "")))
    if role == "other" and fields.get("custom", "").startswith(names.OWN_ROLE):
        role = fields.pop("custom").removeprefix(names.OWN_ROLE)
    columns = {name: fields[name] for name in names.ID_COLUMNS if name in fields}
    return Utterance("", speaker=code, role=role, role_guessed=guessed, columns=columns)


def _utterance(
    tier: Tier, speakers: dict[str, Utterance], language: str, problems: list[Problem]
) -> Utterance:
    text = close_up(" ".join(spoken_words(tier.text)))
    code = tier.name[1:].upper()
    if code not in speakers:
        speakers[code] = _speaker(code, {})
        problems.append(Problem(tier.origin, f"{code} is not in @Participants", is_error=False))
    times = [int(time) / 1000 for bullet in BULLET.findall(tier.text) for time in bullet]
    is_timed = bool(times) and times[0] < times[-1]
    if not is_timed and (times or re.search("[\x15•]", tier.text)):
        message = "the time bullet is not a start and a later end, so the line counts as untimed"
        problems.append(Problem(tier.origin, message, is_error=False))
    precode = PRECODE.search(tier.text)
    return replace(
        speakers[code],
        text=text,
        start=times[0] if is_timed else None,
        end=times[-1] if is_timed else None,
        untimed=not is_timed,
        language=names.WHISPER_LANGUAGES.get((precode[1] if precode else language).lower()),
        origin=tier.origin,
    )
