"""Many callers at once. The model is held at a gate, so that nothing depends on timing."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2 as httpx
import numpy as np
import pytest
from rapidfuzz.fuzz import ratio
from websockets.exceptions import InvalidStatus

from auricle.corpus.verbatim import letters
from auricle.recognition.live import Listener
from auricle.server.engine import Engine
from auricle.server.upload_audio import Upload

TEXT = "please call me back"


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def gate(served, sentences, monkeypatch):
    """The model is busy with one upload until `open`. `batches` holds the speakers of the rest."""
    gate = SimpleNamespace(batches=[], engine=None, pool=ThreadPoolExecutor(16))
    reached, opened = threading.Event(), threading.Event()
    hear, submit = Listener.hear, Engine.submit

    def held(self, rows, sounds):
        if reached.is_set():
            gate.batches.append([gate.names[row.speaker] for row in rows])
        reached.set()
        opened.wait()
        if "faulty" in (gate.names[row.speaker] for row in rows):
            raise ValueError(TEXT)
        return hear(self, rows, sounds)

    def noted(self, source, pieces):
        gate.engine, gate.names[source.voice.name] = self, source.voice.speaker
        return submit(self, source, pieces)

    def waiting(count):
        until(lambda: sum(map(len, list(gate.engine._waiting.values()))) == count)

    gate.names, gate.open, gate.waiting = {}, opened.set, waiting
    monkeypatch.setattr(Listener, "hear", held)
    monkeypatch.setattr(Engine, "submit", noted)
    monkeypatch.setattr("auricle.server.engine.LONGEST_YIELD_SECONDS", 1e9)
    gate.pool.submit(served.upload, sentences[TEXT])
    until(reached.is_set)
    yield gate
    opened.set()
    gate.pool.shutdown()


def test_concurrent_requests_share_a_batch_and_each_gets_its_own_text(
    served, gate, sentences, tokens
):
    texts = sorted(sentences, key=len)[:3]
    callers = [served.of(token) for token in tokens * 2]
    answers = [
        gate.pool.submit(caller.upload, sentences[text], speaker=text)
        for caller, text in zip(callers, texts, strict=False)
    ]
    gate.waiting(3)
    gate.open()
    for answer, text in zip(answers, texts, strict=True):
        assert ratio(letters(answer.result().json()["text"]), letters(text)) > 80
    assert list(map(sorted, gate.batches)) == [sorted(texts)]


def test_live_speech_and_short_uploads_pass_a_long_upload(served, gate, sentences, spaced, pcm):
    long = gate.pool.submit(served.upload, spaced([sentences[TEXT]] * 7, 3), speaker="long")
    gate.waiting(7)
    gate.pool.submit(served.upload, sentences[TEXT], speaker="short")
    with served.stream(speaker="live") as one, served.stream(speaker="live") as other:
        for stream in (one, other):
            stream.send(pcm(spaced([sentences[TEXT]])))
        gate.waiting(10)
        gate.open()
        assert len(long.result().json()["words"]) == 7 * 4
    live, first, *rest = gate.batches
    assert (live, first[:2]) == (["live", "live"], ["long", "short"])
    assert rest


def test_a_short_upload_is_read_while_long_ones_are(served, monkeypatch):
    arrived, finished = [], threading.Event()
    stated_seconds, lots = Upload.stated_seconds, Upload.lots

    def slow_if_long(upload):
        if stated_seconds(upload) > 1:
            finished.wait()
        yield from lots(upload)

    monkeypatch.setattr("auricle.server.uploads.LONG_SECONDS", 1)
    monkeypatch.setattr(Upload, "lots", lambda u: arrived.append(u) or slow_if_long(u))
    with ThreadPoolExecutor(6) as pool:
        try:
            long = [pool.submit(served.upload, np.zeros(20_000)) for _ in range(6)]
            until(lambda: len(arrived) == 6)
            assert served.upload(np.zeros(800)).status_code == 200
        finally:
            finished.set()
    assert {answer.result().status_code for answer in long} == {200}


def test_a_failure_in_a_batch_harms_no_other_and_logs_no_text(served, gate, sentences, caplog):
    bad, good = (
        gate.pool.submit(served.upload, sentences[TEXT], speaker=name)
        for name in ("faulty", "sound")
    )
    gate.waiting(2)
    gate.open()
    assert bad.result().json()["error"]["type"] == "server_error"
    assert letters(good.result().json()["text"]) == letters(TEXT)
    assert "ValueError" in caplog.text
    assert TEXT not in caplog.text


def test_what_dropped_clients_sent_is_not_decoded(
    served, gate, sentences, spaced, pcm, encode, caplog
):
    form = httpx.Request("POST", served.url, files={"file": encode(sentences[TEXT])})
    head = f"POST /v1/audio/transcriptions?token={served.token} HTTP/1.1\r\n"
    head += "".join(f"{name}: {value}\r\n" for name, value in form.headers.items())
    request = f"{head}\r\n".encode() + form.read()
    with ExitStack() as clients:
        for content in (request[:-999], request):
            client = socket.create_connection(("127.0.0.1", form.url.port))
            clients.enter_context(client).sendall(content)
        stream = clients.enter_context(served.stream())
        stream.send(pcm(spaced([sentences[TEXT]])))
        gate.waiting(2)
        stream.socket.shutdown(socket.SHUT_RDWR)
    gate.waiting(0)
    gate.open()
    assert letters(served.upload(sentences[TEXT], speaker="next").json()["text"]) == letters(TEXT)
    assert gate.batches == [["next"]]
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_stopping_tells_a_waiting_upload_so(serving, stock, sentences, monkeypatch, caplog):
    submitted = threading.Event()
    monkeypatch.setattr(Engine, "_next_batch", lambda _: submitted.set())
    with ThreadPoolExecutor(1) as pool, serving(stock) as served:
        answer = pool.submit(served.upload, sentences[TEXT])
        until(submitted.is_set)
    assert answer.result().json()["error"]["code"] == "stopping"
    assert "Traceback" not in caplog.text


def test_too_many_uploads_are_refused_until_there_is_room(served, gate, sentences, encode, tokens):
    large = encode(sentences[TEXT]).ljust(1_999_000, b"\0")
    one, other = map(served.of, tokens)
    held = [gate.pool.submit(caller.upload, large) for caller in (one, one, other)]
    gate.waiting(3)
    refused = one.upload(large), other.upload(large)
    assert [(r.status_code, "retry-after" in r.headers) for r in refused] == [
        (429, True),
        (503, True),
    ]
    gate.open()
    assert [answer.result().status_code for answer in held] == [200] * 3
    assert one.upload(large).status_code == 200


def test_too_many_streams_are_refused_and_one_token_cannot_take_them_all(served, tokens):
    one, other = map(served.of, tokens)
    with one.stream(), one.stream(), one.stream():
        with pytest.raises(InvalidStatus, match="429"), one.stream():
            pass
        with other.stream(), pytest.raises(InvalidStatus, match="503"), other.stream():
            pass


def test_a_stream_that_falls_behind_is_held_back_and_then_closed(
    served, gate, sentences, spaced, pcm, monkeypatch
):
    monkeypatch.setattr("auricle.server.streams.LONGEST_LAG_SECONDS", 0.2)
    with served.stream() as stream:
        stream.send(pcm(spaced([sentences[TEXT]] * 8)))
        assert json.loads(stream.recv())["error"]["code"] == "overloaded"
    gate.waiting(0)
