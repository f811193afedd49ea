import numpy as np
import pytest
import torch

from auricle import read_corpus
from auricle.recognition.batch_adaptation import adapt_to_speakers
from auricle.recognition.clips import read_clips
from auricle.recognition.online import OnlineDecoder
from auricle.study.embeddings import with_embedding
from auricle.study.residual_adapter import ResidualAdapterLayout
from auricle.training.adapter import Adapter
from auricle.training.batches import Example, Row
from auricle.training.collation import collate
from auricle.training.loop import cross_entropy, train
from auricle.training.settings import Fitting, OnlineTraining


@pytest.fixture
def examples(shared, tiny):
    """Ten utterances from each of six speakers."""
    rows = read_corpus(shared / "speech/speechocean762/dev")
    rows = [row for first in range(0, 480, 80) for row in rows[first : first + 10]]
    encode = tiny.vocabulary.encode
    return [
        Example(c.features.float, len(c.features), row.speaker, "en", encode(row.text.lower()))
        for c, row in zip(read_clips(rows, 80), rows, strict=True)
    ]


@pytest.mark.parametrize("embedding", ["i-vector", "x-vector", "ecapa"])
def test_an_embedding_learns_the_speakers_and_gives_prompts(tiny, examples, embedding, tmp_path):
    taught, new = examples[::2], examples[1::2]
    start = with_embedding(tiny, Adapter(), embedding, taught, steps=40)
    train(tiny, start, taught[::3], OnlineTraining(), [0]).save(tmp_path / "a")
    adapter = Adapter.load(tmp_path / "a")
    extractor = [name for name in start.online.weights if name.startswith("extractor")]
    assert all(adapter.online.weights[name].equal(start.online.weights[name]) for name in extractor)

    decoder = OnlineDecoder(tiny, adapter)
    sounds = decoder.network.listen(tiny.network, [each.features() for each in new])
    vectors = torch.stack([sound.vector for sound in sounds])
    nearest = (vectors @ vectors.T).fill_diagonal_(-1e9).argmax(1)
    assert (
        np.mean([new[n].speaker == each.speaker for n, each in zip(nearest, new, strict=True)])
        > 0.5
    )
    ((_, hypothesis),) = decoder.decode([new[0].features()], ["a"], ["en"], 1)
    assert hypothesis.words


def test_a_residual_adapter_starts_as_no_change_and_fits_its_speaker_alone(tiny, examples):
    own = examples[:4]
    batch = collate(tiny, [Row([each], 1, 1) for each in own], [each.features() for each in own])

    def loss(adapter, speaker):
        return cross_entropy(tiny.network, batch, adapter.prompts.condition([speaker] * 4)).item()

    start = Adapter().with_prompts(tiny, ResidualAdapterLayout(layer=2))
    plain = cross_entropy(tiny.network, batch, None).item()
    fitted = adapt_to_speakers(tiny, start, own, Fitting(epochs=6))
    assert loss(start, None) == loss(fitted, "someone else") == plain
    assert loss(fitted, own[0].speaker) < 0.9 * plain
