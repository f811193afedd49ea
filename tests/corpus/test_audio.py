import gc
import socket
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import av
import av.filter
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auricle import Utterance, check
from auricle.corpus import limits
from auricle.corpus.audio import SAMPLE_RATE, duration, read_audio, read_spans, stream_audio
from auricle.errors import AuricleError


def encode(path, samples, codec, rate, *, video=False):
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", 5, width=32, height=32) if video else None
        stream = container.add_stream(codec, rate, layout="mono")
        stream.cctx.bit_rate = 64_000
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
        if picture:
            container.mux([*picture.encode(av.VideoFrame(32, 32)), *picture.encode(None)])
    return path


def likeness(one, other):
    """The correlation at the best delay, since some codecs add one."""
    size = len(one) + len(other)
    product = np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj())
    return product.max() / np.linalg.norm(one) / np.linalg.norm(other)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s16le", 8_000),
        ("a.wav", "pcm_s16le", 44_100),
        ("a.wav", "pcm_s24le", 48_000),
        ("a.wav", "pcm_f32le", 16_000),
        ("a.wav", "pcm_u8", 22_050),
        ("a.flac", "flac", 44_100),
        ("a.mp3", "mp3", 44_100),
        ("a.m4a", "aac", 44_100),
        ("a.wma", "wmav2", 44_100),
        ("a.webm", "libopus", 48_000),
        ("video.mp4", "aac", 48_000),
    ],
)
def test_every_format_gives_the_same_speech(tmp_path, speech, name, codec, rate):
    path = encode(tmp_path / name, speech, codec, rate, video="video" in name)
    samples = read_audio(path)
    assert samples.dtype == np.float32
    assert likeness(samples, speech) > 0.93
    assert samples.std() == pytest.approx(speech.std(), rel=0.1)
    assert duration(path) == pytest.approx(len(speech) / SAMPLE_RATE, abs=0.15)


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (1, 0), (0, 1), (1, -1, 0, 1, 0, 0), [1] * 10])
def test_any_wiring_of_channels_gives_the_mono_speech(wav, speech, gains):
    samples = read_audio(wav("a.wav", np.outer(speech, gains)))
    np.testing.assert_allclose(samples, speech, atol=1e-3)


def test_speakers_on_a_channel_each_keep_their_levels(wav, speech):
    silence = np.zeros(12 * SAMPLE_RATE)
    left, right = np.r_[speech, silence], np.r_[silence, speech / 18]
    np.testing.assert_allclose(
        read_audio(wav("a.wav", np.c_[left, right])), left + right, atol=2e-3
    )


def test_resampling_loses_no_samples(wav):
    assert len(read_audio(wav("a.wav", seconds=11, rate=44_100))) == 11 * SAMPLE_RATE


def test_joined_recordings_may_change_their_rate(tmp_path, write, speech):
    parts = [encode(tmp_path / f"{rate}.mp3", speech, "mp3", rate) for rate in (44_100, 22_050)]
    joined = write("joined.mp3", b"".join(part.read_bytes() for part in parts))
    assert len(read_audio(joined)) == pytest.approx(2 * len(speech), rel=0.1)


def test_spans_are_exact_slices_of_the_whole(wav):
    path = wav("a.wav", seconds=25, rate=8_000)
    whole = read_audio(path)
    starts = st.integers(0, len(whole) - 1)

    @settings(max_examples=15, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.tuples(starts, st.integers(0, 15 * SAMPLE_RATE)), max_size=6).map(sorted))
    def check(spans):
        times = [(first / SAMPLE_RATE, (first + size) / SAMPLE_RATE) for first, size in spans]
        for (first, size), samples in zip(spans, read_spans(path, times), strict=True):
            np.testing.assert_array_equal(samples, whole[first : first + size])

    check()
    np.testing.assert_array_equal(read_audio(path, 24, None), whole[-SAMPLE_RATE:])
    np.testing.assert_array_equal(np.concatenate(list(stream_audio(path))), whole)


def test_a_late_span_does_not_hold_the_recording_in_memory(wav):
    path = wav("a.wav", seconds=300)
    tracemalloc.start()
    read_audio(path, 290, 291)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 60 * SAMPLE_RATE


def test_threads_read_the_same_samples(shared):
    clips = sorted((shared / "speech/common-voice-en/clips").iterdir())[:8]
    with ThreadPoolExecutor(4) as pool:
        for clip, samples in zip(clips, pool.map(read_audio, clips), strict=True):
            np.testing.assert_array_equal(samples, read_audio(clip))


def test_failures_name_the_file_and_the_cause(tmp_path, write, wav):
    not_numbers = np.full(100, np.nan, np.float32)
    causes = {
        tmp_path / "missing.wav": "no such file",
        tmp_path: "not a file",
        write("empty.wav", ""): "the file is empty",
        write("notes.wav", "not a recording"): "cannot be read as audio",
        wav("header.wav", seconds=0): "holds no sound",
        encode(tmp_path / "nan.wav", not_numbers, "pcm_f32le", 16_000): "not numbers",
    }
    for path, cause in causes.items():
        with pytest.raises(AuricleError, match=f"{path.name}: .*{cause}"):
            read_audio(path)
    with pytest.raises(AuricleError, match="past the end"):
        read_audio(wav("a.wav"), 2, 3)


def test_a_name_with_a_colon_is_a_file(tmp_path, wav, monkeypatch):
    wav("concat:10:30 100%d.wav")
    monkeypatch.chdir(tmp_path)
    assert duration("concat:10:30 100%d.wav") == 1


def test_tags_may_be_in_any_encoding(wav, write):
    content = wav("a.wav").read_bytes()
    tags = b"LIST\x14\0\0\0INFOINAM\x08\0\0\0" + "Ménière\0".encode("cp1252")
    size = (len(content) + len(tags) - 8).to_bytes(4, "little")
    tagged = write("b.wav", b"RIFF" + size + content[8:36] + tags + content[36:])
    assert np.array_equal(read_audio(tagged), read_audio(tagged.with_name("a.wav")))


def test_no_connection_is_opened(write):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        for path in (url, write("a.m3u8", playlist)):
            with pytest.raises(AuricleError):
                read_audio(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


ENCODINGS = {
    ".wav": ("pcm_s16le", 16_000),
    ".aiff": ("pcm_s16be", 16_000),
    ".flac": ("flac", 16_000),
    ".mp3": ("mp3", 22_050),
    ".m4a": ("aac", 16_000),
    ".aac": ("aac", 16_000),
    ".wma": ("wmav2", 22_050),
    ".webm": ("libopus", 16_000),
    ".opus": ("libopus", 16_000),
}


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """Eight seconds of noise in each encoding."""
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, 8 * SAMPLE_RATE).astype(np.float32)
    folder = tmp_path_factory.mktemp("intact")
    return {end: encode(folder / f"a{end}", noise, *how) for end, how in ENCODINGS.items()}


def with_hole(path):
    content = path.read_bytes()
    third, fifth = len(content) // 3, len(content) // 5
    return content[:third] + bytes(fifth) + content[third + fifth :]


def test_intact_recordings_are_not_called_damaged(intact, write, wav):
    piped = wav("piped.wav").read_bytes()
    piped = write("piped.wav", piped[:4] + b"\xff" * 4 + piped[8:40] + b"\xff" * 4 + piped[44:])
    for path in (*intact.values(), piped):
        assert check(path).problems == ()


@pytest.mark.parametrize("suffix", [".wav", ".aiff", ".flac", ".mp3", ".webm"])
def test_check_sees_that_a_recording_was_cut_off(intact, write, suffix):
    content = intact[suffix].read_bytes()
    cut = write(f"a{suffix}", content[: len(content) // 2])
    summary = check(Utterance("early", cut, 1, 2), Utterance("late", cut, 6, 7))
    assert [u.id for u in summary.usable] == ["early"]
    assert summary.lengths[cut] == pytest.approx(4, abs=0.6)
    assert any("cut off" in problem.message for problem in summary.problems)


@pytest.mark.parametrize("kept", [5, 26, 27, 28, 200, -1])
def test_ogg_is_seen_to_be_cut_off_anywhere_in_a_page(intact, write, kept):
    content = intact[".opus"].read_bytes()
    start = content.rindex(b"OggS", 0, content.rindex(b"OggS"))
    page = content[start : content.rindex(b"OggS")]
    cut = write("a.opus", content[:start] + page[:kept])
    (problem,) = check(cut).problems
    assert f"cut off after {len(read_audio(cut)) / SAMPLE_RATE:.1f} s" in problem.message


@pytest.mark.parametrize("size", [128, 100_000])
def test_a_tag_after_the_last_ogg_page_is_no_damage(intact, write, size):
    tagged = write("a.opus", intact[".opus"].read_bytes() + b"TAG".ljust(size))
    assert not any("cut off" in problem.message for problem in check(tagged).problems)


@pytest.mark.parametrize("suffix", [".flac", ".m4a", ".wma", ".webm", ".opus"])
def test_the_times_after_lost_sound_stay_right(intact, write, caplog, suffix):
    damaged = write(f"a{suffix}", with_hole(intact[suffix]))
    assert likeness(read_audio(damaged, 7, 7.5), read_audio(intact[suffix], 7, 7.5)) > 0.95
    assert "taken as silence" in caplog.text


def test_check_names_damage_whose_length_is_unknown(intact, write):
    (problem,) = check(write("a.mp3", with_hole(intact[".mp3"]))).problems
    assert "times after any damage are early" in problem.message


@pytest.mark.parametrize(
    ("at", "value", "cause"),
    [(20, 0x7777, "encoding is unknown"), (22, 0, "channels: 0"), (22, 65, "65"), (24, 1, "1 Hz")],
)
def test_check_refuses_a_header_that_cannot_be_decoded(wav, write, at, value, cause):
    content = wav("a.wav").read_bytes()
    summary = check(write("a.wav", content[:at] + value.to_bytes(2, "little") + content[at + 2 :]))
    assert not summary.usable
    assert cause in summary.problems[0].message


def test_the_limit_on_duration(intact, write, monkeypatch):
    content = intact[".flac"].read_bytes()

    def stating(seconds):
        return write("a.flac", content[:22] + (seconds * 16_000).to_bytes(4, "big") + content[26:])

    assert duration(stating(48 * 3600)) == 48 * 3600
    with pytest.raises(AuricleError, match="limit of 48 hours"):
        duration(stating(48 * 3600 + 1))
    monkeypatch.setattr(limits, "RECORDING_HOURS", 4 / 3600)
    with pytest.raises(AuricleError, match="over the limit"):
        read_audio(stating(1))


@pytest.mark.parametrize("end", [None, 1])
def test_reading_leaves_no_resampler_for_the_garbage_collector(wav, end):
    path = wav("a.wav", seconds=12, rate=8000)
    gc.collect()
    gc.disable()
    try:
        read_audio(path, 0, end)
        assert not [each for each in gc.get_objects() if type(each) is av.filter.Graph]
    finally:
        gc.enable()
