"""JSON Lines, the native format: an utterance a line."""

import json
import math
import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from auricle.corpus.fields import FIELDS, name_fields
from auricle.corpus.rows import Row, read_rows
from auricle.corpus.text import UnreadableError, stream_lines
from auricle.corpus.utterance import Corpus, Origin, Problem, Utterance, Word


def read_jsonl(path: Path) -> Corpus:
    if next(filter(None, map(str.strip, stream_lines(path))), "")[:2] in ("[", "{", "[{"):
        message = "not JSON Lines: write each utterance as one {...} on a line of its own"
        raise UnreadableError(Origin(path), message)
    return read_rows(_rows(path), path.parent)


def _rows(path: Path) -> Iterator[tuple[Origin, Row] | Problem]:
    items = deque(_objects(path))
    # A row without text must not gain a label from a column such as "sentence".
    keys = set[str]().union(*(item[1] for item in items if not isinstance(item, Problem)))
    settled = frozenset(keys & FIELDS.keys())
    while items:
        if not isinstance(item := items.popleft(), Problem):
            origin, values = item
            names = name_fields(given := tuple(values), settled)
            if names != given or None in values.values():
                fields = zip(names, values.values(), strict=True)
                item = origin, {name: value for name, value in fields if value is not None}
        yield item


def _objects(path: Path) -> Iterator[tuple[Origin, dict[str, Any]] | Problem]:
    # pandas writes NaN for what is missing.
    constants = {"NaN": None, "Infinity": math.inf, "-Infinity": -math.inf}
    decode = json.JSONDecoder(parse_constant=constants.get, object_pairs_hook=_once_each).decode
    for number, line in enumerate(stream_lines(path), 1):
        # Joining files leaves their byte-order marks at the starts of lines.
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        origin = Origin(path, number)
        try:
            values = decode(line)
        except json.JSONDecodeError as error:
            yield Problem(origin, f"not valid JSON at column {error.colno}: {error.msg}")
        except RecursionError:
            yield Problem(origin, "not valid JSON: its brackets are nested too deeply")
        except ValueError as error:
            yield Problem(origin, f"not valid JSON: {error}")
        else:
            if isinstance(values, dict):
                yield origin, values
            else:
                yield Problem(origin, 'a line should be an object, such as {"audio": "a.wav"}')


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, whose last value would otherwise silently win."""
    values = dict(pairs)
    if len(values) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key!r} is given twice")
    return values


def to_jsonl(utterances: Iterable[Utterance], base: Path) -> bytes:
    """The content of a file that is to lie in the folder `base`."""
    base = base.resolve()
    encode = json.JSONEncoder(ensure_ascii=False).encode
    text = "".join(encode(_to_row(utterance, base)) + "\n" for utterance in utterances)
    # The bytes of a file name that is not UTF-8 become escapes, which JSON reads back.
    return text.encode(errors="backslashreplace")


def _to_row(utterance: Utterance, base: Path) -> dict[str, Any]:
    fields = {
        "id": utterance.id,
        "audio": utterance.audio and relative_path(utterance.audio, base),
        "start": utterance.start,
        "end": utterance.end,
        "speaker": utterance.speaker,
        "role": utterance.role,
        "role_guessed": utterance.role_guessed,
        "text": utterance.text,
        "untimed": utterance.untimed,
        "source": utterance.source,
        "language": utterance.language,
        "confidence": utterance.confidence,
        "trained_on_speaker": utterance.trained_on_speaker,
        "bare": utterance.bare and utterance.text is None,
    }
    row: dict[str, Any] = {
        name: value for name, value in fields.items() if value is not None and value is not False
    }
    for name, value in utterance.columns.items():
        row.setdefault(name, value)
    if utterance.columns:
        # An explicit null keeps a column such as "sentence" from being read as the absent text.
        row.update({name: None for name in name_fields(tuple(row)) if name not in row})
    if utterance.words is not None:
        row["words"] = [_word_to_row(word) for word in utterance.words]
    return row


def _word_to_row(word: Word) -> dict[str, Any]:
    row = {"word": word.word, "start": word.start, "end": word.end}
    return row if word.confidence is None else {**row, "confidence": word.confidence}


def relative_path(audio: Path, base: Path) -> str:
    try:
        return os.path.relpath(audio, base).replace(os.sep, "/")
    except ValueError:  # On Windows, no relative path leads to another drive.
        return audio.as_posix()
