"""With the padding cache off, in float32, our network is transformers' Whisper."""

import json
from itertools import chain

import numpy as np
import pytest
import torch
from faster_whisper import WhisperModel
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import (
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    pipeline,
)

from auricle import AuricleError, Recogniser
from auricle.export.export import export_model
from auricle.store.run import Delivery, Record, write_record
from auricle.training.adapter import Adapter
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.decoding import decode
from auricle.whisper.features import FULL_WINDOW, log_mel, pad
from auricle.whisper.weights import their_lora

TINY = "openai/whisper-tiny"


def our_logits(model, features, tokens):
    network = model.network
    return network.logits(network.decode(tokens, network.encode(features)).hidden)


def their_logits(theirs, features, tokens):
    return theirs(
        input_features=pad(features, FULL_WINDOW)[:, :-1].mT, decoder_input_ids=tokens
    ).logits


@pytest.mark.parametrize("bands", [80, 128])
def test_features(sentences, bands):
    samples = sentences["please call me back"]
    expected = WhisperFeatureExtractor(bands)(samples, sampling_rate=16_000, return_tensors="pt")
    ours = log_mel(samples, bands)
    padded, expected = pad([ours], FULL_WINDOW)[0, :-1], expected.input_features[0].T
    torch.testing.assert_close(padded[: len(ours)], expected[: len(ours)], atol=1e-3, rtol=0)
    # Three frames straddle the end of the audio.
    torch.testing.assert_close(
        padded[len(ours) + 3 :], expected[len(ours) + 3 :], atol=1e-4, rtol=0
    )


def test_logits_and_greedy_tokens(load_tiny, features):
    model, theirs = (
        load_tiny(full_window=True),
        WhisperForConditionalGeneration.from_pretrained(TINY),
    )
    heard = list(features.values())[:4]
    hypotheses = decode(model, heard, "en")
    for utterance, hypothesis in zip(heard, hypotheses, strict=True):
        (expected,) = theirs.generate(
            pad([utterance], FULL_WINDOW)[:, :-1].mT, language="en", task="transcribe"
        )
        assert hypothesis.tokens[:-1].tolist() == [
            t for t in expected.tolist() if t < model.vocabulary.end
        ]
    tokens = torch.tensor([model.vocabulary.prompt("en") + hypotheses[0].tokens.tolist()])
    with torch.no_grad():
        expected = their_logits(theirs, heard[:1], tokens)
    torch.testing.assert_close(our_logits(model, heard[:1], tokens), expected, atol=2e-3, rtol=0)


def test_lora_and_its_gradients_match_peft(load_tiny, features):
    model = load_tiny(full_window=True)
    torch.manual_seed(0)
    weights = {
        name: 0.02 * torch.randn_like(w) for name, w in model.network.fresh_lora(8, 0).items()
    }
    ours = {name: w.requires_grad_() for name, w in model.network.set_lora(weights).items()}
    config = LoraConfig(
        r=8, lora_alpha=16, target_modules=["q_proj", "k_proj", "v_proj", "out_proj"]
    )
    theirs = get_peft_model(WhisperForConditionalGeneration.from_pretrained(TINY), config)

    twins = []
    for name, halves in their_lora(weights).items():
        for letter, weight in zip("AB", halves, strict=True):
            twin = theirs.get_parameter(f"base_model.model.{name}.lora_{letter}.default.weight")
            twin.data.copy_(weight)
            twins.append(twin)
    assert len(twins) == sum(p.requires_grad for p in theirs.parameters())

    text, utterance = next(iter(features.items()))
    tokens = torch.tensor([model.vocabulary.prompt("en") + model.vocabulary.encode(text)])
    results = our_logits(model, [utterance], tokens), their_logits(theirs, [utterance], tokens)
    torch.testing.assert_close(*results, atol=5e-3, rtol=0)
    for logits in results:
        torch.nn.functional.cross_entropy(logits[0, :-1], tokens[0, 1:]).backward()
    gradients = their_lora({name: ours[name].grad for name in weights}).values()
    for gradient, twin in zip(chain(*gradients), twins, strict=True):
        assert (gradient - twin.grad).norm() <= 0.01 * twin.grad.norm()


def small_checkpoint(folder, multilingual=True, **shape):
    """Random weights in the layout of a larger model's files."""
    torch.manual_seed(0)
    sizes = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "d_model": 32}
    sizes |= {"encoder_ffn_dim": 128, "decoder_ffn_dim": 128, "init_std": 0.2}
    theirs = WhisperForConditionalGeneration(WhisperConfig(**sizes | shape)).eval()
    theirs.save_pretrained(folder, max_shard_size="4MB")
    tiny = find_checkpoint(TINY)
    tokenizer = tiny.settings("tokenizer.json")
    if not multilingual:  # CTranslate2 knows a multilingual model by its empty token.
        tokenizer["model"]["vocab"]["unused"] = tokenizer["model"]["vocab"].pop("")
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    generation = tiny.settings("generation_config.json") if multilingual else {}
    (folder / "generation_config.json").write_text(json.dumps(generation))
    return theirs


other_shapes = pytest.mark.parametrize(
    "shape",
    [
        {"num_mel_bins": 128, "encoder_layers": 3, "decoder_layers": 1, "vocab_size": 51866},
        {"multilingual": False, "vocab_size": 51864, "encoder_layers": 2, "decoder_layers": 2},
    ],
    ids=["as turbo", "as .en"],
)


@other_shapes
def test_other_shapes_from_a_folder(load_tiny, sentences, wav, tmp_path, shape):
    theirs = small_checkpoint(tmp_path / "model", **shape)
    model = load_tiny(tmp_path / "model", full_window=True)
    heard = [log_mel(sentences["please call me back"], theirs.config.num_mel_bins)]
    tokens = torch.tensor([[*model.vocabulary.prompt("en"), 5, 6]])
    with torch.no_grad():
        expected = their_logits(theirs, heard, tokens)
    torch.testing.assert_close(our_logits(model, heard, tokens), expected, atol=1e-3, rtol=0)

    recogniser = Recogniser.load(tmp_path / "model")
    recording = wav("a.wav", sentences["please call me back"])
    assert all(row.words for row in recogniser.transcribe(recording, beam=1))
    if "multilingual" in shape:
        with pytest.raises(AuricleError, match="no language 'fr'"):
            recogniser.transcribe(recording, language="fr")


@other_shapes
@torch.no_grad()
def test_other_shapes_are_exported(load_tiny, sentences, tmp_path, shape):
    base, run = tmp_path / "clinic", tmp_path / "run"
    small_checkpoint(base, **shape)
    (base / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    model = load_tiny(base, full_window=True)
    lora = model.network.fresh_lora(2, 0, feed_forward=True)
    lora = {name: 0.1 * torch.randn_like(weight) for name, weight in lora.items()}
    Adapter(lora).save(run / "adapter")
    delivery = Delivery(
        base_model=str(base),
        revision=model.checkpoint.revision,
        language="en",
        adapter="adapter",
        estimator="",
        adaptation="none",
        beam=1,
        trained_speakers=[],
        request="",
        input_errors=[],
    )
    write_record(run, Record(delivery=delivery))
    merged, adapter, converted = (
        export_model(run, to=target, out=tmp_path / target).path
        for target in ("transformers", "peft", "ctranslate2")
    )
    for folder in (merged, adapter, converted):
        assert "license: cc-by-nc-4.0" in (folder / "README.md").read_text()
        assert not any(str(tmp_path).encode() in file.read_bytes() for file in folder.iterdir())

    samples = sentences["please call me back"]
    heard = [log_mel(samples, model.network.shape.bands)]
    model.network.set_lora(lora)
    tokens = torch.tensor([model.vocabulary.prompt("en")])
    expected = our_logits(model, heard, tokens)
    recognise = pipeline("automatic-speech-recognition", str(merged))
    stock = WhisperForConditionalGeneration.from_pretrained(base)
    for theirs in (recognise.model, PeftModel.from_pretrained(stock, adapter)):
        torch.testing.assert_close(their_logits(theirs, heard, tokens), expected, atol=5e-3, rtol=0)

    peer = WhisperModel(str(converted), compute_type="float32", cpu_threads=1)
    window = np.pad(samples, (0, 480_000 - len(samples)))  # It would pad the features with zeros.
    (segment,), _ = peer.transcribe(
        window, beam_size=1, temperature=0, without_timestamps=True, max_new_tokens=4
    )
    first = recognise.tokenizer.decode(expected[0, -1, : model.vocabulary.end].argmax())
    assert segment.text.startswith(first)
    assert recognise(samples, max_new_tokens=4)["text"].startswith(first)


def test_a_damaged_checkpoint_is_named(tmp_path):
    small_checkpoint(tmp_path, encoder_layers=1, decoder_layers=1)
    shard = min(tmp_path.glob("model-*.safetensors"))
    shard.write_bytes(shard.read_bytes()[:1000])
    with pytest.raises(AuricleError, match="damaged"):
        Recogniser.load(tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(AuricleError, match=r"no tokenizer\.json"):
        Recogniser.load(tmp_path)
