"""Plain text without times, as labs type it."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from auricle.corpus.text import UnreadableError
from auricle.corpus.transcripts.lines import tidy_lines
from auricle.corpus.transcripts.marks import Marks, is_mark, model_mark
from auricle.corpus.transcripts.roles import Who, has_explicit_prefix, one_line, split_prefixes
from auricle.corpus.transcripts.timed_words import NO_TEXT, in_order, join_words
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Origin, Problem, Utterance

LONGEST_HEADER_CHARACTERS = 600

_TIME = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d+)?"
_TIMES = rf"{_TIME}(?: ?(?:-+>?|–) ?{_TIME})?"
# A bare 10:30 in a sentence was said.
_STAMP = re.compile(
    rf"[\[(（【<] ?{_TIMES} ?[\])）】>]|#{_TIME}(?:-\d)?#|^(?=\d+:\d\d:\d\d){_TIMES}:?(?: -)?"
    rf"|^{_TIMES}(?=$| [^\s:]+(?: \S+)?: )"
)
_NAME_AND_STAMP = re.compile(rf"((?:[^\W\d_a-z][\w.]* ){{1,3}}(?:\d+ )?)\(?{_TIME}\)?:?")
_FIELD = re.compile(
    r"\W*(?:(?:interview|recording|audio|session|participant|patient|subject|study|file|start) )?"
    r"(?:title|date(?: of \w+)?|time|duration|length|location|place|file ?(?:name)?|recording|audio"
    r"|transcri\w+(?: by)?|id|code|name|number|age|sex|gender|dob|diagnosis|group|visit|session"
    r"|study|project|task|language|notes?|speakers|participants|present|interview"
    r"|日期|[時时][間间]|地[點点]|[編编][號号]|年[齡龄]|性[別别]|姓名)\W{0,2}[:：]",
    re.I,
)
_TITLE = re.compile(
    r"^#|\btranscript|^interview\b|\binterview$|[訪访][問问談谈](?:[記记紀][錄录])?$|逐字稿", re.I
)
_NAME = re.compile(r"(?:(?:Dr|Mrs?|Ms|Prof)\.? )?[A-Z\d][\w-]*(?: [A-Z\d][\w-]*){0,2}")
_ASIDE = re.compile(
    r"[-=_*~#.]{3,}|Page \d+(?: of \d+)?"
    r"|\W*(?i:(?:end|start) of (?:the )?(?:interview|recording|transcript|audio|tape))\W*"
)


def read_txt(path: Path) -> list[Transcript]:
    transcript = _parse(tidy_lines(path), path)
    if not transcript.utterances:
        raise UnreadableError(Origin(path), "has no speech in it", is_error=False)
    return [transcript]


def _parse(lines: Sequence[str], path: Path) -> Transcript:
    whole = "\n".join(lines)
    marks = Marks([model_mark()] * is_mark(whole))
    # An editor may have wrapped the note over lines.
    whole = re.sub(
        r"\[[^\[\]]*\]", lambda m: "\n" * m[0].count("\n") if is_mark(m[0]) else m[0], whole
    )
    lines = ["" if is_mark(line) else line for line in whole.split("\n")]
    spoken = [_without_stamps(line) for line in lines]
    header = _header_length(lines, spoken, path.stem)
    turns = split_prefixes(["" if at < header else line for at, line in enumerate(spoken)])
    said = [at for at, (who, text) in enumerate(turns) if who or text]
    has_paragraphs = bool(said) and "" in lines[said[0] : said[-1]]
    paragraphs: list[tuple[Who, int, list[str]]] = []
    speaker, goes_on = Who(), False
    for number, (who, text) in enumerate(turns, 1):
        speaker = who or speaker
        if text and goes_on and not who:
            paragraphs[-1][2].append(text)
        elif text:
            paragraphs.append((speaker, number, ["" if text == NO_TEXT else text]))
        goes_on = has_paragraphs and bool(text)
    utterances = [
        who.says(Utterance("", text=join_words(texts), untimed=True, origin=Origin(path, number)))
        for who, number, texts in paragraphs
    ]
    problems = []
    if left_out := [at for at in range(header) if lines[at]]:
        message = (
            f"took all down to this line for a header, not speech: {lines[left_out[-1]][:60]!r}"
        )
        problems.append(Problem(Origin(path, left_out[-1] + 1), message, is_error=False))
    return Transcript(in_order(utterances, marks), problems=tuple(problems))


def _without_stamps(line: str) -> str:
    if has_explicit_prefix(line):
        return line
    if heading := _NAME_AND_STAMP.fullmatch(line):
        return f"{heading[1].strip()}:"
    return "" if _ASIDE.fullmatch(line) else one_line(_STAMP.sub(" ", line))


def _header_length(lines: Sequence[str], spoken: Sequence[str], file_name: str) -> int:
    """How many lines come before the speech."""
    fields = [bool(_FIELD.match(x)) and not has_explicit_prefix(x) for x in lines]
    turns = split_prefixes(["" if field else x for field, x in zip(fields, spoken, strict=True)])
    first_turn = next((at for at, (who, _) in enumerate(turns) if who), 0)
    if sum(len(text) for _, text in turns[:first_turn]) > LONGEST_HEADER_CHARACTERS:
        first_turn = 0

    def is_heading(at: int) -> bool:
        who, text = turns[at]
        is_title = len(text) < 80 and text[-1:] not in ".?!。？！" and len(text.split()) < 9
        is_title = is_title and (text == file_name or bool(_TITLE.search(text)))
        return fields[at] or (not who and (not text or at < first_turn or is_title))

    def is_cast(at: int) -> bool:
        """Such as `Participant: P017`, which only its company tells from `Participant: Yes`."""
        who, text = turns[at]
        return bool(who and who.role and _NAME.fullmatch(text))

    length = 0
    for _, run in groupby(range(len(lines)), key=lambda at: bool(lines[at])):
        paragraph = list(run)
        if all(is_heading(at) or is_cast(at) for at in paragraph) and any(
            is_heading(at) or re.search(r"[A-Z]\W?\d|^Dr\b", turns[at][1]) for at in paragraph
        ):
            length = paragraph[-1] + 1
            continue
        for at in paragraph:
            if is_heading(at):
                length = at + 1
            elif not is_cast(at):
                break
        break
    return length if any(spoken[length:]) or any(fields) else 0


def to_txt(transcript: Transcript) -> str:
    meant = [(Who.of(u), one_line(u.text)) for u in transcript.utterances]
    # Among named lines, one without a name would go on with the last speaker.
    nobody = Who().label(explicit=any(who != Who() for who, _ in meant))
    for explicit in (False, True):
        labels = [(who.label(explicit=explicit) or nobody, text or NO_TEXT) for who, text in meant]
        lines = [f"{label}: {text}" if label else text for label, text in labels]
        if meant == [(Who.of(u), u.text) for u in _parse(lines, Path()).utterances]:
            break
    if any(u.source == "model" for u in transcript.utterances):
        lines.append(f"[{model_mark()}]")
    return "".join(f"{line}\n" for line in lines)
