from dataclasses import astuple

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from auricle.recognition.hypotheses import hypothesise
from auricle.speakers.prompts import SpeakerPrompts
from auricle.training import loop
from auricle.training.adapter import Adapter
from auricle.training.augment import perturb_speed
from auricle.training.batches import Example, Row, plan
from auricle.training.collation import collate, common_sizes
from auricle.training.loop import cross_entropy, train
from auricle.training.settings import Fitting, Training
from auricle.whisper.features import FULL_WINDOW, log_mel
from auricle.whisper.padding_cache import PaddingCache


@pytest.fixture
def examples(tiny, features):
    return [
        Example(heard.clone, len(heard), "ab"[index % 2], "en", tiny.vocabulary.encode(text))
        for index, (text, heard) in enumerate(features.items())
    ]


@pytest.fixture
def fresh(tiny):
    return Adapter(tiny.network.fresh_lora(8, 0), SpeakerPrompts.neutral(tiny))


def loss(model, adapter, examples):
    model.network.set_lora(adapter.lora)
    conditioning = adapter.prompts.condition([example.speaker for example in examples])
    rows, heard = [Row([example], 1, 1) for example in examples], [e.features() for e in examples]
    return cross_entropy(model.network, collate(model, rows, heard), conditioning).item()


def test_training_learns_and_leaves_its_start_alone(tiny, fresh, examples, tmp_path):
    before = loss(tiny, fresh, examples)
    train(tiny, fresh, examples, Training(epochs=4, batch_seconds=8), [0]).save(tmp_path / "a")
    assert loss(tiny, Adapter.load(tmp_path / "a"), examples) < before / 3
    assert loss(tiny, fresh, examples) == before


def test_padding_a_batch_to_a_common_size_changes_no_loss(tiny, examples):
    batches = plan(examples, Training(epochs=6, batch_seconds=8, joining=0.3), [0])
    sizes = common_sizes(tiny, batches, slots=0)
    assert len(set(sizes)) < len(batches) / 3
    shapes = set()
    for rows, size in zip(batches, sizes, strict=True):
        heard = [perturb_speed(row.features(), row.tempo, row.pitch) for row in rows]
        tight, padded = collate(tiny, rows, heard), collate(tiny, rows, heard, size=size)
        shapes.add(tuple(part.shape for part in padded))
        losses = [cross_entropy(tiny.network, batch, None).item() for batch in (tight, padded)]
        assert losses[1] == pytest.approx(losses[0], abs=1e-3)
    assert len(shapes) == len(set(sizes))


def test_bfloat16_learns_and_hears_what_float32_does(tiny, load_tiny, fresh, examples):
    """A processor without it emulates it, so the network is given little to do."""
    short, half = sorted(examples, key=lambda each: each.frames)[:2], load_tiny()
    half.network.bfloat16().padding = PaddingCache(
        *map(torch.Tensor.bfloat16, astuple(tiny.network.padding))
    )
    ours, expected = (train(model, fresh, short, Training(epochs=2), [0]) for model in (half, tiny))
    assert loss(tiny, ours, short) == pytest.approx(loss(tiny, expected, short), rel=0.05)
    assert loss(tiny, ours, short) < 0.9 * loss(tiny, fresh, short)
    speech = [short[0].features()], ["a"], ["en"], 2
    ((_, heard),), ((_, right),) = (hypothesise(model, ours, *speech) for model in (half, tiny))
    assert heard.text == right.text


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("training", [Training, Fitting])
def test_a_gpu_learns_what_the_cpu_does(tiny, load_tiny, fresh, examples, training):
    settings, gpu = training(epochs=4, batch_seconds=8), load_tiny(device="cuda")
    ours, expected = (train(model, fresh, examples, settings, [0]) for model in (gpu, tiny))
    assert loss(tiny, ours, examples) == pytest.approx(loss(tiny, expected, examples), rel=0.02)
    offsets = [each.prompts.offsets.flatten() for each in (ours, expected)]
    assert torch.cosine_similarity(*offsets, dim=0) > 0.98


def test_a_decoder_share_of_zero_trains_only_what_acts_on_speech(tiny, fresh, examples):
    lora = train(tiny, fresh, examples, Training(decoder_share=0, token_masking=0.5), [0]).lora
    moved = {
        " ".join(name.split(".")[::2]) for name in lora if not lora[name].equal(fresh.lora[name])
    }
    assert moved == {"encoder self_qkv", "encoder self_out", "decoder cross_kv"}


def test_masking_hides_only_text_and_changes_no_target(tiny, fresh, examples, monkeypatch):
    batches = []

    def watch(network, batch, conditioning):
        batches.append(batch)
        return cross_entropy(network, batch, conditioning)

    monkeypatch.setattr(loop, "cross_entropy", watch)
    for share in (0, 0.5):
        train(tiny, fresh, examples, Training(batch_seconds=99, token_masking=share), [0])
    plain, masked = batches
    changed = plain.tokens != masked.tokens
    assert plain.targets.equal(masked.targets)
    assert not changed[:, :4].any()
    assert 0.35 < changed[:, 4:].float().mean() < 0.65
    assert masked.tokens[changed].unique().tolist() == [tiny.vocabulary.blank]


def test_fitting_prompts_moves_only_the_speakers_who_are_heard(tiny, fresh, examples):
    start = Adapter(fresh.lora, fresh.prompts.including(["absent"]))
    fitted = train(tiny, start, examples, Fitting(epochs=3, jitter=0), [0])
    assert all(torch.equal(fitted.lora[name], weight) for name, weight in start.lora.items())
    assert torch.equal(fitted.prompts.base, start.prompts.base)
    assert [bool(offset.any()) for offset in fitted.prompts.offsets] == [False, True, True]
    assert loss(tiny, fitted, examples) < loss(tiny, start, examples)


def test_interrupted_training_ends_with_the_same_weights(
    tiny, fresh, examples, tmp_path, monkeypatch
):
    training, checkpoint = Training(batch_seconds=7), tmp_path / "checkpoint"
    unbroken = train(tiny, fresh, examples, training, [0])
    calls = []

    def interrupt_the_third(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return cross_entropy(*arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_SECONDS", 0)
    monkeypatch.setattr(loop, "cross_entropy", interrupt_the_third)
    with pytest.raises(KeyboardInterrupt):
        train(tiny, fresh, examples, training, [0], checkpoint)
    resumed = train(tiny, fresh, examples, training, [0], checkpoint)
    assert len(calls) == len(plan(examples, training, [0])) + 1
    assert all(torch.equal(resumed.lora[name], weight) for name, weight in unbroken.lora.items())
    assert torch.equal(resumed.prompts.offsets, unbroken.prompts.offsets)


@pytest.mark.parametrize("speed", [0.9, 1.1])
def test_speed_perturbation_is_close_to_playing_the_audio_faster(sentences, speed):
    samples = sentences["the bus was late again this morning"]
    count = round(len(samples) / speed)
    played = log_mel(np.fft.irfft(np.fft.rfft(samples), count).astype(np.float32), 80)

    def distance(warp):
        ours = perturb_speed(log_mel(samples, 80), speed, warp)
        frames = min(len(ours), len(played))
        return (ours[:frames, :75] - played[:frames, :75]).abs().mean()

    assert distance(speed) < 0.06
    assert distance(speed) < 0.7 * distance(1)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.tuples(st.integers(1, FULL_WINDOW), st.sampled_from("abc")), min_size=1),
    st.floats(0, 1),
)
def test_an_epoch_has_each_example_once_in_rows_that_fit(shapes, joining):
    examples = [Example(None, frames, name, "en", [i]) for i, (frames, name) in enumerate(shapes)]
    rows = [row for batch in plan(examples, Training(joining=joining), [0]) for row in batch]
    assert sorted(e.tokens[0] for row in rows for e in row.examples) == list(range(len(examples)))
    assert all(row.frames <= FULL_WINDOW for row in rows)
    assert all(len({example.speaker for example in row.examples}) == 1 for row in rows)


def test_training_between_two_decodings_leaves_no_trace_in_the_second(tiny, fresh, examples):
    def heard():
        speech = [examples[0].features()], ["new"], ["en"]
        ((_, hypothesis),) = hypothesise(tiny, fresh, *speech, beam=1)
        return hypothesis.log_probabilities.tolist()

    before = heard()
    train(tiny, fresh, examples[:2], Training(learning_rate=0.01), [0])
    assert heard() == before
