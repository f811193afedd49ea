"""What clinicians count for each speaker of a recording: words, rates, pauses and disfluencies."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from auricle.corpus.gaps import shared_columns
from auricle.corpus.media import short_names
from auricle.corpus.transcripts.chinese import HAN
from auricle.corpus.utterance import Corpus, Utterance
from auricle.scoring.disfluency import disfluencies, spoken_words
from auricle.scoring.turns import PAUSE_SECONDS, is_timed, speech_and_pauses

_HAN = re.compile(f"[{HAN}]")
# What a spreadsheet would take for a formula, an error, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"[=+\-@#\s]|\W*\d|(true|false)\s*$"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Measures:
    """One speaker in one recording. None is what the transcript cannot tell."""

    recording: str
    speaker: str | None
    role: str | None
    role_guessed: bool
    utterances: int
    words: int
    """Fillers, repetitions and fragments among them."""
    characters: int | None
    """Chinese characters, if there are any."""
    speaking_seconds: float | None
    """The speaker's turns, with the pauses in them."""
    speech_rate_wpm: float | None
    articulation_rate_wpm: float | None
    """Words a minute of speaking time less the pauses."""
    pauses: int | None
    pause_mean_seconds: float | None
    pause_total_seconds: float | None
    pause_threshold_seconds: float
    fillers: int
    fillers_per_100_words: float | None
    repetitions: int
    repetitions_per_100_words: float | None
    fragments: int
    fragments_per_100_words: float | None
    source: Literal["model", "person", "mixed"]
    """Who wrote the text that was counted."""
    columns: Mapping[str, str]
    """What else is known of the speaker or the recording, such as participant and diagnosis."""


def measure(corpus: Corpus) -> list[Measures]:
    """The measures of each speaker in each recording of a corpus. No audio is opened."""
    names = short_names(row.audio for row in corpus if row.audio)
    by_recording: defaultdict[Path | str, list[Utterance]] = defaultdict(list)
    for row in corpus:
        by_recording[row.audio or row.columns.get("recording", row.id)].append(row)
    return [
        measures
        for key, rows in by_recording.items()
        for measures in _of_recording(names[key] if isinstance(key, Path) else key, rows)
    ]


def measures_table(recordings: Mapping[str, Sequence[Utterance]]) -> bytes:
    """The measures of named recordings, as CSV that a spreadsheet opens as it is."""
    table = io.StringIO()
    # Quotes keep a tab or a semicolon from starting a new cell.
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    found = [each for name, rows in recordings.items() for each in _of_recording(name, rows)]
    own = [field.name for field in fields(Measures) if field.name != "columns"]
    extra = list(dict.fromkeys(name for each in found for name in each.columns if name not in own))
    writer.writerow(map(spreadsheet_cell, [*own, *extra]))
    for each in found:
        values = [*(getattr(each, name) for name in own), *map(each.columns.get, extra)]
        writer.writerow(map(spreadsheet_cell, values))
    # Without a byte-order mark, Excel reads the file in the system's old encoding.
    return table.getvalue().encode("utf-8-sig", "backslashreplace")


def _of_recording(name: str, rows: Sequence[Utterance]) -> list[Measures]:
    speakers = dict.fromkeys(row.speaker for row in rows if row.text is not None)
    return [_of_speaker(name, speaker, rows) for speaker in speakers]


def _of_speaker(name: str, speaker: str | None, rows: Sequence[Utterance]) -> Measures:
    written = [row for row in rows if row.speaker == speaker and row.text is not None]
    said = [(row, words) for row in written if (words := spoken_words(row.text or ""))]
    total = sum(len(words) for _, words in said)
    counts = Counter[str]()
    for _, words in said:
        counts.update({kind: len(items) for kind, items in disfluencies(words).items()})

    timed = [row for row, _ in said if is_timed(row)]
    timed_words = sum(len(words) for row, words in said if is_timed(row))
    own = set(map(id, timed))
    others = [row for row in rows if id(row) not in own and row.text != ""]
    seconds, pauses = speech_and_pauses(timed, others)
    has_pauses = bool(timed) and all(row.words for row in timed)
    paused = math.fsum(pauses)

    with_role = next((row for row in written if row.role), None)
    by_model = {row.source == "model" for row in written}
    return Measures(
        recording=name,
        speaker=speaker,
        role=with_role.role if with_role else None,
        role_guessed=bool(with_role and with_role.role_guessed),
        utterances=len(said),
        words=total,
        characters=sum(len(_HAN.findall("".join(words))) for _, words in said) or None,
        speaking_seconds=seconds if timed else None,
        speech_rate_wpm=_ratio(60 * timed_words, seconds),
        articulation_rate_wpm=_ratio(60 * timed_words, seconds - paused) if has_pauses else None,
        pauses=len(pauses) if has_pauses else None,
        pause_mean_seconds=_ratio(paused, len(pauses)) if has_pauses else None,
        pause_total_seconds=paused if has_pauses else None,
        pause_threshold_seconds=PAUSE_SECONDS,
        fillers=counts["fillers"],
        fillers_per_100_words=_ratio(100 * counts["fillers"], total),
        repetitions=counts["repetitions"],
        repetitions_per_100_words=_ratio(100 * counts["repetitions"], total),
        fragments=counts["fragments"],
        fragments_per_100_words=_ratio(100 * counts["fragments"], total),
        source="mixed" if len(by_model) > 1 else "model" if True in by_model else "person",
        columns=shared_columns(written),
    )


def _ratio(amount: float, per: float) -> float | None:
    return amount / per if per > 1e-6 else None


def spreadsheet_cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return round(value, 2)
    if isinstance(value, str) and _NOT_TEXT.match(unicodedata.normalize("NFKC", value)):
        return f"\t{value}"  # which keeps it text in Excel, and does not show
    return value
