"""NIST's formats: STM segments, CTM words, trn sentences and RTTM speaker turns."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from auricle.corpus.fields import INVESTIGATOR, PARTICIPANT, parse_seconds
from auricle.corpus.media import without_media_suffix
from auricle.corpus.text import UnreadableError, read_lines
from auricle.corpus.transcripts.chinese import HAN
from auricle.corpus.transcripts.marks import is_mark, model_mark
from auricle.corpus.transcripts.roles import Who, one_line, role_of
from auricle.corpus.transcripts.timed_words import (
    group_words,
    in_order,
    join_words,
    timed_rows,
    without_silences,
)
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Origin, Problem, Utterance, Word
from auricle.corpus.verbatim import UNINTELLIGIBLE, has_untranscribed

_UNKNOWN = "unknown"
_NOBODY = (_UNKNOWN, "<NA>", "inter_segment_gap", "excluded_region")
_IGNORED = "ignore_time_segment_in_scoring"
_NOT_IN_CTM = "[^A-Za-z0-9_-]"
_TOKEN = re.compile(rf"[{HAN}]|[^\s{HAN}]+")
_IN_A_WORD = re.compile(r"(?<=\w)['.](?=\w)|(?<=\d)[,:](?=\d)|(?<=\w)[-%]|(?<=\w)&(?=\w)")
_MARKUP = re.compile("[({@%]")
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

    def first_alternative(fields: list[str]) -> _Line:
        nonlocal skipping
        if fields[4:5] in (["<ALT_BEGIN>"], ["<ALT>"], ["<ALT_END>"]):
            skipping = fields[4] == "<ALT>"
            return None
        return None if skipping else _ctm_line(fields)

    def grouped(words: Sequence[Utterance]) -> tuple[Utterance, ...]:
        voices: dict[tuple[str, str | None], list[Utterance]] = {}
        for u in words:
            voices.setdefault((u.columns["channel"], u.speaker), []).append(replace(u, columns={}))
        return in_order((u for own in voices.values() for u in group_words(own)), ())

    return [replace(t, utterances=grouped(t.utterances)) for t in _read(path, first_alternative)]


def _read(path: Path, parse: Callable[[list[str]], _Line]) -> list[Transcript]:
    """A transcript for each recording. The first has the file's problems."""
    lines = [one_line(line) for line in read_lines(path)]
    if not any(lines):
        raise UnreadableError(Origin(path), "is empty", is_error=False)
    recordings: dict[str | None, list[Utterance]] = {}
    problems = []
    for number, line in enumerate(lines, 1):
        if not (fields := line.partition(";;")[0].split()):
            continue
        try:
            if found := parse(fields):
                said = replace(found[1], origin=Origin(path, number))
                recordings.setdefault(found[0], []).append(said)
        except ValueError as error:
            problems.append(Problem(Origin(path, number), str(error)))
    if problems and not recordings:
        raise UnreadableError(problems[0].origin, f"no line can be read: {problems[0].message}")
    marks = [line for line in lines if is_mark(line)]
    first, *rest = (
        Transcript(in_order(said, marks), media)
        for media, said in recordings.items() or [(None, [])]
    )
    return [replace(first, problems=tuple(problems)), *rest]


def _stm_line(fields: list[str]) -> _Line:
    if len(fields) < 5:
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
    if not words and fields[2] in _NOBODY[2:]:
        return None
    text = None if _IGNORED in map(str.lower, words) else _said(words)
    who = Who.with_role(_speaker(fields[2]), role)
    return _unescape(fields[0]), who.says(Utterance("", None, start, end, text=text))


def _ctm_line(fields: list[str]) -> _Line:
    if not 5 <= len(fields) <= 8:
        raise ValueError("a line should be: recording channel start duration word [confidence]")
    recording, channel, start, duration, word, score, kind, name = [*fields, "", "", ""][:8]
    try:
        confidence = math.nan if score.strip("<>") in ("", "NA") else float(score.replace(",", "."))
    except ValueError:
        raise ValueError(f"the confidence is {score!r}, but should be a number") from None
    said = replace(
        _turn(start, duration, name),
        text=_said([word]),
        confidence=confidence if 0 <= confidence <= 1 else None,
        columns={"channel": channel},
    )
    return (_unescape(recording), said) if said.text and kind != "non-lex" else None


def _rttm_line(fields: list[str]) -> _Line:
    if _RTTM_TYPES.fullmatch(fields[0].upper()):
        return None
    if fields[0].upper() != "SPEAKER" or len(fields) < 8:
        raise ValueError(
            "a line should be: SPEAKER recording channel start duration <NA> <NA> name"
        )
    # Diarisers write the spaces in a recording's name as they are.
    extra = fields.index("<NA>") - 5 if "<NA>" in fields[5:] and fields[-1] == "<NA>" else 0
    recording, (start, duration, _, _, name) = fields[1 : 2 + extra], fields[3 + extra :][:5]
    return " ".join(recording), _turn(start, duration, name)


def _trn_line(fields: list[str]) -> _Line:
    line = re.fullmatch(r"(.*)\( ?([^()\s]+)(?: -?\d+)? ?\)", " ".join(fields))
    if not line:
        raise ValueError("a line should end with its id in brackets, as in: the boy (p01-003)")
    return None, Utterance(_unescape(line[2]), text=_said(line[1].split()))


def _turn(start: str, duration: str, name: str) -> Utterance:
    begin = _seconds(start, "start")
    end = round(begin + _seconds(duration, "duration"), 9)
    return Who.with_role(_speaker(name), None).says(Utterance("", None, begin, end))


def _seconds(text: str, field: str) -> float:
    # These formats never group digits, so a comma is a decimal point.
    return parse_seconds(text.replace(",", "."), field) or 0.0


def _speaker(field: str) -> str | None:
    return None if field in ("", *_NOBODY) else _unescape(field)


def _said(words: Iterable[str]) -> str:
    """Optional words count as said, and so does the first of each set of alternatives."""
    text = without_silences(" ".join(words))
    if not _MARKUP.search(text):
        return join_words(text.split())
    text = re.sub(r"\(\( ?\)\)", UNINTELLIGIBLE, text)
    text, count = re.sub(r"\(\(([^()]*)\)\)", r"\1", text), 1
    while count:
        text, count = re.subn(r"\{([^{}/]*)/[^{}]*\}", r" \1 ", text)
    said = []
    for word in text.split():
        if optional := re.fullmatch(r"\((.+)\)", word):
            word = UNINTELLIGIBLE if has_untranscribed(word) else optional[1]
        said.append({"@": "", "%hesitation": "uh"}.get(word.lower(), re.sub(r"\(\d\)$", "", word)))
    return join_words(said)


def _tokens(text: str) -> list[str]:
    """Words as sclite compares them: without punctuation, and a Chinese character each."""
    tokens = []
    text = text.replace("’", "'")
    for at, piece in enumerate(re.split(r"([\[<(（【][^\[\]<>()（）【】]*[\]>)）】])", text)):
        if at % 2 and has_untranscribed(piece):
            tokens.append("(unintelligible)")
        elif not (at % 2 and piece[0] == "["):
            plain = "".join(
                " " if _is_punctuation(c) and not _IN_A_WORD.match(piece, place) else c
                for place, c in enumerate(piece)
            )
            tokens += [token for token in _TOKEN.findall(plain) if any(map(str.isalnum, token))]
    return tokens


def _is_punctuation(character: str) -> bool:
    return character in "<>|~" or unicodedata.category(character).startswith("P")


def _escape(name: str, forbidden: str = r"[\s;,<>()\0-\x1f\ud800-\udfff]") -> str:
    """`a b` -> `a_x0020_b`, in characters that every field allows."""
    pattern = (
        "^." if name in _NOBODY and name.isidentifier() else rf"{forbidden}|_(?=x[\dA-F]{{4}})"
    )
    return re.sub(pattern, lambda found: f"_x{ord(found[0]):04X}_", name)


def _unescape(field: str) -> str:
    return re.sub(r"_x((?:10|[\dA-F])?[\dA-F]{4})_", lambda found: chr(int(found[1], 16)), field)


def _recording(transcript: Transcript) -> str:
    name = without_media_suffix(PurePosixPath(transcript.media or "").name)
    return _escape(name or "recording", _NOT_IN_CTM)


def _file(lines: Iterable[str], transcript: Transcript, texts: Iterable[str] | None = None) -> str:
    if any(u.source == "model" for u in transcript.utterances):
        lines = [*lines, f";; {model_mark(texts)}"]
    return "".join(f"{line.strip()}\n" for line in lines)


def to_stm(transcript: Transcript) -> str:
    recording, lines, texts = _recording(transcript), [], []
    for row, _, u in timed_rows(transcript):
        who, tokens = Who.of(u), _tokens(row.text)
        speaker = _escape(who.speaker) if who.speaker else _UNKNOWN
        label = _escape(who.shown_role) or "o"
        if who.role not in (None, PARTICIPANT, INVESTIGATOR):
            label = f"role={label}"
        text = _IGNORED if u.text is None else " ".join(tokens)
        lines.append(f"{recording} 1 {speaker} {row.start:.3f} {row.end:.3f} <{label}> {text}")
        if u.source == "model":
            texts.append(_said(tokens))
    return _file([";; recording channel speaker start end <role> text", *lines], transcript, texts)


def to_ctm(transcript: Transcript) -> str:
    """A row without word times has its words spread evenly over it."""
    recording, lines = _recording(transcript), []
    for row, words, u in timed_rows(transcript):
        speaker = _escape(Who.of(u).speaker or "", _NOT_IN_CTM)
        for word in words or [Word(row.text, row.start, row.end)]:
            tokens, score = _tokens(word.word), word.confidence
            # The speaker's field comes after the confidence's, which must then be a number.
            more = "" if score is None and not speaker else f"{1 if score is None else score:.4f}"
            more += f" lex {speaker}" * bool(speaker)
            for index, token in enumerate(tokens):
                length = (word.end - word.start) / len(tokens)
                start = word.start + index * length
                lines.append((start, f"{recording} 1 {start:.3f} {length:.3f} {token} {more}"))
    return _file((line for _, line in sorted(lines, key=lambda each: each[0])), transcript)


def to_trn(transcript: Transcript) -> str:
    lines = []
    for number, u in enumerate(transcript.utterances, 1):
        name = _escape(u.id) or f"{_recording(transcript)}-{number:04}"
        lines.append(" ".join([*_tokens(one_line(u.text)), f"({name})"]))
    return _file(lines, transcript)
