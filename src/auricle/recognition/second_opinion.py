"""The stock model's say in choosing a pseudo-label among the beam's candidates.

A model that has learnt its own labels repeats their mistakes, and the stock model never saw them.
It dislikes fillers, fragments and repetitions, so it judges each candidate without those.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from auricle.corpus.transcripts.chinese import HAN
from auricle.scoring.disfluency import disfluencies, spoken_words
from auricle.scoring.normalise import spoken_form
from auricle.whisper.beams import Path
from auricle.whisper.model import Model

JUDGED = 5
"""Candidates for each utterance."""
LOGITS_AT_ONCE = 256


def rerank(
    model: Model, features: Sequence[Tensor], language: str, weight: float, found: list[list[Path]]
) -> list[list[Path]]:
    """Each utterance's paths, by a weighted mean of their own and the stock log probability."""
    vocabulary, texts = model.vocabulary, {}
    for row, paths in enumerate(found):
        said = [
            "".join(word.text for word in vocabulary.words([step.token for step in p.steps[:-1]]))
            for p in paths[:JUDGED]
            if not p.looped
        ]
        own = [as_whisper_writes(text, language) for text in said]
        if len(set(own)) > 1:
            texts[row] = own
    if not texts:
        return found

    ranked = list(found)
    opinions = _stock_scores(model, [features[row] for row in texts], language, [*texts.values()])
    for (row, own), scores in zip(texts.items(), opinions, strict=True):
        paths = [
            replace(path, score=(1 - weight) * path.score + weight * score)
            for path, score in zip(found[row][: len(own)], scores, strict=False)
        ]
        ranked[row] = sorted(paths, key=lambda path: -path.score)
    return ranked


def as_whisper_writes(text: str, language: str) -> str:
    """A fluent sentence, with its capital and its full stop."""
    words = spoken_words(spoken_form(text, language))
    found = disfluencies(words)
    first_sayings = [both[: len(both) // 2] for both in found["repetitions"]]
    left_out = {
        at for item in (*found["fillers"], *found["fragments"], *first_sayings) for at in item
    }
    fluent = spoken_form(" ".join(w for at, w in enumerate(words) if at not in left_out), language)
    if language == "en":
        fluent = re.sub(r"\bi\b", "I", fluent)
    return fluent[:1].upper() + fluent[1:] + ("。" if re.search(f"[{HAN}]", fluent) else ".")


def _stock_scores(
    model: Model, features: Sequence[Tensor], language: str, texts: Sequence[Sequence[str]]
) -> list[list[float]]:
    network, vocabulary = model.network, model.vocabulary
    prompt, width = vocabulary.prompt(language), max(map(len, texts))
    room = network.shape.max_tokens - len(prompt)
    sequences, counted = [], []
    for own in texts:
        for text in [*own, *[None] * (width - len(own))]:
            said = [] if text is None else [*vocabulary.encode(text)[:room], vocabulary.end]
            sequences.append(torch.tensor(prompt + said))
            counted.append(torch.arange(len(prompt) - 1 + len(said)) >= len(prompt) - 1)
    tokens, mask = (pad_sequence(part, batch_first=True) for part in (sequences, counted))
    with network.as_stock():
        hidden = network.decode(tokens[:, :-1].to(network.device), network.encode(features)).hidden
    parts = hidden[mask.to(network.device)], tokens[:, 1:][mask].to(network.device)
    losses = [
        functional.cross_entropy(network.logits(own).float(), targets, reduction="none")
        for own, targets in zip(*(torch.split(part, LOGITS_AT_ONCE) for part in parts), strict=True)
    ]
    totals = torch.zeros(mask.shape).masked_scatter_(mask, torch.cat(losses).cpu()).sum(1)
    return (-totals).view(len(texts), width).tolist()
