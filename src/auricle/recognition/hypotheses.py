"""Decoding any number of utterances with an adapter."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor

from auricle.recognition.second_opinion import rerank
from auricle.training.adapter import Adapter
from auricle.whisper.batching import decoding_batches
from auricle.whisper.decoding import Hypothesis, decode, language_probabilities
from auricle.whisper.model import Model

DOUBTFUL = -0.7
"""A mean log probability."""
SURELY_ENGLISH = 0.8


def hypothesise(
    model: Model,
    adapter: Adapter,
    features: Sequence[Tensor],
    speakers: Sequence[str],
    languages: Sequence[str],
    beam: int,
    online: Sequence[Tensor] = (),
    second_opinion: float = 0,
) -> Iterator[tuple[int, Hypothesis]]:
    """Each utterance's index and hypothesis, in batches of like length and so out of order.

    `online` holds each utterance's own offset of its speaker's prompt. `second_opinion` is the
    stock model's weight in choosing among the beam's candidates.
    """
    model.network.use_lora(adapter.lora)
    prompts = adapter.prompts
    # The tokens that ask for a language differ in number, so a batch has one language.
    for language in dict.fromkeys(languages):
        own = [index for index, spoken in enumerate(languages) if spoken == language]
        for places in decoding_batches(model.network, [len(features[index]) for index in own]):
            batch = [own[place] for place in places]
            offsets = torch.stack([online[index] for index in batch]) if online else None
            conditioning = (
                prompts.condition([speakers[i] for i in batch], offsets) if prompts else None
            )
            heard = [features[index] for index in batch]
            judge = partial(rerank, model, heard, language, second_opinion)
            decoded = decode(
                model, heard, language, conditioning, beam, judge if second_opinion else None
            )
            found = dict(zip(batch, decoded, strict=True))
            if language == "yue" and (english := _english(model, features, found)):
                own_speech = [features[i] for i in english], [speakers[i] for i in english]
                theirs = [online[index] for index in english if online]
                again = hypothesise(
                    model, adapter, *own_speech, ["en"] * len(english), beam, theirs, second_opinion
                )
                found |= {english[place]: hypothesis for place, hypothesis in again}
            yield from found.items()


def _english(
    model: Model, features: Sequence[Tensor], found: Mapping[int, Hypothesis]
) -> list[int]:
    """Asked for Cantonese, Whisper meets a turn in English with silence or with its own context."""
    doubtful = [
        index
        for index, hypothesis in found.items()
        if hypothesis.looped
        or hypothesis.log_probabilities.mean() < DOUBTFUL
        or not any(map(str.isalnum, hypothesis.text))
    ]
    if not doubtful:
        return []
    chances = language_probabilities(model, [features[index] for index in doubtful])
    column = chances[:, list(model.vocabulary.languages).index("en")]
    return [
        index for index, chance in zip(doubtful, column, strict=True) if chance > SURELY_ENGLISH
    ]
