"""Histories and profiles, with a network whose random weights make the past matter."""

import json
import os
import signal
import subprocess
import sys

import httpx2 as httpx
import pytest
import torch

from auricle import AuricleError, Recogniser, Utterance, delete_profile, list_profiles
from auricle.confidence.estimator import Estimator
from auricle.server.serve import serve
from auricle.server.settings import read_tokens
from auricle.speakers.summary import SummaryDesign
from auricle.training.adapter import Adapter


@pytest.fixture(scope="module")
def online(load_tiny):
    model = load_tiny()
    adapter = Adapter().with_prompts(model, deep=True).with_online(model, SummaryDesign(), 0)
    adapter.online.weights["output.weight"].normal_(0, 0.03, generator=torch.manual_seed(0))
    return Recogniser(model, adapter, Estimator(), None)


@pytest.fixture(scope="module")
def open_server(serving, online):
    with serving(online, language="en") as served:
        yield served


@pytest.fixture(scope="module")
def earlier(sentences):
    return sentences["we painted the fence last spring"]


@pytest.fixture(scope="module")
def later(sentences):
    return sentences["please call me back"]


def confidences(said):
    said = said if isinstance(said, dict) else said.json()
    return [word["confidence"] for word in said["words"]]


def same(one, other):
    return confidences(one) == pytest.approx(confidences(other), abs=3e-4)


@pytest.fixture(scope="module")
def fresh(open_server, later):
    return open_server.upload(later)


@pytest.fixture(scope="module")
def adapted(open_server, earlier, later, fresh):
    caller = open_server.of("adapted")
    caller.upload(earlier, speaker="p1")
    adapted = caller.upload(later, speaker="p1")
    assert not same(adapted, fresh)
    return adapted


def test_a_history_is_one_speakers_of_one_token(open_server, earlier, later, fresh, adapted):
    one, other, nobody = map(open_server.of, ["one", "other", None])
    for caller, fields in [(one, {"speaker": "p1"}), (one, {}), (nobody, {"speaker": "p1"})]:
        caller.upload(earlier, **fields)
    assert same(other.upload(later, speaker="p1"), fresh)
    assert same(nobody.upload(later, speaker="p1"), fresh)
    assert same(one.upload(later, speaker="p2"), fresh)
    assert same(one.upload(later), fresh)
    assert same(one.upload(later, speaker="p1"), adapted)


def test_a_stream_adapts_as_it_goes_and_a_named_one_shares_the_callers_history(
    open_server, earlier, later, spaced, fresh
):
    caller, speech = open_server.of("streamer"), spaced([earlier, later])
    named, unnamed = caller.say(speech, speaker="p1"), caller.say(speech)
    assert all(map(same, named, unnamed, strict=True))
    assert not same(caller.say(spaced([0 * earlier, later]))[0], named[1])
    assert not same(caller.upload(later, speaker="p1"), fresh)


def test_histories_are_bounded_at_the_cost_of_the_caller_with_most(
    serving, online, tokens, earlier, later, fresh, adapted, monkeypatch
):
    from auricle.recognition.online import OnlineDecoder

    decoders, decode = set(), OnlineDecoder.decode
    monkeypatch.setattr(
        OnlineDecoder, "decode", lambda s, *a, **k: decoders.add(s) or decode(s, *a, **k)
    )
    monkeypatch.setattr("auricle.server.histories.MOST_HISTORIES", 2)
    with serving(online, tokens, language="en") as modest:
        greedy = modest.of(tokens[1])
        modest.upload(earlier, speaker="p1")
        for name in ("p1", "p2", ""):
            greedy.upload(earlier, speaker=name)
        assert same(greedy.upload(later, speaker="p1"), fresh)
        assert same(modest.upload(later, speaker="p1"), adapted)
    assert [len(decoder.histories) for decoder in decoders] == [2]


def test_profiles_outlast_the_server_for_their_own_token_until_deleted(
    serving, online, tokens, earlier, later, fresh, adapted, tmp_path
):
    name, folder = "../<b>p1", tmp_path / "profiles"
    with serving(online, tokens, language="en", profiles=folder) as served:
        served.upload(earlier, speaker=name)
        served.upload(earlier)
    assert [card.speaker for card in list_profiles(folder)] == [name]
    assert list(tmp_path.iterdir()) == [folder]
    with serving(online, tokens, language="en", profiles=folder) as served:
        assert same(served.of(tokens[1]).upload(later, speaker=name), fresh)
        assert same(served.upload(later, speaker=name), adapted)
        delete_profile(folder, name)
        assert same(served.upload(later, speaker=name), fresh)


def test_callers_start_from_the_profile_that_transcribe_made_and_leave_it_alone(
    serving, online, earlier, later, fresh, wav, tmp_path
):
    folder = tmp_path / "profiles"
    visit = Utterance("a", wav("a.wav", 0.9 * earlier), speaker="p1")
    online.transcribe(visit, language="en", beam=1, adapt="online", profiles=folder)
    [file] = folder.glob("*/*")
    before = file.read_bytes()
    with serving(online, language="en", profiles=folder) as nobody:
        heard = [nobody.of(token).upload(later, speaker="p1") for token in ("one", None, "other")]
        assert not same(heard[0], fresh)
        assert all(same(heard[0], each) for each in heard[1:])
        assert file.read_bytes() == before
        assert len(list_profiles(folder)) == 3
        file.write_bytes(b"damaged")
        assert nobody.upload(later, speaker="p1").status_code == 500
        assert same(nobody.upload(later, speaker="p2"), fresh)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"allow_hosts": "speech.example"}, "needs a token"),
        ({"tokens": "short"}, "16 ASCII"),
        ({"token_file": "missing"}, "cannot be read"),
        ({"token_file": "empty"}, "no token"),
        ({"max_upload_mb": float("inf")}, "finite"),
        ({"adapt": "batch"}, "none or online"),
        ({"adapt": "online"}, "adapt --online"),
        ({"language": "klingon"}, "no language"),
    ],
)
def test_mistakes_stop_it_from_starting(stock, write, monkeypatch, options, message):
    monkeypatch.chdir(write("empty", "# no tokens yet").parent)
    with pytest.raises(AuricleError, match=message):
        serve(stock, port=0, **options)


def test_a_token_in_a_file_may_hold_the_sign_for_a_comment(write, monkeypatch):
    monkeypatch.delenv("AURICLE_TOKEN", raising=False)
    file = write("tokens.txt", "# The clinic\n0123456789abcdef#ghi  # Room 2\n")
    assert read_tokens((), file) == {"0123456789abcdef#ghi"}


def test_the_command_takes_tokens_detects_the_language_and_logs_no_secret(
    tokens, write, later, encode
):
    file = write("tokens.txt", f"# The clinic\n{tokens[0]}\n")
    command = [sys.executable, "-m", "auricle", "serve", "--model", "openai/whisper-tiny"]
    with subprocess.Popen(
        [*command, "--port", "0", "--token-file", file],
        env=os.environ | {"AURICLE_TOKEN": tokens[1]},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            url = f"{process.stdout.readline().strip()}/v1/audio/transcriptions?token="
            form = {"files": {"file": encode(later)}, "data": {"response_format": "verbose_json"}}
            answers = [
                httpx.post(url + token, **form, trust_env=False, timeout=600).json()
                for token in (*tokens, "wrong")
            ]
        finally:
            process.send_signal(signal.SIGINT)
        logs = "".join(process.communicate())
    assert [answer.get("language") for answer in answers] == ["en", "en", None]
    assert "call me back" in json.dumps(answers[0])
    assert process.returncode == 0
    assert not [secret for secret in (*tokens, "call me", "Traceback") if secret in logs]
