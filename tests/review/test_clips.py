import io
import wave
from contextlib import closing
from unittest.mock import patch

import numpy as np
import pytest

from auricle import AuricleError
from auricle.corpus.audio import read_audio, stream_audio
from auricle.reviewing import clips


def samples_of(content):
    with wave.open(io.BytesIO(content)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(float)


def test_clips_are_exact_and_cost_one_pass_in_any_order(sample, monkeypatch):
    passes, audio = [], sample / "s01.opus"
    monkeypatch.setattr(clips, "stream_audio", lambda *a: passes.append(a) or stream_audio(*a))
    spans = [(61.5, 63.25), (0.5, 2.0), (38.0, 42.5), (9.0, 11.0)]
    with closing(clips.Clips()) as player:
        for span in spans:
            heard, said = samples_of(player.wav(audio, None, span, spans)), read_audio(audio, *span)
            assert np.corrcoef(heard, said)[0, 1] > 0.9999
    assert len(passes) == 1


def test_a_channel_is_heard_alone_and_a_quiet_one_is_made_louder(wav):
    sound = np.random.default_rng(0).uniform(-1, 1, (16_000, 2)) * [0.8, 0.05]
    with closing(clips.Clips()) as player:
        heard = samples_of(player.wav(wav("two.wav", sound), 1, (0, 1), [(0, 1)]))
    assert np.corrcoef(heard, sound[:, 1])[0, 1] > 0.999
    assert heard.max() > 25_000


def test_what_cannot_be_played_is_named(write, sample):
    with closing(clips.Clips()) as player:
        for audio in (write("broken.wav", b"RIFF"), sample / "s01.opus"):
            with pytest.raises(AuricleError, match=audio.name):
                player.wav(audio, None, (900, 901), [(900, 901)])


def test_a_full_disk_is_named_and_the_clip_plays_once_there_is_room(sample):
    asked = sample / "s01.opus", None, (40, 41), [(40, 41)]
    with closing(clips.Clips()) as player:
        full = OSError(28, "No space left on device")
        with (
            patch.object(player._spool, "flush", side_effect=full),
            pytest.raises(AuricleError, match="No space left"),
        ):
            player.wav(*asked)
        assert len(samples_of(player.wav(*asked))) == 16_000
