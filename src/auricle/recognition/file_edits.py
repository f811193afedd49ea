"""What a person has changed in a recording's transcript file, with CLAN, Praat or the like."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from auricle.corpus.bounds import with_bounds
from auricle.corpus.formats import TRANSCRIPT_READERS
from auricle.corpus.gaps import shared_columns
from auricle.corpus.naming import local_prefix, shown_name
from auricle.corpus.retiming import retimed
from auricle.corpus.transcripts.chat_revising import participant_names
from auricle.corpus.transcripts.chat_writing import name_label
from auricle.corpus.utterance import Utterance
from auricle.corpus.verbatim import letters
from auricle.scoring.normalise import spoken_form

WITH_TURNS = ("cha", "eaf", "textgrid", "vtt", "srt", "stm")
"""The formats that hold each utterance's times and speaker."""


def with_edits(rows: Sequence[Utterance], file: Path) -> list[Utterance]:
    """The file's utterances. One that it has not changed keeps all that its row knows."""
    transcripts = TRANSCRIPT_READERS[file.suffix.lower()](file)
    edited = with_bounds([u for transcript in transcripts for u in transcript.utterances])
    by_times: defaultdict[object, deque[Utterance]] = defaultdict(deque)
    for row in rows:
        by_times[_times(row)].append(row)
    called = participant_names(file) if file.suffix.lower() == ".cha" else {}
    known = {spell(shown_name(u)): u.speaker for spell in (name_label, str) for u in rows}
    prefix, ids = local_prefix(rows), {row.id for row in rows}
    first, columns = rows[0], shared_columns(rows)
    blank = Utterance(
        "", first.audio, language=first.language, columns=columns, origin=first.origin
    )

    merged = []
    for number, new in enumerate(edited, 1):
        if by_times[_times(new)]:
            row = by_times[_times(new)].popleft()
        else:
            id = f"{prefix[:-1]}-{number:04}"
            while id in ids:
                id += "+"
            row = replace(blank, id=id, start=new.start, end=new.end, untimed=new.untimed)
            row = replace(row, text=new.text, words=new.words, source=new.source)
        if new.source != "model" and new.text is not None:
            now, before = (letters(spoken_form(u.text or "")) for u in (new, row))
            if now != before or new.has_gap != row.has_gap:
                row = replace(row, text=new.text, words=new.words or retimed(row.words, new.text))
            row = replace(row, source=None, confidence=None)
        name = new.speaker if new.speaker in known else called.get(new.speaker or "", new.speaker)
        speaker = name and (known.get(name) or prefix + name)
        merged.append(replace(row, speaker=speaker, role=new.role, role_guessed=new.role_guessed))
    return merged or list(rows)


def _times(row: Utterance) -> object:
    return row.untimed or (round(row.start or 0, 3), row.end and round(row.end, 3))
