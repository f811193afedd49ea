"""How consistent an online system's view of a speaker is (the online paper's figure 4)."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from auricle.adaptation.item import Item
from auricle.speakers.online import History
from auricle.speakers.summary import SummaryNetwork
from auricle.study.new_speakers import by_speaker
from auricle.study.outcome import Voices
from auricle.training.adapter import Adapter
from auricle.whisper.decoding import Hypothesis
from auricle.whisper.model import Model

FEWEST_UTTERANCES = 4
MOST_UTTERANCES = 200
PERPLEXITY = 10


def map_voices(model: Model, adapter: Adapter, heard: Mapping[Item, Hypothesis]) -> Voices | None:
    """The map is of the two speakers with the most utterances. None if two have too few."""
    from sklearn.manifold import TSNE

    speakers = [own[:MOST_UTTERANCES] for own in by_speaker(list(heard))]
    speakers = sorted((own for own in speakers if len(own) >= FEWEST_UTTERANCES), key=len)
    if len(speakers) < 2:
        return None
    vectors = _representations(model, adapter, speakers, heard)
    pair = np.concatenate(vectors[-2:])
    if not (scale := pair.std(0).mean()):
        return None
    perplexity = min(PERPLEXITY, len(pair) // 3)
    points = TSNE(perplexity=perplexity, method="exact", random_state=0).fit_transform(pair / scale)
    # The scale of a t-SNE map means nothing, so determinants can be compared only once it is fixed.
    points = (points - points.mean(0)) / np.sqrt(points.var(0).mean())
    halves = np.split(points, [len(vectors[-2])])
    centred = np.concatenate([own - own.mean(0) for own in vectors])
    return Voices(
        points=[own.round(3).tolist() for own in halves],
        determinants=[float(np.linalg.det(np.cov(own.T))) for own in halves],
        within=float(centred.var(0).sum() / np.concatenate(vectors).var(0).sum()),
    )


@torch.no_grad()
def _representations(
    model: Model,
    adapter: Adapter,
    speakers: Sequence[Sequence[Item]],
    heard: Mapping[Item, Hypothesis],
) -> list[NDArray[np.float32]]:
    """Each speaker's [utterances, size]: the embeddings, or else the prompts."""
    assert adapter.online is not None
    network, found = adapter.online_network(model), []
    for own in speakers:
        sounds = network.listen(model.network, [item.piece.features() for item in own])
        past, histories = History(), []
        for item, sound in zip(own, sounds, strict=True):
            histories.append(past.hearing(sound, adapter.online.design.history))
            past = histories[-1].with_text(heard[item].tokens[:-1].tolist())
        if isinstance(network, SummaryNetwork):
            vectors = torch.stack([network.speaker_vector(history) for history in histories])
        else:
            vectors = network(model.network, histories).flatten(1)
        found.append(vectors.cpu().numpy())
    return found
