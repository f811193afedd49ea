"""Live speech: cutting it, the WebSocket, and the microphone page."""

import json
import re
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from rapidfuzz.fuzz import ratio
from scipy.signal import resample_poly
from websockets.asyncio import client
from websockets.exceptions import InvalidStatus

from auricle.corpus.verbatim import letters
from auricle.server.endpointing import Endpointer

FIRST, SECOND = "please call me back", "the bus was late again this morning"
UNPLUG_WHILE_CONNECTING = """() => {
  const devices = navigator.mediaDevices, open = devices.getUserMedia.bind(devices);
  let track;
  devices.getUserMedia = async asked => {
    const microphone = await open(asked);
    [track] = microphone.getTracks();
    return microphone;
  };
  window.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      queueMicrotask(() => { track.stop(); track.onended(); });
    }
  };
}"""


def cut(samples, places=()):
    endpointer = Endpointer(0.4)
    pieces = [piece for part in np.split(samples, places) for piece in endpointer.feed(part)]
    return pieces + endpointer.finish()


def test_cuts_find_loud_and_quiet_speech_however_the_audio_is_fed(sentences, spaced):
    rng = np.random.default_rng(0)
    sounds = [sound * gain for sound, gain in zip(sentences.values(), [1, 0.056] * 3, strict=False)]
    samples = spaced([np.zeros(0, "f"), *sounds], 3)
    samples += rng.normal(0, 3e-4, len(samples)).astype("f")
    pieces = cut(samples)
    ends = np.cumsum([3 + len(sound) / 16_000 for sound in sounds])
    assert [p.start + p.seconds for p in pieces] == pytest.approx(ends, abs=0.6)
    assert [p.seconds for p in pieces] == pytest.approx([len(s) / 16_000 for s in sounds], abs=0.9)
    for count in (3, 300, 3000):
        again = cut(samples, np.sort(rng.integers(len(samples), size=count)))
        assert [(p.start, p.seconds) for p in again] == [(p.start, p.seconds) for p in pieces]


def test_noise_is_no_utterance():
    noise = np.random.default_rng(0).normal(0, 0.05, 160_000).astype("f")
    assert cut(np.concatenate([np.zeros(16_000, "f"), noise])) == []


def test_speech_without_a_pause_is_cut_with_nothing_lost_or_doubled(sentences):
    loud = [
        sound[slice(*np.flatnonzero(abs(sound) > 0.02)[[0, -1]])] for sound in sentences.values()
    ]
    samples = np.concatenate(loud * 3)
    pieces = cut(samples)
    assert len(pieces) > 2
    assert max(piece.seconds for piece in pieces) <= 12
    assert np.array_equal(
        np.concatenate([p.samples for p in pieces]), samples[: len(samples) & ~511]
    )
    assert all(a.start + a.seconds == pytest.approx(b.start) for a, b in pairwise(pieces))


def test_each_utterance_comes_back_before_the_next_is_sent(served, sentences, spaced, pcm):
    with served.stream() as socket:
        sent = 0
        for text in (FIRST, SECOND):
            sound = spaced([sentences[text]])
            socket.send(pcm(sound))
            said = json.loads(socket.recv())
            assert said["type"] == "utterance"
            assert ratio(letters(said["text"]), letters(text)) > 80
            assert sent <= said["words"][0]["start"] < sent + 0.6
            sent += len(sound) / 16_000
            assert sent - 1.6 < said["words"][-1]["end"] <= said["end"] < sent


def test_the_end_of_a_stream_ends_its_utterance_at_any_rate(served, sentences):
    [said] = served.say(resample_poly(sentences[FIRST], 441, 160), rate=44_100, pause=5)
    assert letters(said["text"]) == letters(FIRST)


@pytest.mark.parametrize("fields", [{"rate": 1}, {"pause": "nan"}, {"language": "klingon"}])
def test_bad_settings_are_refused_in_the_handshake(served, fields):
    with pytest.raises(InvalidStatus) as caught, served.stream(**fields):
        pass
    response = caught.value.response
    assert (response.status_code, json.loads(response.body)["error"]["param"]) == (400, *fields)


def test_a_bad_message_or_a_silent_client_ends_the_stream(served, sentences, pcm, monkeypatch):
    with served.stream() as socket:
        socket.send(pcm(sentences[FIRST]))
        socket.send("hello")
        assert letters(json.loads(socket.recv())["text"]) == letters(FIRST)
        assert json.loads(socket.recv())["error"]["code"] == "invalid_message"
    monkeypatch.setattr("auricle.server.streams.IDLE_SECONDS", 0.1)
    with served.stream() as socket:
        assert json.loads(socket.recv())["error"]["code"] == "timeout"


def test_the_manuals_example_outlasts_a_late_pong(served, sentences, wav, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "serving.md").read_text()
    _, code = re.findall(r"```python\n(.*?)```", manual, re.S)
    code = code.replace("://127.0.0.1:8000", served.url[4:])
    impatient = partial(client.connect, ping_interval=0, ping_timeout=0, proxy=None)
    monkeypatch.setattr(client, "connect", impatient)
    monkeypatch.chdir(wav("visit.wav", 0.9 * sentences[FIRST]).parent)
    exec(code.replace("?rate", f"?token={served.token}&rate"), {})
    assert "call me back" in capsys.readouterr().out


def test_the_page_captions_a_microphone_and_shows_html_as_text(
    served, chromium, sentences, spaced, wav, monkeypatch
):
    from auricle.server import streams

    markup, described = "<img src=x onerror=alert(1)>", streams.described
    monkeypatch.setattr(
        streams, "described", lambda row: described(row) | {"text": f"{row.text} {markup}"}
    )
    recording = wav("microphone.wav", spaced([np.zeros(0), 0.9 * sentences[FIRST]]))
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags.append(f"--use-file-for-fake-audio-capture={recording}")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        page.set_default_timeout(300_000)
        faults, requests = [], []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{served.url}/?token={served.token}")
        page.get_by_role("button", name="Start").click()
        # The file repeats, so a saying that a busy machine broke up does not matter.
        caption = page.get_by_role("listitem").filter(has_text="call me back").first
        expect(caption).to_contain_text(markup, timeout=300_000)
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("status")).to_have_text("The microphone is off", timeout=300_000)
        with page.expect_download() as download:
            page.get_by_role("button", name="Save text").click()
        assert "call me back" in download.value.path().read_text().lower()
        assert page.locator("#model").inner_text() == "openai/whisper-tiny"
        assert not page.locator("img").count()
        assert page.get_by_role("alert").is_hidden()
        assert served.token not in page.url

        page.evaluate(UNPLUG_WHILE_CONNECTING)
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("alert")).to_contain_text("disconnected", timeout=300_000)
        expect(page.get_by_role("status")).to_have_text("The microphone is off", timeout=300_000)
    assert not faults
    assert all(url.startswith(served.url) for url in requests)
