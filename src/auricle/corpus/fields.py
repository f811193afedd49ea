"""The names and the values of fields, as people and other tools spell them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from auricle.corpus import limits

FIELDS = {
    "id": ("utterance_id", "utt_id", "utt", "segment_id"),
    "audio": (
        *("audio_filepath", "audio_path", "audio_file", "audio_filename", "wav", "wav_filename"),
        *("path", "file_path", "filepath", "file", "file_name", "filename"),
    ),
    "start": ("start_time", "begin", "begin_time", "onset"),
    "end": ("end_time", "stop", "stop_time"),
    "start_ms": ("start_time_ms", "begin_ms", "begin_time_ms", "onset_ms"),
    "end_ms": ("end_time_ms", "stop_ms", "stop_time_ms", "offset_ms"),
    "offset": (),
    "duration": (),
    "speaker": ("speaker_id", "spk", "spk_id", "client_id"),
    "role": ("speaker_role",),
    "text": ("transcript", "transcription", "sentence"),
    "source": (),
    "language": ("lang",),
    "confidence": (),
    "words": (),
    "trained_on_speaker": (),
    "role_guessed": (),
    "untimed": (),
    "bare": (),
    "recording": ("recording_id",),
    "participant": ("participant_id",),
    "investigator": ("investigator_id",),
}
"""Each field with its other names, the likeliest first."""

PARTICIPANT = "participant"
INVESTIGATOR = "investigator"

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d*)?)")
_THOUSANDS = re.compile(r"(?<=\d)(?:,(?=\d{3}\.)|\.(?=\d{3},)| (?=\d{3}\b))")
AMBIGUOUS_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")


def spelling(name: str) -> str:
    """`Start Time (s)` and `startTime` -> `start_time`"""
    name = unicodedata.normalize("NFKC", name)
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if len(words) > 1 and words[-1] in ("s", "sec", "secs", "seconds"):
        words.pop()
    return "_".join(words)


@lru_cache(maxsize=256)
def name_fields(names: Sequence[str], settled: frozenset[str] = frozenset()) -> tuple[str, ...]:
    """Give each name that means a field that field's name. The others are the user's columns.

    The `settled` fields go by their own names elsewhere in the file, so no other name means them.
    """
    result = [name.strip() for name in names]
    spelt = [spelling(name) for name in names]
    for field, others in FIELDS.items():
        if field not in result:
            meanings = (field,) if field in settled else (field, *others)
            found = next((name for name in meanings if name in spelt), None)
            if found:
                result[spelt.index(found)] = field
    # Beside an onset, an offset is where speech ends. Alone, as in NeMo, it is where it starts.
    if "offset" in result and "end" not in result:
        result[result.index("offset")] = "end" if "start" in result else "start"
    return tuple(result)


@lru_cache(maxsize=256)
def standard_role(role: str | None) -> str | None:
    """The two roles that Auricle knows are spelt one way. Others stay as they were typed."""
    return spelling(role) if role and spelling(role) in (PARTICIPANT, INVESTIGATOR) else role


def parse_seconds(value: object, field: str) -> float | None:
    """`62.5`, `62,5`, `1:02.5` or `0:01:02.5`. An empty value is no time."""
    if isinstance(value, str):
        if not value.strip():
            return None
        seconds = _parse_time(value.strip(), field)
    elif isinstance(value, (int, float)) and not isinstance(value, bool):
        seconds = value
    elif value is None:
        return None
    else:
        seconds = math.nan
    if not 0 <= seconds < limits.LATEST_SECONDS:
        raise ValueError(f"{field} is {value!r}, but should be a time such as 62.5 or 1:02.5")
    return float(seconds)


def _parse_time(text: str, field: str) -> float:
    text = unicodedata.normalize("NFKC", text)
    if ":" in text and (clock := _CLOCK.fullmatch(text)):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return round(3600 * hours + 60 * minutes + seconds, 9)
    if "," in text or " " in text:
        if AMBIGUOUS_COMMA.fullmatch(text):
            raise ValueError(
                f"{field} is {text!r}, which could be {text.replace(',', '.')} or "
                f"{text.replace(',', '')} seconds: write one of those"
            )
        text = _THOUSANDS.sub("", text).replace(",", ".")
    try:
        return float(text.removesuffix("s"))
    except ValueError:
        return math.nan
