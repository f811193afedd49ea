"""The padding cache: Whisper's 30 s window at the cost of the speech alone.

The keys and values of padding hardly depend on the speech before it. So an utterance is encoded in
a window of its own length, and each attention over audio gets a few fixed entries for the rest.

An entry stands for a cluster of padding positions that one head's queries score alike. Its key and
value are their means, weighted by the attention that they draw. Its bias makes it draw as much
attention as those of its positions that lie past the utterance's window drew together.

Shapes: H heads, E width of a head, P positions of the full window, C entries, N queries.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from auricle.corpus.audio import read_audio
from auricle.whisper.attention import Memory
from auricle.whisper.features import (
    FRAMES_PER_POSITION,
    FRAMES_PER_SECOND,
    FULL_WINDOW,
    POSITIONS,
    level,
    log_mel,
)
from auricle.whisper.network import FullWindow, Whisper
from auricle.whisper.search import search
from auricle.whisper.tokens import Vocabulary

ENTRIES = 32
REAL_PADDING_FRAMES = 20
WINDOW_STEP_FRAMES = 20
_STEP = WINDOW_STEP_FRAMES // FRAMES_PER_POSITION


@dataclass(frozen=True)
class PaddingCache:
    keys: Tensor  # [layers, H, C, E]
    values: Tensor  # [layers, H, C, E]
    biases: Tensor  # [layers, window in steps, H, C]

    def window(self, frames: int) -> int:
        steps = -(-(frames + REAL_PADDING_FRAMES) // WINDOW_STEP_FRAMES)
        return min(FULL_WINDOW, steps * WINDOW_STEP_FRAMES)

    def complete(
        self, layer: int, keys: Tensor, values: Tensor, windows: Tensor, prefix: int
    ) -> Memory:
        batch, heads, length, _ = keys.shape
        filler = torch.arange(-prefix, length - prefix, device=keys.device) >= windows[:, None]
        own = keys.new_zeros(batch, heads, length).masked_fill_(filler[:, None], -torch.inf)
        return Memory(
            torch.cat([keys, self.keys[layer].expand(batch, -1, -1, -1)], dim=2),
            torch.cat([values, self.values[layer].expand(batch, -1, -1, -1)], dim=2),
            torch.cat([own, self.biases[layer, windows // _STEP]], dim=2)[:, :, None],
        )


@dataclass(frozen=True)
class _Watched(Memory):
    """A memory that keeps the queries put to it."""

    queries: list[Tensor] = field(default_factory=list)

    def attend(self, queries: Tensor) -> Tensor:
        self.queries.append(queries)
        return super().attend(queries)


class _Watcher(FullWindow):
    def __init__(self) -> None:
        self.memories: list[_Watched] = []

    def complete(
        self, layer: int, keys: Tensor, values: Tensor, windows: Tensor, prefix: int
    ) -> Memory:
        self.memories.append(_Watched(keys.contiguous(), values.contiguous()))
        return self.memories[-1]


@dataclass
class _Layer:
    """What one attention did over the calibration speech."""

    keys_and_values: Tensor | float = 0.0  # [2, H, P, E], summed where they were padding
    queries: list[Tensor] = field(default_factory=list)  # [H, N, E], scaled
    log_totals: list[Tensor] = field(default_factory=list)  # [H, N, 1], the softmax's divisors


def build_padding_cache(network: Whisper, vocabulary: Vocabulary) -> PaddingCache:
    """A function of the stock network alone, from speech that ships in the package."""
    paths = sorted(Path(__file__).with_name("calibration").glob("*.opus"))
    clips = [level(log_mel(read_audio(path), network.shape.bands)) for path in paths]
    clips[0] = clips[0][:60]  # so that the earliest positions are seen as padding too
    with torch.no_grad():
        entries = [_summarise(*layer) for layer in _observe(network, vocabulary, clips)]
    return PaddingCache(
        *(torch.stack(part).to(network.embedding) for part in zip(*entries, strict=True))
    )


def _observe(
    network: Whisper, vocabulary: Vocabulary, clips: Sequence[Tensor]
) -> list[tuple[Tensor, Tensor, Tensor]]:
    """Each attention's mean keys and values of padding, its queries, and their softmax divisors."""
    encoder_layers = network.shape.encoder_layers
    layers = [_Layer() for _ in range(encoder_layers + network.shape.decoder_layers)]
    prompt = torch.tensor([vocabulary.prompt("en")], device=network.device)
    counts = torch.zeros(POSITIONS, 1, device=network.device)
    for clip in clips:
        network.padding = watcher = _Watcher()
        heard = network.encode([clip])
        unwatched = [Memory(memory.keys, memory.values) for memory in heard]
        ((path, *_),) = search(
            network, vocabulary, unwatched, prompt, [len(clip) / FRAMES_PER_SECOND]
        )
        said = prompt.new_tensor([[step.token for step in path.steps[:-1]]])
        network.decode(torch.cat([prompt, said], dim=1), heard)
        window = (len(clip) + REAL_PADDING_FRAMES) // FRAMES_PER_POSITION
        # A small weight on speech, for the first positions, which are padding in no clip.
        is_padding = torch.ones_like(counts)
        is_padding[:window] = 1e-4
        counts += is_padding
        for index, (layer, memory) in enumerate(zip(layers, watcher.memories, strict=True)):
            pair = torch.cat([memory.keys, memory.values]).float()
            layer.keys_and_values = layer.keys_and_values + pair * is_padding
            queries = torch.cat(memory.queries, dim=2)[0].float() * pair.shape[3] ** -0.5
            layer.queries.append(
                queries[:, :window:3].clone() if index < encoder_layers else queries
            )
            layer.log_totals.append((layer.queries[-1] @ pair[0].mT).logsumexp(2, keepdim=True))
    network.padding = FullWindow()
    return [
        (
            layer.keys_and_values / counts,
            torch.cat(layer.queries, 1),
            torch.cat(layer.log_totals, 1),
        )
        for layer in layers
    ]


def _summarise(pairs: Tensor, queries: Tensor, log_totals: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One attention's entries: keys, values, and biases for each length of window."""

    def attention(keys: Tensor) -> Tensor:
        return (queries @ keys.mT - log_totals).clamp_(max=0).exp_() + 1e-12

    drawn = attention(pairs[0])  # [H, N, P]
    mass = drawn.mean(1)[:, None]  # [H, 1, P]
    # The first 3 s are inside most windows, so they have little say in the clusters.
    say = mass * torch.where(torch.arange(POSITIONS, device=mass.device) < 150, 0.05, 1.0)
    # Two keys are alike if the queries that look at padding give them like scores.
    interest = drawn[:, :, 200:].sum(2, keepdim=True)
    spread, axes = torch.linalg.eigh(
        (queries * interest / interest.sum(1, keepdim=True)).mT @ queries
    )
    members = _cluster(pairs[0] @ (axes * spread.clamp(min=0).sqrt()[:, None]), say)

    keys, values = functional.normalize(members * say, p=1, dim=2, eps=1e-30) @ pairs
    weights = members * mass / attention(keys).mean(1)[:, :, None]  # [H, C, P]
    past_window = functional.pad(weights, (0, 1)).flip(2).cumsum(2).flip(2)[:, :, ::_STEP]
    return keys, values, past_window.log().permute(2, 0, 1)


def _cluster(points: Tensor, weights: Tensor) -> Tensor:
    """Weighted k-means for each head, from runs of neighbours. Returns memberships, [H, C, P]."""
    runs = torch.arange(POSITIONS, device=points.device) * ENTRIES // POSITIONS
    members = functional.one_hot(runs, ENTRIES).T
    for _ in range(6):
        centres = functional.normalize(members * weights, p=1, dim=2, eps=1e-30) @ points
        members = functional.one_hot(torch.cdist(points, centres).argmin(2), ENTRIES).mT
    return members
