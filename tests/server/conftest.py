"""Real servers, in threads of the tests' own process."""

import io
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Queue
from urllib.parse import urlencode
from uuid import uuid4

import av
import httpx2 as httpx
import numpy as np
import openai
import pytest
from websockets.sync.client import connect

PATIENCE = 600


def _pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2")


def _encode(samples, format="wav", codec="pcm_s16le", rate=16_000):
    file = io.BytesIO()
    with av.open(file, "w", format) as container:
        stream = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(_pcm(samples)[None], "s16", "mono")
        frame.sample_rate, frame.pts = 16_000, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


@dataclass(frozen=True)
class Served:
    url: str
    token: str | None

    def of(self, token):
        return Served(self.url, token)

    def openai(self):
        web = httpx.Client(trust_env=False, timeout=PATIENCE)
        key = self.token or "any"
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0, http_client=web)

    def request(self, method, path, headers=(), **options):
        headers = dict(headers) | ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        options |= {"trust_env": False, "timeout": PATIENCE}
        return httpx.request(method, self.url + path, headers=headers, **options)

    def upload(self, audio, **fields):
        files = {"file": ("a", audio if isinstance(audio, bytes) else _encode(audio))}
        fields = {"response_format": "verbose_json"} | fields
        return self.request("POST", "/v1/audio/transcriptions", files=files, data=fields)

    @contextmanager
    def stream(self, **fields):
        query = urlencode(fields | {"token": self.token or ""})
        url = f"ws{self.url[4:]}/v1/audio/stream?{query}"
        with connect(url, proxy=None, open_timeout=PATIENCE, ping_interval=None) as socket:
            assert json.loads(socket.recv(PATIENCE))["type"] == "ready"
            yield socket

    def say(self, samples, **fields):
        """The utterances of a whole stream."""
        with self.stream(**fields) as socket:
            content = _pcm(samples).tobytes()
            for start in range(0, len(content), 33_333):
                socket.send(content[start : start + 33_333])
            socket.send('{"type": "end"}')
            *utterances, last = map(json.loads, socket)
        assert last == {"type": "done"}
        return utterances


@pytest.fixture(scope="session")
def pcm():
    return lambda samples: _pcm(samples).tobytes()


@pytest.fixture(scope="session")
def encode():
    return _encode


@pytest.fixture(scope="session")
def spaced():
    """Sounds one after the other, each followed by a pause."""
    return lambda sounds, seconds=1.0: np.concatenate(
        [part for sound in sounds for part in (sound, np.zeros(round(16_000 * seconds), "f"))]
    )


@pytest.fixture(scope="session")
def serving():
    from auricle.server.serve import serve

    @contextmanager
    def serving(model, tokens=(), **options):
        urls, stop = Queue(), threading.Event()
        options |= {"port": 0, "tokens": tokens, "on_ready": urls.put, "stop": stop}
        thread = threading.Thread(target=serve, args=[model], kwargs={"beam": 1} | options)
        thread.start()
        try:
            yield Served(urls.get(timeout=PATIENCE), tokens[0] if tokens else None)
        finally:
            stop.set()
            thread.join()

    return serving


@pytest.fixture(scope="session")
def tokens():
    return [uuid4().hex, uuid4().hex]


@pytest.fixture(scope="module")
def served(serving, stock, tokens):
    with serving(stock, tokens, language="en", max_upload_mb=2, max_streams=4) as served:
        yield served
