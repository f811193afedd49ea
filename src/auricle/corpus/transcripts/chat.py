"""Reading CHAT, TalkBank's format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from auricle.corpus import limits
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
from auricle.corpus.transcripts.marks import Marks, is_mark
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Origin, Problem, Utterance

_TIER = re.compile(r"([*%][^\s:：]+) ?[:：](.*)|(@[^:：]+)[:：]?(.*)")
_NEW_TIER = re.compile(r"\s*[*%@]\w+ ?[:：]|\s*@(Begin|End)\s*$|[*%@]|[A-Z][A-Z0-9]+:\s")
_POSTCODE = re.compile(r"\[\+[^\[\]]*\]")
_FINISHED = re.compile(rf"(?:[.?!]|{BULLET.pattern})\s*$")
_MEDIA_KINDS = ("audio", "video", "unlinked", "missing", "notrans")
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
    timings: dict[int, dict[str, str]] = {}  # The tiers of each utterance that has word times.
    main: str | None = None
    for tier in tiers:
        if not tier.name:
            message = "not a CHAT line: start it like *PAR:, or with a tab to continue the last"
            problems.append(Problem(tier.origin, message))
            main = None
        elif tier.name[0] == "*":
            main = _DOUBTFUL.sub(r"\1", tier.text) if is_analysis else tier.text
            try:
                utterances.append(
                    _utterance(replace(tier, text=main), speakers, language, problems)
                )
            except ValueError as error:
                problems.append(Problem(tier.origin, str(error)))
                main = None
        elif tier.name in ("%wor", OTHER_TIMES) and main is not None:
            timings.setdefault(len(utterances) - 1, {"*": main})[tier.name] = tier.text
    for at, of in timings.items():
        words = timed_words(utterances[at], of["*"], of.get("%wor", ""), of.get(OTHER_TIMES, ""))
        utterances[at] = replace(utterances[at], words=words)
    marked = Marks(filter(is_mark, _headers(tiers, "@comment"))).apply(utterances)
    return [Transcript(marked, _media(tiers), problems=tuple(problems))]


def read_tiers(path: Path) -> list[Tier]:
    found: list[tuple[str, list[str], int]] = []
    for number, line in enumerate(read_lines(path, limits.TRANSCRIPT_BYTES), 1):
        if not line.strip():
            continue
        if found and _continues(*found[-1][:2], line):
            found[-1][1].append(line.strip())
        elif tier := _TIER.match(line.strip()):
            name, text = (part.strip() for part in tier.groups() if part is not None)
            found.append((name if name[0] == "*" else name.lower(), [text], number))
        else:
            found.append(("", [line], number))
    return [Tier(name, " ".join(lines), Origin(path, number)) for name, lines, number in found]


def _continues(name: str, lines: Sequence[str], line: str) -> bool:
    if _NEW_TIER.match(line):
        return False
    if line[0].isspace() or name in ("@comment", "%wor"):
        return True
    # An editor that wraps lines puts no tab before the rest. Postcodes may take a line or two.
    ending = _POSTCODE.sub(" ", " ".join(lines[-3:]))
    return name.startswith(("*", "%")) and not _FINISHED.search(ending)


def _headers(tiers: Sequence[Tier], name: str) -> list[str]:
    return [tier.text for tier in tiers if tier.name == name]


def _media(tiers: Sequence[Tier]) -> str | None:
    parts = next(iter(_headers(tiers, "@media")), "").split(",")
    while len(parts) > 1 and parts[-1].strip().lower() in _MEDIA_KINDS:
        parts.pop()
    return ",".join(parts).strip().strip('"') or None


def participant_entries(tiers: Sequence[Tier]) -> dict[str, list[str]]:
    """The words of each entry in @Participants, by its code."""
    listed = ",".join(_headers(tiers, "@participants")).split(",")
    return {entry[0].upper(): entry for entry in map(str.split, listed) if entry}


def declared_speakers(tiers: Sequence[Tier]) -> dict[str, Utterance]:
    """What the headers say of each declared speaker, as an utterance with nothing said yet."""
    entries = participant_entries(tiers).items()
    declared = {code: {"role": entry[-1]} if entry[1:] else {} for code, entry in entries}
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
