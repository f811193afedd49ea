"""The transcription API, through the unmodified openai client where it can be."""

import logging
import random
import socket
import tempfile
import urllib.request

import numpy as np
import openai
import pytest
import webvtt
from openai.types.audio import TranscriptionVerbose

from auricle.corpus.verbatim import letters

SHORT = "please call me back"


def test_every_format_reaches_the_openai_client(served, sentences, encode, spaced, caplog):
    caplog.set_level(logging.DEBUG, "auricle")
    file = "call.wav", encode(spaced([np.zeros(16_000), sentences[SHORT]]))

    def create(**options):
        return served.openai().audio.transcriptions.create(model="whisper-1", file=file, **options)

    text = create(prompt="ignored", temperature=0.2).text
    assert letters(text) == letters(SHORT)
    assert create(response_format="text") == text + "\n"
    [cue] = webvtt.from_string(create(response_format="vtt"))
    assert (cue.text, cue.start_in_seconds) == (text, pytest.approx(1.5, abs=0.5))
    number, times, line, *_ = create(response_format="srt").splitlines()
    assert (number, times, line) == ("1", f"{cue.start} --> {cue.end}".replace(".", ","), text)

    verbose = create(response_format="verbose_json", timestamp_granularities=["word", "segment"])
    TranscriptionVerbose.model_validate(verbose.to_dict())
    assert [word.word for word in verbose.words] == text.split()
    times = [time for word in verbose.words for time in (word.start, word.end)]
    assert [2, *times, verbose.duration] == sorted([2, *times, verbose.duration])
    assert "call" not in caplog.text.lower()


def test_a_long_upload_is_heard_as_transcribe_hears_it_and_touches_no_disk(
    served, stock, sentences, spaced, encode, write, monkeypatch
):
    monkeypatch.setattr("auricle.server.upload_audio.LOT_SECONDS", 8)
    content = encode(spaced(sentences.values(), 5))
    assert len(content) > 2**20
    rows = stock.transcribe(write("a.wav", content), language="en", beam=1, speakers=1)
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    segments = served.upload(content).json()["segments"]
    assert len(segments) == len(sentences)
    assert [(s["start"], s["end"], s["text"]) for s in segments] == [
        (row.start, row.end, row.text) for row in rows
    ]


@pytest.mark.parametrize(
    "kind",
    [
        ("mp3", "libmp3lame", 44_100),
        ("mp4", "aac", 48_000),
        ("webm", "libopus", 48_000),
        ("flac", "flac", 8_000),
    ],
    ids=lambda kind: kind[0],
)
def test_compressed_audio_is_known_by_its_content(served, sentences, encode, kind):
    assert letters(served.upload(encode(sentences[SHORT], *kind)).json()["text"]) == letters(SHORT)


@pytest.mark.parametrize("format", ["json", "text", "srt", "vtt", "verbose_json"])
def test_silence_has_no_words(served, format):
    response = served.upload(np.zeros(16_000), response_format=format)
    assert response.status_code == 200
    text = response.json()["text"] if "json" in format else response.text
    assert text.strip() in ("", "WEBVTT")


@pytest.mark.parametrize(
    ("options", "status", "param"),
    [
        ({"file": b""}, 400, "file"),
        ({"file": b"no audio"}, 400, "file"),
        ({"file": bytes(2_000_001)}, 413, "file"),
        ({"file": bytes(5_000_000)}, 413, "file"),
        ({"language": "klingon"}, 400, "language"),
        ({"response_format": "diarized_json"}, 400, "response_format"),
        ({"timestamp_granularities": ["phone"]}, 400, "timestamp_granularities"),
        ({"stream": True}, 400, "stream"),
        ({"extra_body": {"speaker": "a" * 999}}, 400, "speaker"),
    ],
)
def test_errors_have_the_apis_shape(served, encode, options, status, param):
    options = {"file": encode(np.zeros(800)), "model": "any"} | options
    with pytest.raises(openai.APIStatusError) as caught:
        served.openai().audio.transcriptions.create(**options)
    error = caught.value
    assert (error.status_code, error.param, error.type) == (status, param, "invalid_request_error")


def test_models_health_and_unknown_routes(served):
    client, stranger = served.openai(), served.of("wrong")
    [model] = client.models.list()
    assert client.models.retrieve(model.id).id == "openai/whisper-tiny"
    with pytest.raises(openai.NotFoundError, match="only model"):
        client.models.retrieve("other")
    with pytest.raises(openai.AuthenticationError):
        stranger.openai().models.list()
    assert stranger.request("GET", "/health").json() == {"status": "ok"}
    for path in ("/docs", "/openapi.json", "/page/%2e%2e/app.py", "/page/..%2fapp.py"):
        assert served.request("GET", path).json()["error"]["code"] == "unknown_url"
    with pytest.raises(openai.NotFoundError, match=r"GET /models\. .* /v1/audio/transcriptions"):
        client.with_options(base_url=served.url).models.list()


def test_bodies_that_are_no_form_or_have_no_stated_length_are_refused(served):
    def post(kind, content):
        headers = {"Content-Type": kind}
        response = served.request("POST", "/v1/audio/transcriptions", headers, content=content)
        return response.json()["error"]["code"]

    form = "multipart/form-data; boundary=b"
    opening = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    assert post("application/json", b"{}") == post(form, b"nonsense") == "invalid_form"
    assert post(form, b"--b--") == "missing_file"
    assert post(form, iter([opening, *[bytes(10**6)] * 3])) == "file_too_large"


def test_an_upload_cannot_make_the_server_read_another_file(
    served, sentences, wav, tmp_path, monkeypatch
):
    private = wav("private.wav", sentences[SHORT])
    monkeypatch.chdir(tmp_path)
    for playlist in (
        "ffconcat version 1.0\nfile private.wav\n",
        f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nfile://{private}\n#EXT-X-ENDLIST\n",
    ):
        assert served.upload(playlist.encode()).status_code == 400


def test_a_small_file_cannot_unpack_past_the_limits(served, encode, monkeypatch):
    monkeypatch.setattr("auricle.server.upload_audio.LONGEST_HOURS", 2 / 3600)
    for kind in (("flac", "flac"), ("adts", "aac")):
        assert served.upload(encode(np.zeros(48_000), *kind)).status_code == 413
    slowed = bytearray(encode(np.zeros(800)))
    slowed[24:28] = (1).to_bytes(4, "little")
    assert served.upload(bytes(slowed)).status_code in (400, 413)


def test_damaged_files_never_fail_the_server(served, encode):
    rng = random.Random(0)
    kinds = [("wav", "pcm_f32le"), ("mp3", "libmp3lame"), ("mp4", "aac"), ("ogg", "libopus")]
    statuses = set()
    for whole in (encode(np.zeros(4000), *kind) for kind in kinds):
        for _ in range(10):
            content = bytearray(whole[: rng.choice([len(whole), rng.randrange(1, len(whole))])])
            for _ in range(rng.randrange(6)):
                content[rng.randrange(min(len(content), 200))] = rng.randrange(256)
            statuses.add(served.upload(bytes(content)).status_code)
    assert {200, 400} <= statuses <= {200, 400, 413}


def test_a_client_that_is_still_sending_learns_why_it_was_refused(served):
    url = f"{served.url}/v1/audio/transcriptions?token={served.token}"
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, bytes(30_000_000))


def test_an_upload_that_stalls_is_given_up(served, monkeypatch):
    monkeypatch.setattr("auricle.server.uploads.STALLED_SECONDS", 0.1)
    with socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2]))) as client:
        client.sendall(
            f"POST /v1/audio/transcriptions?token={served.token} HTTP/1.1\r\nHost: localhost\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 999\r\n\r\n".encode()
        )
        assert client.recv(99).startswith(b"HTTP/1.1 408")
