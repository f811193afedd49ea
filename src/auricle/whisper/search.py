"""Batched beam search. With a beam of one it is greedy search.

A step changes tensors of fixed shapes in place, and never waits for the host, so that a GPU can
replay it as one graph.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from auricle.whisper.attention import Memory
from auricle.whisper.beams import CANDIDATES, Beams, Choices, Path, inherit, trace
from auricle.whisper.graphs import has_graphs, recorded
from auricle.whisper.network import Past, Whisper
from auricle.whisper.tokens import Vocabulary

ROOM_STEPS = 16
"""The memory of what was said grows by this many steps at a time."""
GPU_STEPS_AT_ONCE = 8
"""Between two looks at which utterances have ended. A CPU looks after each step."""


def candidates(network: Whisper, hidden: Tensor, bans: Tensor) -> tuple[Tensor, Tensor]:
    """The likeliest next tokens and their log probabilities, best first: [rows, CANDIDATES]."""
    logits = network.rough_logits(hidden).add_(bans)
    top, tokens = logits.topk(CANDIDATES + 1)
    tokens, next_best = tokens[:, :-1], tokens[:, -1:]
    # The log-sum-exp of all the other tokens. scatter_ would copy 16-bit logits to float32.
    starts = torch.arange(0, logits.numel(), logits.shape[1], device=logits.device)
    logits.view(-1).index_fill_(0, (starts[:, None] + tokens).flatten(), -torch.inf)
    torch.log_softmax(logits, 1, out=logits)
    others = top[:, -1:].float() - logits.gather(1, next_best)
    # Rough logits are too coarse to choose or to be confident by.
    exact = (network.embedding[tokens].float() * hidden.float()[:, None]).sum(2)
    exact, order = exact.sort(descending=True)
    return tokens.gather(1, order), torch.cat([exact, others], 1).log_softmax(1)[:, :-1]


def _bans(network: Whisper, vocabulary: Vocabulary, tokens: Sequence[int]) -> Tensor:
    """What to add to the logits so that neither these tokens nor the special ones are said."""
    bans = torch.zeros(len(network.embedding), dtype=network.embedding.dtype)
    bans[list(tokens)] = bans[vocabulary.end + 1 :] = -torch.inf
    return bans.to(network.device, non_blocking=True)


@dataclass(frozen=True)
class _Batch:
    """The utterances that are being searched."""

    network: Whisper
    heard: Sequence[Memory]
    beams: Beams
    latest: Tensor  # [B, W], the tokens that the decoder is still to see
    past: Past
    bans: Tensor
    end: int
    may_stop_short: bool

    def step(self) -> Choices:
        past, width = self.past, self.latest.shape[1]
        past.bias.scatter_(2, past.slots[None, :, None].expand(len(self.latest), -1, 1), 0)
        hidden = self.network.decode(self.latest, self.heard, past).hidden
        rows = slice(None) if has_graphs(hidden.device) else self.beams.is_live
        options = [
            hidden.new_zeros(*hidden.shape[:2], CANDIDATES, dtype=dtype)
            for dtype in (torch.long, torch.float32)
        ]
        own = hidden[rows]
        found = candidates(self.network, own.flatten(0, -2), self.bans)
        for whole, part in zip(options, found, strict=True):
            whole[rows] = part.view(*own.shape[:-1], -1)
        choices = self.choose(*options)
        past.slots.add_(width)
        past.position.add_(1).clamp_(max=self.network.shape.max_tokens - 1)
        return choices

    def choose(self, tokens: Tensor, chances: Tensor) -> Choices:
        choices = self.beams.advance(tokens, chances, self.end, self.may_stop_short)
        self.latest.copy_(choices.tokens)
        self.past.bias.copy_(inherit(self.past.bias, choices.parents))
        return choices

    def select(self, utterances: Tensor) -> _Batch:
        said = [memory.select(utterances) for memory in self.past.said]
        return replace(
            self,
            heard=[memory.select(utterances) for memory in self.heard],
            beams=self.beams.select(utterances),
            latest=self.latest[utterances],
            past=replace(self.past, said=said, bias=self.past.bias[utterances]),
        )

    def with_room(self, steps: int) -> _Batch:
        slots = steps * self.latest.shape[1]
        said = [
            Memory(*(functional.pad(part, (0, 0, 0, slots)) for part in (each.keys, each.values)))
            for each in self.past.said
        ]
        bias = functional.pad(self.past.bias, (0, slots), value=-torch.inf)
        return replace(self, past=replace(self.past, said=said, bias=bias))


def search(
    network: Whisper,
    vocabulary: Vocabulary,
    heard: Sequence[Memory],
    prompts: Tensor,
    seconds: Sequence[float],
    width: int = 1,
    may_stop_short: bool = False,
    prefix: Tensor | None = None,
) -> list[list[Path]]:
    """The paths of each utterance, best first, given its [batch, length] prompt.

    A path ends only where that is its likeliest token, unless it `may_stop_short`.
    """
    (count, length), device = prompts.shape, network.device
    prompted = network.decode(prompts, heard, prefix=prefix)
    past = Past(
        prompted.said,
        prompted.hidden.new_zeros(count, width, length),
        torch.arange(length, length + width, device=device),
        torch.tensor([length], device=device),
    )
    batch = _Batch(
        network,
        heard,
        Beams.start(width, seconds, network.shape.max_tokens - length, device),
        prompts.new_zeros(count, width),
        past,
        _bans(network, vocabulary, vocabulary.never),
        vocabulary.end,
        may_stop_short,
    )
    bans = _bans(network, vocabulary, vocabulary.never + vocabulary.never_first)
    first = candidates(network, prompted.hidden[:, -1], bans)
    chosen = batch.choose(*(part[:, None].expand(-1, width, -1) for part in first))

    steps: list[list[Sequence[object]]] = [[] for _ in seconds]
    for owners, choices in _to_the_end(batch, chosen):
        for owner, *own in zip(owners, *(part.tolist() for part in choices), strict=True):
            steps[owner].append(own)
    return [trace(*each, vocabulary.end) for each in zip(steps, seconds, strict=True)]


def _to_the_end(batch: _Batch, first: Choices) -> Iterator[tuple[list[int], Choices]]:
    """Each step's choices, and the utterances that they are of."""
    owners, room = list(range(len(batch.latest))), 0
    yield owners, first
    is_gpu = has_graphs(batch.latest.device)
    at_once = GPU_STEPS_AT_ONCE if is_gpu else 1
    step: Callable[[], Choices]
    while len(going := batch.beams.is_live.any(1).nonzero()[:, 0]):
        before = batch
        # Copying the memory costs about a step, so wait until a third of the batch has ended.
        if 3 * len(going) <= 2 * len(owners):
            batch, owners = batch.select(going), [owners[index] for index in going.tolist()]
        if room < at_once:
            batch, room = batch.with_room(ROOM_STEPS), room + ROOM_STEPS
        if batch is not before:
            step = recorded(batch.step) if is_gpu else batch.step
        yield from [(owners, Choices(*map(Tensor.clone, step()))) for _ in range(at_once)]
        room -= at_once
