"""Praat's TextGrids, long and short."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from auricle.corpus import limits
from auricle.corpus.text import UnreadableError, reading
from auricle.corpus.transcripts.tier_kinds import Kind, Tier
from auricle.corpus.transcripts.tiers import read_tiers, to_tiers
from auricle.corpus.transcripts.timed_words import NO_TEXT, Interval
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Origin, Problem

# Praat itself reads only the strings and free-standing numbers, which makes the two forms one.
# praatio's reader drops minus signs, and stops at damage without a word.
_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|\[[^\[\]\n]*\]|([-+.\d][^\s"]*)|[^\s"=\[]+')

_Value = tuple[str | float, int]


def read_textgrid(path: Path) -> list[Transcript]:
    values = list(_values(_read_text(path)))
    if [value for value, _ in values[1:2]] != ["TextGrid"]:
        raise UnreadableError(Origin(path), 'not a TextGrid: in Praat, use "Save as text file"')
    classes = (at for at, (value, _) in enumerate(values) if value in ("IntervalTier", "TextTier"))
    starts = [at for at in classes if _begins_tier(values[at : at + 5])]
    problems: list[Problem] = []
    tiers = [
        _tier(values[start:end], path, problems)
        for start, end in zip(starts, [*starts[1:], len(values)], strict=False)
    ]
    if not tiers:
        raise UnreadableError(Origin(path), "this TextGrid has no tiers that can be read")
    seconds, stated = (value for value, _ in values[3:5])
    if isinstance(stated, float) and stated > len(tiers):
        message = f"should have {stated:g} tiers, but only {len(tiers)} can be read"
        problems.append(Problem(Origin(path), message))
    transcript = read_tiers(path, tiers, problems)
    return [replace(transcript, seconds=seconds if isinstance(seconds, float) else None)]


def _read_text(path: Path) -> str:
    with reading(path, limits.TRANSCRIPT_BYTES):
        data = path.read_bytes()
    try:
        # Praat saves as UTF-16 whatever is not ASCII.
        text = "" if data.startswith(b"ooBinary") else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        message = "not UTF-8 or UTF-16 text: choose UTF-8 in Praat's text writing settings"
        raise UnreadableError(Origin(path), message) from None
    return re.sub(r"\r\n?", "\n", text)


def _values(text: str) -> Iterator[_Value]:
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        line, counted = line + text.count("\n", counted, token.start()), token.start()
        if token[1] is not None:
            yield token[1].replace('""', '"'), line
        elif token[2]:
            try:
                yield float(token[2]) + 0.0, line
            except ValueError:
                continue


def _begins_tier(values: list[_Value]) -> bool:
    match [value for value, _ in values]:
        case [_, str(), float(), float(), float()]:
            return True
    return False


def _tier(values: list[_Value], path: Path, problems: list[Problem]) -> Tier:
    (kind, first_line), (name, _), _, _, (stated, _) = values[:5]
    intervals: list[Interval] = []
    times: list[float] = []
    seen = 0
    for value, line in values[5:]:
        if isinstance(value, float):
            times.append(value)
            continue
        seen += 1
        if len(times) != (2 if kind == "IntervalTier" else 1):
            message = f"the times of {value[:40]!r} in tier {name!r} cannot be read"
            problems.append(Problem(Origin(path, line), message, is_error=bool(value.strip())))
        elif value.strip():
            intervals.append(Interval(times[0], times[-1], value, line))
        times = []
    if seen < float(stated):
        message = f"tier {name!r} should have {stated:g} entries, but has only {seen}"
        problems.append(Problem(Origin(path, first_line), message))
    return Tier(str(name), intervals, Kind.OTHER if kind == "TextTier" else None)


def to_textgrid(transcript: Transcript) -> str:
    from praatio.utilities.textgrid_io import getTextgridAsStr

    tiers = to_tiers(transcript) or [Tier("speech", [])]
    ends = [each.end for tier in tiers for each in tier.intervals]
    span = {"xmin": 0, "xmax": max(0.001, transcript.seconds or 0, *ends)}
    entries = [[(i.start, i.end, i.text or NO_TEXT) for i in tier.intervals] for tier in tiers]
    grid = [
        {"class": "IntervalTier", "name": tier.name, "entries": own, **span}
        for tier, own in zip(tiers, entries, strict=True)
    ]
    return str(getTextgridAsStr({"tiers": grid, **span}, "long_textgrid", includeBlankSpaces=True))
