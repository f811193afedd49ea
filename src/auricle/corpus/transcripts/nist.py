"""Reading NIST's formats: STM segments, CTM words, trn sentences and RTTM speaker turns."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from auricle.corpus import limits
from auricle.corpus.fields import parse_seconds
from auricle.corpus.text import UnreadableError
from auricle.corpus.transcripts.lines import tidy_lines
from auricle.corpus.transcripts.marks import Marks, is_mark
from auricle.corpus.transcripts.roles import Who, role_of
from auricle.corpus.transcripts.timed_words import (
    group_words,
    in_order,
    join_words,
    without_silences,
)
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Origin, Problem, Utterance
from auricle.corpus.verbatim import UNINTELLIGIBLE, has_untranscribed

UNKNOWN = "unknown"
NOBODY = (UNKNOWN, "<NA>", "inter_segment_gap", "excluded_region")
IGNORED = "ignore_time_segment_in_scoring"
_MARKUP = re.compile("[({@%]")
_DEEPEST_ALTERNATIVES = 10
_TRN_ID = re.compile(r" ?([^()\s]+)(?: -?\d+)? ?\) ?")
_ESCAPE = re.compile(r"_x((?:10|[0-9A-F])?[0-9A-F]{4})_")
_RTTM_TYPES = re.compile(
    "SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P"
)

_Line = tuple[str | None, Utterance] | None
"""The recording that a line names, and what it says. None for a line that says nothing."""


def read_stm(path: Path) -> list[Transcript]:
    return _read(path, _stm_line)


def read_rttm(path: Path) -> list[Transcript]:
    return _read(path, _rttm_line)


def read_trn(path: Path) -> list[Transcript]:
    return _read(path, _trn_line)


def read_ctm(path: Path) -> list[Transcript]:
    """Each speaker's words, grouped into utterances at pauses."""
    skipping = False

    def first_alternative(line: str, origin: Origin) -> _Line:
        nonlocal skipping
        fields = line.split()
        if fields[4:5] in (["<ALT_BEGIN>"], ["<ALT>"], ["<ALT_END>"]):
            skipping = fields[4] == "<ALT>"
            return None
        return None if skipping else _ctm_line(fields, origin)

    def grouped(words: Sequence[Utterance]) -> tuple[Utterance, ...]:
        voices: dict[tuple[str, str | None], list[Utterance]] = {}
        for u in words:
            voices.setdefault((u.columns["channel"], u.speaker), []).append(replace(u, columns={}))
        return in_order((u for own in voices.values() for u in group_words(own)), Marks())

    return [replace(t, utterances=grouped(t.utterances)) for t in _read(path, first_alternative)]


def _read(path: Path, parse: Callable[[str, Origin], _Line]) -> list[Transcript]:
    """A transcript for each recording. The first has the file's problems."""
    lines = tidy_lines(path, limits.LIST_BYTES)
    recordings: defaultdict[str | None, list[Utterance]] = defaultdict(list)
    problems = []
    for number, line in enumerate(lines, 1):
        if not (content := line.partition(";;")[0]):
            continue
        origin = Origin(path, number)
        try:
            if found := parse(content, origin):
                recordings[found[0]].append(found[1])
        except ValueError as error:
            problems.append(Problem(origin, str(error)))
    if problems and not recordings:
        raise UnreadableError(problems[0].origin, f"no line can be read: {problems[0].message}")
    marks = Marks(filter(is_mark, lines))
    first, *rest = (
        Transcript(in_order(said, marks), media)
        for media, said in recordings.items() or [(None, [])]
    )
    return [replace(first, problems=tuple(problems)), *rest]


def _stm_line(line: str, origin: Origin) -> _Line:
    if len(fields := line.split()) < 5:
        raise ValueError("a line should be: recording channel speaker start end text")
    start, end = _seconds(fields[3], "start"), _seconds(fields[4], "end")
    if end < start:
        raise ValueError(f"the end, {fields[4]}, is before the start, {fields[3]}")
    words, role = fields[5:], None
    if words and re.fullmatch("<.*>", words[0]) and not has_untranscribed(words[0]):
        for label in words.pop(0)[1:-1].split(","):
            if label.startswith("role="):
                role = _unescape(label.removeprefix("role="))
            elif len(label) > 1 and (known := role_of(label)):
                role = known + "?" * label.endswith("?")
    if not words and fields[2] in NOBODY[2:]:
        return None
    text = None if IGNORED in map(str.lower, words) else said_in(" ".join(words))
    who = Who.with_role(_speaker(fields[2]), role)
    return _unescape(fields[0]), who.says(Utterance("", None, start, end, text=text, origin=origin))


def _ctm_line(fields: list[str], origin: Origin) -> _Line:
    if not 5 <= len(fields) <= 8:
        raise ValueError("a line should be: recording channel start duration word [confidence]")
    recording, channel, start, duration, word, score, kind, name = [*fields, "", "", ""][:8]
    try:
        confidence = math.nan if score.strip("<>") in ("", "NA") else float(score.replace(",", "."))
    except ValueError:
        raise ValueError(f"the confidence is {score!r}, but should be a number") from None
    said = replace(
        _turn(start, duration, name, origin),
        text=said_in(word),
        confidence=confidence if 0 <= confidence <= 1 else None,
        columns={"channel": channel},
    )
    return (_unescape(recording), said) if said.text and kind != "non-lex" else None


def _rttm_line(line: str, origin: Origin) -> _Line:
    fields = line.split()
    if _RTTM_TYPES.fullmatch(fields[0].upper()):
        return None
    if fields[0].upper() != "SPEAKER" or len(fields) < 8:
        raise ValueError(
            "a line should be: SPEAKER recording channel start duration <NA> <NA> name"
        )
    # Diarisers write the spaces in a recording's name as they are.
    extra = fields.index("<NA>") - 5 if "<NA>" in fields[5:] and fields[-1] == "<NA>" else 0
    recording, (start, duration, _, _, name) = fields[1 : 2 + extra], fields[3 + extra :][:5]
    return " ".join(recording), _turn(start, duration, name, origin)


def _trn_line(line: str, origin: Origin) -> _Line:
    text, bracket, rest = line.rpartition("(")
    if not (bracket and (id := _TRN_ID.fullmatch(rest))):
        raise ValueError("a line should end with its id in brackets, as in: the boy (p01-003)")
    return None, Utterance(_unescape(id[1]), text=said_in(text), origin=origin)


def _turn(start: str, duration: str, name: str, origin: Origin) -> Utterance:
    begin = _seconds(start, "start")
    end = round(begin + _seconds(duration, "duration"), 9)
    return Who.with_role(_speaker(name), None).says(Utterance("", None, begin, end, origin=origin))


def _seconds(text: str, field: str) -> float:
    # These formats never group digits, so a comma is a decimal point.
    return parse_seconds(text.replace(",", "."), field) or 0.0


def _speaker(field: str) -> str | None:
    return None if field in ("", *NOBODY) else _unescape(field)


def said_in(text: str) -> str:
    """Optional words count as said, and so does the first of each set of alternatives."""
    text = without_silences(text)
    if not _MARKUP.search(text):
        return text if text.isascii() else join_words(text.split())
    text = re.sub(r"\(\( ?\)\)", UNINTELLIGIBLE, text)
    text = re.sub(r"\(\(([^()]*)\)\)", r"\1", text)
    for _ in range(min(text.count("{"), _DEEPEST_ALTERNATIVES)):
        text = re.sub(r"\{([^{}/]*)/[^{}]*\}", r" \1 ", text)
    said = []
    for word in text.split():
        if optional := re.fullmatch(r"\((.+)\)", word):
            word = UNINTELLIGIBLE if has_untranscribed(word) else optional[1]
        said.append({"@": "", "%hesitation": "uh"}.get(word.lower(), re.sub(r"\(\d\)$", "", word)))
    return join_words(said)


def _unescape(field: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), field) if "_x" in field else field
