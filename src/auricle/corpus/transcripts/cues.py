"""The cues of a WebVTT or SubRip file, and whether a machine wrote them.

webvtt-py would pass over a damaged cue in silence, and knows nothing of lines.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from auricle.corpus.text import UnreadableError
from auricle.corpus.transcripts.lines import tidy_lines
from auricle.corpus.transcripts.marks import Marks, is_mark, model_mark
from auricle.corpus.utterance import Origin, Problem

TIME = r"(?:\d{1,4}:)?[0-5]?\d:[0-5]?\d(?:[.,]\d+)?"
_TIMING = re.compile(rf"({TIME}) ?--?> ?({TIME})(?: .*)?")
_DAMAGED_TIMING = re.compile(r"[\w:.,-]{0,30}\d[\w:.,-]{0,30} ?--> ?[\w:.,-]*\d")
STAMP = re.compile(rf"<({TIME})>")

_ZOOM_NAME = re.compile(
    r"(GMT\d{8}-\d{6}_.*\.(transcript|cc)|audio_transcript|closed_caption)( ?\(\d+\))?", re.I
)
_TEAMS_LINE = re.compile(
    r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/\d+-\d+|NOTE recognizability: ?[\d.]+"
)
_UNPADDED_TIMING = re.compile(r"\d:\d:\d\d?\.\d{1,3} --> \d:\d:\d\d?\.\d{1,3}")
_CHECKED = re.compile(r"NOTE checked\b", re.I)


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    lines: list[str]
    origin: Origin


def read_cues(path: Path, problems: list[Problem]) -> tuple[list[Cue], Marks]:
    lines, notes = tidy_lines(path), list[str]()
    is_youtubes = "Kind: captions" in lines[:6] and any(map(STAMP.search, lines))
    is_older_teams = any(
        _UNPADDED_TIMING.fullmatch(times) and text.startswith("<v ") and text.endswith("</v>")
        for times, text in pairwise(lines)
    )
    if is_older_teams:  # It pads no number, so 0:0:2.90 is 2 s and 90 ms.
        lines = [_with_milliseconds(x) if _TIMING.fullmatch(x) else x for x in lines]
    cues = list(_cues(lines, path, problems, notes))
    if not cues and not notes and not any(line.startswith("WEBVTT") for line in lines):
        message = "has no captions: each needs a line such as 00:00:01.000 --> 00:00:02.500"
        raise UnreadableError(Origin(path), message)
    if is_youtubes:  # Its rolling captions show each line again above the next.
        cues = [
            replace(cue, lines=cue.lines[-1:])
            for cue in cues
            if cue.lines and cue.end - cue.start > 0.02
        ]
    makers = {
        "YouTube": is_youtubes,
        "Teams": is_older_teams or any(map(_TEAMS_LINE.fullmatch, lines)),
        "Zoom": _ZOOM_NAME.fullmatch(path.stem),
    }
    maker = next(filter(makers.get, makers), None)
    if maker and not notes and not any(map(_CHECKED.match, lines)):
        notes.append(model_mark())
        message = (
            f"holds automatic captions from {maker}, which count as a model's text and not as "
            "labels. Once a person has corrected them all, add the line `NOTE checked` at the top"
        )
        problems.append(Problem(Origin(path), message, is_error=False))
    return cues, Marks(notes)


def _with_milliseconds(timing: str) -> str:
    return re.sub(r"(?<=\.)\d+", lambda found: found[0].zfill(3), timing)


def _blocks(lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Each run of lines, with its first line's number. Times begin a block, blank line or not."""
    first, block = 0, list[str]()
    for number, line in enumerate([*lines, ""], 1):
        is_timing = _TIMING.fullmatch(line) or _DAMAGED_TIMING.match(line)
        is_name = len(block) == 1 and "->" not in block[0] and not is_mark(block[0])
        if is_timing and block and (is_name or block[-1].isdigit()):
            block.pop()
        if block and (is_timing or not line):
            yield first, block
            block = []
        if line:
            first = first if block else number
            block.append(line)


def _cues(
    lines: Sequence[str], path: Path, problems: list[Problem], marks: list[str]
) -> Iterator[Cue]:
    empty: Cue | None = None
    for (number, block), (_, following) in pairwise([*_blocks(lines), (0, [""])]):
        if len(block) == 1 and block[0].isdigit() and "->" in following[0]:
            continue
        origin, timing = Origin(path, number), _TIMING.fullmatch(block[0])
        if is_mark(text := " ".join(block)):
            marks.append(text)
        elif timing:
            cue = Cue(seconds_at(timing[1]), seconds_at(timing[2]), block[1:], origin)
            if cue.end > cue.start:
                yield cue
                empty = None if cue.lines else cue
                continue
            if cue.lines:
                problems.append(Problem(origin, "this caption does not end after it starts"))
        elif not (re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", text) or _CHECKED.match(text)):
            if empty and "-->" not in text:  # A blank line has slipped in below its times.
                empty.lines.extend(block)
            else:
                message = f"{block[0][:60]!r} should be times such as 00:00:01.000 --> 00:00:02.500"
                problems.append(Problem(origin, message))
        empty = None


def seconds_at(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(part) * 60**place for place, part in enumerate(parts)), 6)
