import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from auricle.whisper import search
from auricle.whisper.attention import Memory
from auricle.whisper.beams import Beams, trace
from auricle.whisper.decoding import decode
from auricle.whisper.timing import best_boundaries

END = 999


def saying(tokens, seconds):
    """The path of a search whose only candidates are these tokens, and then the end."""
    beams, steps = Beams.start(1, [seconds], 444, torch.device("cpu")), []
    for token in [*tokens, END]:
        if beams.is_live.any():
            choices = beams.advance(torch.tensor([[[token]]]), torch.zeros(1, 1, 1), END, False)
            steps.append([part[0].tolist() for part in choices])
    (path,) = trace(steps, seconds, END)
    return [step.token for step in path.steps], path.looped


def test_a_beam_finds_likelier_text_and_reports_its_true_probabilities(tiny, features):
    heard, network, vocabulary = list(features.values()), tiny.network, tiny.vocabulary
    greedy, wide = (decode(tiny, heard, "en", beam=beam) for beam in (1, 5))
    assert sum(h.log_probabilities.sum() for h in wide) > sum(
        h.log_probabilities.sum() for h in greedy
    )
    for utterance, hypothesis in zip(heard, wide, strict=True):
        assert decode(tiny, [utterance], "en", beam=5)[0].text == hypothesis.text
        tokens = torch.tensor([vocabulary.prompt("en") + hypothesis.tokens[:-1].tolist()])
        logits = network.logits(network.decode(tokens, network.encode([utterance])).hidden[0, 3:])
        logits[:, vocabulary.never] = logits[0, vocabulary.never_first] = -torch.inf
        expected = (
            logits[:, : vocabulary.end + 1].log_softmax(1).gather(1, hypothesis.tokens[:, None])
        )
        torch.testing.assert_close(hypothesis.log_probabilities, expected[:, 0], atol=2e-3, rtol=0)


def test_a_beam_does_not_save_cost_by_stopping_early(tiny, features):
    (hypothesis,) = decode(tiny, [torch.cat(list(features.values()))], "en", beam=5)
    assert hypothesis.log_probabilities[-1] == hypothesis.rivals[-1, 0]
    assert len(hypothesis.words) > 0.8 * len(" ".join(features).split())


@pytest.mark.parametrize("tokens", [[1, 1, 1, 2], [1] * 9, [1, 2, 3] * 4, list(range(60))])
def test_repetition_that_fits_the_speech_is_no_loop(tokens):
    assert saying(tokens, seconds=2) == ([*tokens, END], False)


def test_a_text_too_long_for_its_speech_is_given_up():
    assert saying(range(100), seconds=2) == ([*range(64)], True)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 9), st.integers(1, 7), st.floats(1, 20))
def test_a_loop_is_cut_to_one_saying(lead, period, seconds):
    start, phrase = list(range(100, 100 + lead)), list(range(period))
    assert saying(start + phrase * 200, seconds) == (start + phrase, True)


@pytest.mark.parametrize("beam", [1, 4])
def test_steps_taken_as_on_a_gpu_find_the_same(tiny, features, monkeypatch, beam):
    first, second, *rest = features.values()
    heard = [torch.cat([first, second]), *rest[:2]]
    expected = decode(tiny, heard, "en", beam=beam)
    assert len(expected[0].tokens) > search.ROOM_STEPS + 1
    monkeypatch.setattr(search, "has_graphs", lambda _: True)
    monkeypatch.setattr(search, "recorded", lambda step: step)
    for ours, theirs in zip(decode(tiny, heard, "en", beam=beam), expected, strict=True):
        assert ours.text == theirs.text
        torch.testing.assert_close(ours.rivals, theirs.rivals, atol=1e-3, rtol=0)
        torch.testing.assert_close(ours.dissent, theirs.dissent, atol=1e-3, rtol=0)


def test_a_step_on_a_gpu_reads_no_value_on_the_host(load_tiny, monkeypatch):
    """A tensor on the meta device has no values, so reading one raises an error."""
    model, steps = load_tiny(full_window=True), []
    network = model.network.to("meta")
    monkeypatch.setattr(search, "has_graphs", lambda _: True)
    monkeypatch.setattr(
        search, "_to_the_end", lambda batch, _: steps.append(batch.with_room(1).step()) or []
    )
    prompts = torch.tensor([model.vocabulary.prompt("en")] * 2, device="meta")
    heard = [Memory(*torch.empty(2, 2, 6, 50, 64, device="meta"))] * 4
    search.search(network, model.vocabulary, heard, prompts, [1, 2], width=5)
    assert [step.tokens.shape for step in steps] == [(2, 5)]


def test_loops_are_decoded_again(tiny, features, monkeypatch):
    """Without its padding, stock Whisper loops on most utterances."""
    monkeypatch.setattr(
        type(tiny.network.padding), "complete", lambda self, layer, k, v, *_: Memory(k, v)
    )
    hypotheses = [decode(tiny, [utterance], "en")[0] for utterance in features.values()]
    looped = [(text, h) for text, h in zip(features, hypotheses, strict=True) if h.looped]
    assert looped
    assert any(h.tokens[-1] == tiny.vocabulary.end for _, h in looped)
    assert all(len(h.words) <= 4 * len(text.split()) for text, h in looped)


@pytest.mark.parametrize("seed", range(20))
def test_boundaries_are_the_best_there_are(seed):
    random = np.random.default_rng(seed)
    tokens, positions = random.integers(1, 5), random.integers(1, 8)
    affinity = random.normal(size=(tokens, positions))

    def total(starts):
        return sum(
            affinity[i, a:b].sum()
            for i, (a, b) in enumerate(itertools.pairwise([*starts, positions]))
        )

    every = itertools.combinations_with_replacement(range(positions + 1), tokens - 1)
    assert total(best_boundaries(affinity)) == pytest.approx(
        max(total([0, *rest]) for rest in every)
    )
