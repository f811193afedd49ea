"""From the rows of a manifest, whatever its format, to utterances."""

import json
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from auricle.corpus import limits
from auricle.corpus.fields import INVESTIGATOR, PARTICIPANT, parse_seconds, standard_role
from auricle.corpus.locator import Locator
from auricle.corpus.media import short_names
from auricle.corpus.utterance import Corpus, Origin, Problem, Utterance, Word
from auricle.corpus.verbatim import letters

Row = dict[str, Any]
"""Values under the names that `name_fields` gives. What is absent or empty is left out."""

_TIMES = frozenset({"start", "end", "start_ms", "end_ms"})
_FLAGS = frozenset({"bare", "trained_on_speaker", "role_guessed", "untimed"})


def read_rows(rows: Iterable[tuple[Origin, Row] | Problem], base: Path) -> Corpus:
    """Make an utterance of each row, or else a problem. Audio paths are relative to `base`."""
    locate = Locator(base)
    located: deque[tuple[Origin, Row, str | None, Path | None]] = deque()
    problems = []
    for item in rows:
        if isinstance(item, Problem):
            problems.append(item)
            continue
        origin, row = item
        try:
            typed = _take(row, "audio")
            located.append((origin, row, _take(row, "id"), locate(typed) if typed else None))
        except (ValueError, RecursionError) as error:
            problems.append(Problem(origin, str(error)))

    names = short_names(audio for _, _, given, audio in located if audio and not given)
    utterances = []
    for number in range(1, len(located) + 1):
        origin, row, given, audio = located.popleft()
        try:
            start, end = (None, None) if _TIMES.isdisjoint(row) else _times(row)
            identifier = given or (span_id(names[audio], start, end) if audio else f"row-{number}")
            if not (given or audio or "text" in row):
                raise ValueError("the row has no id, audio or text")
            utterances.append(_utterance(row, identifier, audio, start, end, origin))
        except (ValueError, RecursionError) as error:
            problems.append(Problem(origin, str(error)))
    problems.sort(key=lambda problem: problem.origin.line or 0)
    return Corpus(tuple(utterances), tuple(problems))


def _utterance(
    row: Row, id: str, audio: Path | None, start: float | None, end: float | None, origin: Origin
) -> Utterance:
    role = standard_role(_take(row, "role")) if "role" in row else None
    speaker = _take(row, "speaker")
    text = row.pop("text", None)
    if not (text is None or isinstance(text, str)):
        text = _scalar(text, "text")
    flags = () if _FLAGS.isdisjoint(row) else [flag for flag in _FLAGS if _take_flag(row, flag)]
    bare = "bare" in flags and text is None
    if speaker is None and not bare and role in (None, PARTICIPANT, INVESTIGATOR):
        speaker = _as_text(row.get(role or PARTICIPANT, "")) or None

    source = _take(row, "source")
    if source and source.lower() == "model":
        source = "model"
    confidence = _take_confidence(row) if "confidence" in row else None
    words = _take_words(row, source) if "words" in row else None
    if words is not None and not _spell(words, text or ""):
        # The words still hold what the model wrote, so a person has changed the text.
        words = confidence = None
        source = None if source == "model" else source

    language = _take(row, "language")
    return Utterance(
        id=id,
        audio=audio,
        start=start,
        end=end,
        speaker=speaker,
        role=role,
        text=text,
        source=source,
        language=language,
        confidence=confidence,
        words=words,
        trained_on_speaker="trained_on_speaker" in flags,
        role_guessed="role_guessed" in flags and role is not None,
        untimed="untimed" in flags,
        columns={name: _as_text(value) for name, value in row.items()} if row else {},
        bare=bare,
        origin=origin,
    )


def _times(row: Row) -> tuple[float | None, float | None]:
    start, end = _take_time(row, "start"), _take_time(row, "end")
    if start is not None and end is None and "duration" in row:
        length = parse_seconds(row["duration"], "duration")
        end = None if length is None else round(start + length, 9)
    if start is not None and end is not None and end < start:
        raise ValueError(f"the end, {end:g} s, is before the start, {start:g} s")
    return start, end


def _take_time(row: Row, field: str) -> float | None:
    if field in row:
        return parse_seconds(row.pop(field), field)
    milliseconds = parse_seconds(row.pop(field + "_ms", None), field + "_ms")
    return None if milliseconds is None else milliseconds / 1000


def span_id(name: str, start: float | None, end: float | None) -> str:
    if start is None and end is None:
        return name
    last = "end" if end is None else f"{round(end * 1000):07d}"
    return f"{name}-{round((start or 0) * 1000):07d}-{last}"


def _take(row: Row, field: str) -> str | None:
    value = row.pop(field, None)
    if value is None:
        return None
    return (value.strip() if isinstance(value, str) else _scalar(value, field)) or None


def _scalar(value: object, field: str) -> str:
    if isinstance(value, Mapping | list | bool):
        raise ValueError(f"{field} should be text in quotes, not {_as_text(value)[:40]}")
    return str(value)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _take_flag(row: Row, field: str) -> bool:
    return field in row and str(row.pop(field)).lower() in ("true", "yes", "1")


def _take_confidence(row: Row) -> float | None:
    """A user's own column of this name, with values such as "high", stays a column."""
    try:
        confidence = float(str(row["confidence"]).replace(",", "."))
    except ValueError:
        return None
    if not 0 <= confidence <= 1:
        return None
    del row["confidence"]
    return confidence


def _take_words(row: Row, source: str | None) -> tuple[Word, ...] | None:
    """Another tool's field of this name stays a column."""
    if not isinstance(row["words"], list):
        return None
    try:
        words = tuple(map(_word, row["words"]))
    except KeyError, TypeError, ValueError, OverflowError:
        if source == "model":
            raise ValueError("each of the words needs a word, a start and an end") from None
        return None
    del row["words"]
    return words


def _word(values: Row) -> Word:
    word, start, end = str(values["word"]), float(values["start"]), float(values["end"])
    if not abs(start) + abs(end) < limits.LATEST_SECONDS:
        raise ValueError("not times")
    confidence = values.get("confidence")
    return Word(word, start, end, None if confidence is None else float(confidence))


def _spell(words: tuple[Word, ...], text: str) -> bool:
    spelt = "".join([word.word for word in words])
    return spelt == text.replace(" ", "") or letters(spelt) == letters(text)
