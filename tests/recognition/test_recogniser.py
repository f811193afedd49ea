import json
from itertools import pairwise

import av
import numpy as np
import pytest

from auricle import AuricleError, Utterance, read_corpus, score
from auricle.corpus.audio import read_audio
from auricle.scoring.align import count_errors
from auricle.scoring.normalise import spoken_form

RATE = 16_000
CALL_ME = "please call me back"


def said(rows):
    return spoken_form(" ".join(row.text for row in rows))


def hiss(seconds, level=1e-3):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE))


@pytest.mark.parametrize("gain", [1, 0.02])
def test_words_have_times_and_confidences_at_any_loudness(stock, sentences, wav, gain):
    (row,) = stock.transcribe(wav("a.wav", np.r_[hiss(3), sentences[CALL_ME], hiss(2)] * gain))
    assert (row.id, row.source, row.language, said([row])) == ("a", "model", "en", CALL_ME)
    assert " ".join(word.word for word in row.words) == row.text
    assert 3.1 < row.words[0].start < 3.5
    assert row.start <= row.words[0].start < row.words[-1].end <= row.end < 5.4
    assert all(a.end <= b.start for a, b in pairwise(row.words))
    assert all(0.3 < word.confidence <= 1 for word in row.words)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(RATE),
        hiss(4, 0.05),
        hiss(0.004),
        0.2 * np.sin(np.arange(3 * RATE) * 2 * np.pi * 50 / RATE),
    ],
    ids=["silence", "noise", "a click", "hum"],
)
def test_no_speech_gives_no_words(stock, wav, samples):
    path = wav("a.wav", samples)
    assert not stock.transcribe(path)
    (row,) = stock.transcribe(Utterance("row", path))
    assert (row.id, row.text, row.words, row.source) == ("row", "", (), "model")


def test_words_between_long_pauses_keep_their_times(stock, sentences, wav):
    parts, starts = [], []
    for samples in sentences.values():
        starts.append(sum(map(len, parts)) / RATE + 0.3)
        parts += [samples, hiss(5)]
    path = wav("a.wav", np.concatenate(parts))
    rows = stock.transcribe(path, language="en")
    assert [row.id for row in rows] == [f"a-000{n}" for n in range(1, 6)]
    assert [row.words[0].start for row in rows] == pytest.approx(starts, abs=0.25)

    # As one row of a manifest, the pauses are stripped, and the times must still be the file's.
    (row,) = stock.transcribe(Utterance("row", path, 0, starts[3] - 1), language="en")
    times = {spoken_form(word.word): word for word in reversed(row.words)}
    assert [times[word].start for word in ("the", "we", "i")] == pytest.approx(starts[:3], abs=0.25)
    assert max(word.end - word.start for word in row.words) < 1.2


@pytest.mark.parametrize("header_lies", [False, True])
def test_a_minute_without_a_pause_loses_and_doubles_nothing(
    stock, sentences, wav, monkeypatch, header_lies
):
    if header_lies:
        monkeypatch.setattr("auricle.recognition.clips.duration", lambda path: 20)
    order = list(sentences) * 6
    path = wav("a.wav", np.concatenate([sentences[text][3200:-3200] for text in order]))
    (row,) = stock.transcribe(Utterance("row", path), language="en")
    assert row.words[-1].end > 60
    # whisper-tiny mishears some words. One of its slips makes one word of two.
    errors = count_errors(" ".join(order), row.text.replace("defense", "the fence"))
    assert (errors.insertions, errors.deletions) == (0, 0)
    assert errors.rate < 5


def test_a_voice_25_db_quieter_than_the_other_is_heard(stock, sentences, wav):
    turns = [samples * 10 ** (-25 / 20 * (n % 2)) for n, samples in enumerate(sentences.values())]
    rows = stock.transcribe(wav("a.wav", np.concatenate(turns)), language="en")
    assert count_errors(" ".join(sentences), said(rows)).total <= 2


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s24le", 44_100),
        ("a.wav", "pcm_f32le", 8000),
        ("a.mp3", "mp3", 44_100),
        ("a.mp4", "aac", 48_000),
        ("a.wma", "wmav2", 22_050),
    ],
)
def test_any_encoding_gives_the_same_words(stock, sentences, tmp_path, name, codec, rate):
    inverted = np.stack([sentences[CALL_ME], -sentences[CALL_ME]])
    frame = av.AudioFrame.from_ndarray(inverted, format="fltp", layout="stereo")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(str(tmp_path / name), "w") as file:
        stream = file.add_stream(codec, rate=rate, layout="stereo")
        stream.cctx.bit_rate = 64_000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    assert said(stock.transcribe(tmp_path / name, language="en")) == CALL_ME


def test_each_speakers_language_is_detected(stock, shared):
    english, cantonese = (
        read_corpus(shared / "speech" / name) for name in ("common-voice-en", "common-voice-zh-HK")
    )
    assert {row.language for row in stock.transcribe(english[::12], beam=1)} == {"en"}
    rows = stock.transcribe(cantonese[:12], english[0], beam=1)
    assert [row.language for row in rows] == ["zh"] * 12 + ["en"]
    assert all("\ufffd" not in row.text for row in rows)
    assert all(sum("一" <= c <= "鿿" for c in word.word) <= 1 for row in rows for word in row.words)


def test_batch_adaptation_changes_confidences_and_leaves_no_trace(stock, sample):
    utterances = read_corpus(sample / "dev.jsonl")[10:30]
    before, adapted, after = (
        stock.transcribe(utterances, language="en", adapt=mode) for mode in ("none", "batch", None)
    )
    assert before == after
    assert [row.id for row in adapted] == [row.id for row in utterances]
    assert [row.confidence for row in adapted] != [row.confidence for row in before]
    plain, fitted = score(utterances, before, adapted).systems
    assert fitted.error_rate < plain.error_rate + 5


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"language": "english"}, "no language"),
        ({"adapt": "yes"}, "none, online, batch"),
        ({"beam": 0}, "from 1"),
    ],
)
def test_a_bad_option_is_named(stock, sample, option, message):
    with pytest.raises(AuricleError, match=message):
        stock.transcribe(sample / "dev.jsonl", **option)


def test_the_command_does_the_rest_when_a_file_is_bad(cli, sentences, wav, write, tmp_path):
    wav("in/good.wav", sentences[CALL_ME])
    write("in/bad.wav", b"not audio")
    rows = [
        {"id": "z", "audio": "good.wav", "visit": "2"},
        {"audio": "bad.wav"},
        {"id": "a", "audio": "good.wav"},
    ]
    command = [
        "transcribe",
        write("in/all.jsonl", rows),
        "--model",
        "openai/whisper-tiny",
        "--out",
        tmp_path / "out",
    ]
    result = cli(*command)
    assert (result.returncode, result.stdout) == (1, "")
    assert "all.jsonl:2" in result.stderr
    path = tmp_path / "out/transcripts.jsonl"
    first, second = map(json.loads, path.read_text("utf-8").splitlines())
    assert (first["id"], first["visit"], first["source"], second["id"]) == ("z", "2", "model", "a")
    np.testing.assert_array_equal(
        read_audio(path.parent / first["audio"]), read_audio(tmp_path / "in/good.wav")
    )
    assert [row.label for row in read_corpus(path)] == [None, None]


def test_the_command_prints_the_text(cli, sentences, wav):
    result = cli("transcribe", wav("a.wav", sentences[CALL_ME]), "--model", "openai/whisper-tiny")
    assert (result.returncode, spoken_form(result.stdout)) == (0, CALL_ME)
