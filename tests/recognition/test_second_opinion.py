import pytest
import torch

from auricle.recognition.second_opinion import as_whisper_writes, rerank
from auricle.whisper.beams import Path, Step
from auricle.whisper.decoding import decode
from auricle.whisper.features import level, log_mel

SAID = "we painted the fence last spring"


def paths(model, scores):
    def steps(text):
        return [*model.vocabulary.encode(text), model.vocabulary.end]

    return [Path(tuple(Step(t, 0, []) for t in steps(text)), s) for text, s in scores.items()]


@pytest.fixture
def heard(sentences):
    return level(log_mel(sentences[SAID], 80))


def test_the_stock_model_overrules_a_learnt_mistake_but_never_a_disfluency(tiny, heard):
    lora = tiny.network.fresh_lora(4, 0)
    noise = torch.Generator().manual_seed(0)
    tiny.network.set_lora({n: torch.randn(w.shape, generator=noise) / 9 for n, w in lora.items()})
    before = decode(tiny, [heard], "en")[0].text
    mistaken = paths(tiny, {"we paint it the fans last spring": -1, SAID: -2})
    hesitant = paths(tiny, {"we we painted uh the f- fence last spring": -1, SAID: -1.1, "we": -3})
    alone = paths(tiny, {SAID: -1})
    ranked = rerank(tiny, [heard] * 3, "en", 0.3, [alone, mistaken, hesitant])
    assert [[path.steps for path in own] for own in ranked] == [
        [path.steps for path in own] for own in (alone, mistaken[::-1], hesitant)
    ]
    assert decode(tiny, [heard], "en")[0].text == before


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("uh i want i want the s- stool", "en", "I want the stool."),
        ("呃佢去飲茶", "yue", "佢去飲茶。"),
    ],
)
def test_it_is_shown_a_fluent_sentence(text, language, expected):
    assert as_whisper_writes(text, language) == expected
