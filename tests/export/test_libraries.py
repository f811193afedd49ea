"""Each export is loaded by its own library, as its model card says, and transcribes."""

import re

import pytest
import torch
from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from peft import AutoPeftModel
from transformers import WhisperForConditionalGeneration, pipeline

import auricle
from auricle.corpus.audio import SAMPLE_RATE, read_audio
from auricle.export.export import export_model
from auricle.scoring.align import count_errors
from auricle.scoring.normalise import spoken_form
from auricle.training.adapter import Adapter
from auricle.whisper.features import FULL_WINDOW, pad
from auricle.whisper.tokens import WRITTEN_CANTONESE

TARGETS = ["transformers", "peft", "ctranslate2"]
TEXT = "she found her old school books in a box under the stairs"


def words(printed):
    """Without the segments' times."""
    return spoken_form(re.sub(r"\d+\.\d", "", printed), "en")


@pytest.fixture(scope="module")
def interview(sample):
    """The first 40 s of a new speaker, and the utterances in it."""
    rows = auricle.read_corpus(sample / "test.jsonl")
    rows = [row for row in rows if row.speaker == "s12" and row.end < 43]
    assert rows[-1].start > 30
    return read_audio(rows[0].audio)[: round((rows[-1].end + 0.1) * SAMPLE_RATE)], rows


@pytest.mark.parametrize("target", TARGETS)
def test_the_card_transcribes(exported, follow_card, sentences, wav, target):
    printed = follow_card(exported(target), wav("a.wav", sentences[TEXT]))
    assert words(printed) == TEXT


@pytest.mark.parametrize("target", ["transformers", "ctranslate2"])
def test_a_long_recording_is_transcribed_to_its_end(
    run, exported, follow_card, interview, wav, target
):
    samples, rows = interview
    printed = follow_card(exported(target), wav("a.wav", samples))
    ours = auricle.Recogniser.load(run).transcribe(rows, adapt="none")
    reference = " ".join(row.text for row in rows)
    expected, errors = (
        count_errors(reference, text, "en")
        for text in (" ".join(row.text for row in ours), words(printed))
    )
    assert errors.deletions <= expected.deletions + 3
    assert errors.rate <= expected.rate + 10  # of about 50 words


def test_faster_whisper_needs_no_options_and_gives_word_times(exported, sentences):
    model = WhisperModel(str(exported("ctranslate2")), compute_type="int8", cpu_threads=1)
    segments, found = model.transcribe(sentences[TEXT], word_timestamps=True)
    timed = [word for segment in segments for word in segment.words]
    assert found.all_language_probs == [("en", 1)]
    assert [words(word.word) for word in timed] == TEXT.split()
    assert timed[-1].start == pytest.approx(len(sentences[TEXT]) / SAMPLE_RATE, abs=1)


def test_faster_whisper_spends_its_beam_on_texts_and_not_on_times(exported, sentences):
    model = WhisperModel(str(exported("ctranslate2")), compute_type="int8", cpu_threads=1)
    heard = model.encode(pad_or_trim(model.feature_extractor(sentences[TEXT])))
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>"]
    [beam] = model.model.generate(heard, [prompt], beam_size=5, num_hypotheses=5)
    times = re.findall(r"<\|([\d.]+)\|>", "".join(map("".join, beam.sequences)))
    assert {float(time) % 1 for time in times} == {0}


def test_segments_have_times_in_transformers(exported, sentences):
    recognise = pipeline("automatic-speech-recognition", str(exported("transformers")))
    result = recognise(sentences[TEXT], return_timestamps=True, num_beams=1)
    assert words(result["text"]) == TEXT
    end = result["chunks"][-1]["timestamp"][1]
    assert end == pytest.approx(len(sentences[TEXT]) / SAMPLE_RATE, abs=1.5)


@pytest.mark.parametrize(
    ("target", "feed_forward_rank"), [("transformers", 4), ("peft", 4), ("peft", 0)]
)
@torch.no_grad()
def test_the_logits_are_ours(load_tiny, variant, features, tmp_path, target, feed_forward_rank):
    model = load_tiny(full_window=True)
    network = model.network
    lora = network.fresh_lora(feed_forward_rank, 0, True) if feed_forward_rank else {}
    torch.manual_seed(0)
    lora = {
        name: 0.03 * torch.randn_like(w) for name, w in (lora | network.fresh_lora(2, 0)).items()
    }
    out = export_model(variant(Adapter(lora)), to=target, out=tmp_path / "out").path
    load = AutoPeftModel if target == "peft" else WhisperForConditionalGeneration

    text, heard = next(iter(features.items()))
    tokens = torch.tensor([model.vocabulary.prompt("en") + model.vocabulary.encode(text)])
    network.set_lora(lora)
    ours = network.logits(network.decode(tokens, network.encode([heard])).hidden)
    padded = pad([heard], FULL_WINDOW)[:, :-1].mT
    theirs = load.from_pretrained(str(out))(input_features=padded, decoder_input_ids=tokens)
    torch.testing.assert_close(ours, theirs.logits, atol=5e-3, rtol=0)


def test_a_run_that_delivers_the_stock_model(
    variant, follow_card, sentences, wav, tmp_path, caplog
):
    result = export_model(variant(Adapter()), to="peft", out=tmp_path / "out")
    assert "delivers the stock model" in caplog.text
    assert "no change to its weights" in result.card.read_text()
    printed = follow_card(result.path, wav("a.wav", sentences["please call me back"]))
    assert printed.strip() == "Please call me back."


@pytest.mark.parametrize("target", ["transformers", "ctranslate2"])
def test_cantonese_is_asked_for_as_in_training(variant, follow_card, shared, tmp_path, target):
    result = export_model(variant(Adapter(), language="yue"), to=target, out=tmp_path / "out")
    assert any(WRITTEN_CANTONESE in thing for thing in result.left_behind)
    clips = auricle.read_corpus(shared / "speech" / "common-voice-zh-HK")
    clip = max(clips, key=lambda clip: sum(map(clip.text.count, "唔係佢嘅喺咗")))
    printed = follow_card(result.path, clip.audio)
    assert set(printed) & set("唔係佢嘅喺咗")
    assert WRITTEN_CANTONESE not in printed
