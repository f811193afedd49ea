"""With the padding cache off, in float32, our network is transformers' Whisper."""

import json
import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

from auricle import AuricleError, Recogniser
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.decoding import decode
from auricle.whisper.features import FULL_WINDOW, log_mel, pad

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

    pairs = []
    for name, weight in ours.items():
        side, layer, projection, half = name.split(".")
        attention, parts = projection.split("_")
        for index, part in enumerate(["out"] if parts == "out" else parts):
            twin = theirs.get_parameter(
                f"base_model.model.model.{side}.layers.{layer}."
                f"{'self' if attention == 'self' else 'encoder'}_attn.{part}_proj."
                f"lora_{'A' if half == 'down' else 'B'}.default.weight"
            )
            twin.data.copy_(weight[index])
            pairs.append((weight, index, twin))
    assert len(pairs) == sum(p.requires_grad for p in theirs.parameters())

    text, utterance = next(iter(features.items()))
    tokens = torch.tensor([model.vocabulary.prompt("en") + model.vocabulary.encode(text)])
    results = our_logits(model, [utterance], tokens), their_logits(theirs, [utterance], tokens)
    torch.testing.assert_close(*results, atol=5e-3, rtol=0)
    for logits in results:
        torch.nn.functional.cross_entropy(logits[0, :-1], tokens[0, 1:]).backward()
    for weight, index, twin in pairs:
        assert (weight.grad[index] - twin.grad).norm() <= 0.01 * twin.grad.norm()


def small_checkpoint(folder, multilingual=True, **shape):
    """Random weights in the layout of a larger model's files."""
    torch.manual_seed(0)
    sizes = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "d_model": 32}
    sizes |= {"encoder_ffn_dim": 128, "decoder_ffn_dim": 128, "init_std": 0.2}
    theirs = WhisperForConditionalGeneration(WhisperConfig(**sizes | shape)).eval()
    theirs.save_pretrained(folder, max_shard_size="4MB")
    tiny = find_checkpoint(TINY)
    shutil.copy(tiny.folder / "tokenizer.json", folder)
    generation = tiny.settings("generation_config.json") if multilingual else {}
    (folder / "generation_config.json").write_text(json.dumps(generation))
    return theirs


@pytest.mark.parametrize(
    "shape",
    [
        {"num_mel_bins": 128, "encoder_layers": 3, "decoder_layers": 1, "vocab_size": 51866},
        {"multilingual": False, "vocab_size": 51864, "encoder_layers": 2, "decoder_layers": 2},
    ],
    ids=["as turbo", "as .en"],
)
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


def test_a_damaged_checkpoint_is_named(tmp_path):
    small_checkpoint(tmp_path, encoder_layers=1, decoder_layers=1)
    shard = min(tmp_path.glob("model-*.safetensors"))
    shard.write_bytes(shard.read_bytes()[:1000])
    with pytest.raises(AuricleError, match="damaged"):
        Recogniser.load(tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(AuricleError, match=r"no tokenizer\.json"):
        Recogniser.load(tmp_path)
