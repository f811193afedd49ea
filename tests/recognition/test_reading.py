"""Reading ahead, as is done while a GPU decodes."""

import threading
from dataclasses import replace

import pytest

from auricle import read_corpus
from auricle.corpus.audio import read_audio
from auricle.recognition import reading, transcription
from auricle.recognition.clips import Failure

OPTIONS = {"language": "en", "beam": 1}


@pytest.fixture
def visits(sample, wav, monkeypatch):
    """Three recordings, each a group of its own, with two timed rows that make a lot each."""
    monkeypatch.setattr(transcription, "SECONDS_AT_ONCE", 0.1)
    rows = []
    for u in read_corpus(sample / "dev.jsonl")[:3]:
        audio = wav(f"{u.id}.wav", read_audio(u.audio, u.start, u.start + 2))
        rows += [replace(u, id=f"{u.id}-{n}", audio=audio, start=n, end=n + 1) for n in (0, 1)]
    return rows


def read_ahead(monkeypatch):
    monkeypatch.setattr(transcription, "leaves_cores_free", lambda _: True)


def test_reading_ahead_changes_neither_rows_nor_problems(stock, visits, monkeypatch):
    read = reading.read_clips

    def damaged(rows, bands):
        yield from read(rows, bands)
        if rows[0].audio == visits[2].audio:
            yield Failure([0, 1], "damaged")

    monkeypatch.setattr(reading, "read_clips", damaged)
    plain = stock.transcribe(visits, **OPTIONS)
    assert (len(plain), len(plain.problems)) == (4, 1)
    read_ahead(monkeypatch)
    ahead = stock.transcribe(visits, **OPTIONS)
    assert (list(ahead), ahead.problems) == (list(plain), plain.problems)


def test_the_next_group_and_no_later_one_is_read_during_decoding(stock, visits, monkeypatch):
    read, hear = reading.read_clips, transcription.Transcription.hear
    begun, seen = {u.audio: threading.Event() for u in visits}, []
    _, second, third = begun.values()

    def watched(self, rows, clips):
        seen.append((second.wait(60), third.is_set()))
        return hear(self, rows, clips)

    monkeypatch.setattr(
        reading, "read_clips", lambda rows, bands: begun[rows[0].audio].set() or read(rows, bands)
    )
    monkeypatch.setattr(transcription.Transcription, "hear", watched)
    read_ahead(monkeypatch)
    stock.transcribe(visits, **OPTIONS)
    assert seen[:2] == [(True, False)] * 2


def test_an_error_while_reading_ahead_waits_for_its_turn(stock, visits, tmp_path, monkeypatch):
    read = reading.read_clips

    def failing(rows, bands):
        if rows[0].audio == visits[2].audio:
            raise MemoryError
        return read(rows, bands)

    monkeypatch.setattr(reading, "read_clips", failing)
    read_ahead(monkeypatch)
    with pytest.raises(MemoryError):
        stock.transcribe(visits, out=tmp_path / "out", **OPTIONS)
    kept = read_corpus(tmp_path / "out/transcripts.jsonl")
    assert {u.audio.name for u in kept} == {visits[0].audio.name}
