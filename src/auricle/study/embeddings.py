"""Prompts from the current utterance's i-vector, x-vector or ECAPA-TDNN embedding."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from auricle.speakers.online import History, OnlineNetwork, Sound
from auricle.speakers.summary import SummaryDesign, SummaryNetwork
from auricle.speakers.voices import SIZE, VoiceNetwork, spoken_frames
from auricle.study.ecapa import EcapaTdnn
from auricle.study.ivector import IVectorExtractor
from auricle.study.plan import Embedding
from auricle.training.adapter import Adapter
from auricle.training.batches import Example
from auricle.training.voices import train_voices
from auricle.whisper.features import FRAMES_PER_SECOND
from auricle.whisper.model import Model
from auricle.whisper.network import Shape, Whisper

_EXTRACTORS = {"i-vector": IVectorExtractor, "x-vector": VoiceNetwork, "ecapa": EcapaTdnn}


class EmbeddingDesign(SummaryDesign):
    embedding: Embedding
    history: int = 0

    def build(self, shape: Shape, vectors: int) -> OnlineNetwork:
        return EmbeddingPrompts(self, shape, vectors)


class EmbeddingPrompts(SummaryNetwork):
    def __init__(self, design: EmbeddingDesign, shape: Shape, vectors: int) -> None:
        super().__init__(design, SIZE, shape, vectors)
        self.extractor: nn.Module = _EXTRACTORS[design.embedding]().requires_grad_(False)

    def listen(self, network: Whisper, features: Sequence[Tensor]) -> list[Sound]:
        extractor = self.extractor.cpu().eval()
        return [
            Sound(extractor(spoken_frames(f)[None])[0] * SIZE**0.5, len(f) / FRAMES_PER_SECOND)
            for f in features
        ]

    def speaker_vector(self, history: History) -> Tensor:
        return history.sounds[-1].vector


def with_embedding(
    model: Model, start: Adapter, embedding: Embedding, examples: Sequence[Example], steps: int
) -> Adapter:
    """With an extractor that is trained on these speakers, ready for online training."""
    adapter = start.with_online(model, EmbeddingDesign(embedding=embedding), seed=0)
    network = adapter.online_network(model).cpu()
    assert isinstance(network, EmbeddingPrompts)
    numbers = {name: n for n, name in enumerate(dict.fromkeys(each.speaker for each in examples))}
    utterances = [(numbers[each.speaker], spoken_frames(each.features())) for each in examples]
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        if isinstance(network.extractor, IVectorExtractor):
            network.extractor.fit([features for _, features in utterances])
        else:
            network.extractor.to(model.network.device).train().requires_grad_()
            train_voices(network.extractor, utterances, steps)
    assert adapter.online is not None
    return replace(adapter, online=replace(adapter.online, weights=network.cpu().state_dict()))
