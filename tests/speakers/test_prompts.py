import pytest
import torch

from auricle.speakers.layout import PromptLayout
from auricle.speakers.prompts import SpeakerPrompts
from auricle.whisper.decoding import decode
from auricle.whisper.network import ENCODED_AT_ONCE, Conditioning


def test_a_new_prompt_changes_next_to_nothing(tiny, features):
    heard, languages = list(features.values()), "en"
    prompts = SpeakerPrompts.neutral(tiny).including(["a"])
    plain = decode(tiny, heard, languages)
    prompted = decode(tiny, heard, languages, prompts.condition(["a", "unseen"] * 4))
    assert [h.text for h in prompted] == [h.text for h in plain]
    for one, other in zip(plain, prompted, strict=True):
        torch.testing.assert_close(one.log_probabilities, other.log_probabilities, atol=0.1, rtol=0)
        assert (one.start_frames - other.start_frames).abs().median() == 0


def test_deeper_layers_start_as_no_change_at_all(tiny, features):
    heard, shallow = list(features.values())[:2], SpeakerPrompts.neutral(tiny)
    plain, deep = (
        decode(tiny, heard, "en", prompts.condition([None] * 2))
        for prompts in (shallow, shallow.deepened(tiny))
    )
    assert all(
        a.log_probabilities.equal(b.log_probabilities) for a, b in zip(plain, deep, strict=True)
    )


def test_a_decoder_prompt_acts_as_the_previous_text_would(tiny, features):
    heard, word = list(features.values())[:3], tiny.vocabulary.encode("camel")[0]
    network, prompt = tiny.network, tiny.vocabulary.prompt("en", slots=1)
    prefix = network.embedding[word].expand(3, 1, -1)
    found = decode(tiny, heard, "en", Conditioning(prefix[:, :0], prefix), beam=3)
    for utterance, hypothesis in zip(heard, found, strict=True):
        tokens = torch.tensor([[prompt[0], word, *prompt[2:], *hypothesis.tokens[:-1]]])
        hidden = network.decode(tokens, network.encode([utterance])).hidden[0, len(prompt) - 1 :]
        torch.testing.assert_close(hidden, hypothesis.hidden.float(), atol=0.05, rtol=0.01)
        best = network.logits(hidden).log_softmax(1).gather(1, hypothesis.tokens[:, None])[:, 0]
        torch.testing.assert_close(best, hypothesis.log_probabilities, atol=0.2, rtol=0)


@pytest.mark.parametrize("full_window", [False, True])
def test_a_batch_that_is_encoded_in_parts_keeps_each_speakers_vectors(
    load_tiny, features, monkeypatch, full_window
):
    model, layout = load_tiny(full_window=full_window), PromptLayout(decoder=True, deep=True)
    heard = sorted(features.values(), key=len)[:: 4 if full_window else 2]  # The longest is last.
    neutral = layout.neutral(model)
    noise = torch.randn(len(heard), *neutral.shape, generator=torch.manual_seed(0))
    conditioning, found = layout.condition(neutral + 0.1 * noise), []
    for positions in (10_000, 300):
        monkeypatch.setitem(ENCODED_AT_ONCE, "cpu", positions * model.network.shape.width)
        found.append(decode(model, heard, "en", conditioning))
    for whole, parted in zip(*found, strict=True):
        torch.testing.assert_close(parted.rivals, whole.rivals, atol=1e-3, rtol=0)
        assert parted.start_frames.equal(whole.start_frames)
