"""Batched beam search. With a beam of one it is greedy search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import torch
from torch import Tensor

from auricle.whisper.attention import Memory
from auricle.whisper.network import Whisper
from auricle.whisper.tokens import Vocabulary

CANDIDATES = 10
"""How many of the likeliest tokens each step keeps, for the beam and for confidence."""

RUNNER_UP_MARGIN = 4.0
"""Scores only fall, so a path that trails a finished one cannot win. Within this many nats it
is still followed, since the words that it would change are doubtful."""


@dataclass(frozen=True, slots=True)
class Step:
    token: int
    log_probability: float
    rivals: list[float]
    """The log probabilities of the step's likeliest tokens, best first."""


@dataclass(frozen=True, slots=True)
class Path:
    steps: tuple[Step, ...] = ()
    """Ends with the end-of-text token, unless the search gave up on it."""
    score: float = 0.0
    looped: bool = False

    def then(self, step: Step) -> "Path":
        return Path((*self.steps, step), self.score + step.log_probability)


def cut_loop(path: Path, seconds: float) -> Path | None:
    """If the path ends in more repetition than fits the speech, the path with the phrase said once.

    Repeating oneself is a clinical sign, so only what nobody could have said counts as a loop.
    """
    impossible = round(8 + 7 * seconds)
    if len(path.steps) < impossible:
        return None
    tokens = [step.token for step in path.steps]
    recent = tokens[-impossible:]
    for period in range(1, impossible // 2 + 1):
        if recent[period:] == recent[:-period]:
            return Path(path.steps[: len(tokens) - impossible + period], path.score, looped=True)
    return None


class _Beam:
    """One utterance's search."""

    def __init__(self, width: int, seconds: float, max_tokens: int, may_stop_short: bool) -> None:
        self.width, self.seconds, self.may_stop_short = width, seconds, may_stop_short
        # Chinese takes up to three tokens a character.
        self.max_tokens = min(max_tokens, round(16 + 24 * seconds))
        self.live = [Path()]
        self.finished: list[Path] = []
        self.loops: list[tuple[Step, ...]] = []
        self.floor = -math.inf

    def advance(self, tokens: list[list[int]], scores: list[list[float]], end: int) -> list[int]:
        """Extend the live paths by their candidates, and return each new path's parent."""
        ranked = sorted(
            (-path.score - scores[parent][rank], parent, rank)
            for parent, path in enumerate(self.live)
            for rank in range(self.width)
            # Every word costs, so an unlikely early end would often beat the whole of a long text.
            if rank == 0 or tokens[parent][rank] != end or self.may_stop_short
        )
        live, parents = [], []
        for cost, parent, rank in ranked[: self.width]:
            if -cost < self.floor:
                break
            step = Step(tokens[parent][rank], scores[parent][rank], scores[parent])
            path = self.live[parent].then(step)
            if step.token == end:
                self.finished.append(path)
                self.floor = max(self.floor, path.score - RUNNER_UP_MARGIN)
            elif cut := cut_loop(path, self.seconds):
                self.finished.append(cut)
                self.loops.append(path.steps[: (len(cut.steps) + len(path.steps)) // 2])
            elif len(path.steps) >= self.max_tokens:
                self.finished.append(replace(path, looped=True))
            else:
                live.append(path)
                parents.append(parent)
        self.live = live
        return parents

    def best_first(self) -> list[Path]:
        # A path that followed a loop half way, and then stopped, got out too late.
        paths = [
            path
            for path in self.finished
            if path.looped or all(path.steps[: len(loop)] != loop for loop in self.loops)
        ]
        return sorted(paths, key=lambda path: (path.looped, -path.score))


def candidates(network: Whisper, hidden: Tensor, bans: Tensor) -> tuple[Tensor, Tensor]:
    """The likeliest next tokens and their log probabilities, best first: [rows, CANDIDATES]."""
    logits = network.logits(hidden).add_(bans)
    top, tokens = logits.topk(CANDIDATES + 1)
    tokens, next_best = tokens[:, :-1], tokens[:, -1:]
    # The log-sum-exp of all the other tokens, by way of the fused kernel.
    others = top[:, -1:].float() - logits.scatter_(1, tokens, -torch.inf).log_softmax(1).gather(
        1, next_best
    )
    # In 16 bits, logits of this size are a tenth apart: too coarse to choose or to be confident by.
    exact = (network.embedding[tokens].float() * hidden.float()[:, None]).sum(2)
    exact, order = exact.sort(descending=True)
    return tokens.gather(1, order), torch.cat([exact, others], 1).log_softmax(1)[:, :-1]


def _bans(network: Whisper, vocabulary: Vocabulary, tokens: Sequence[int]) -> Tensor:
    """What to add to the logits so that neither these tokens nor the special ones are said."""
    bans = torch.zeros(len(network.embedding), dtype=network.embedding.dtype)
    bans[list(tokens)] = bans[vocabulary.end + 1 :] = -torch.inf
    return bans.to(network.device, non_blocking=True)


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

    def tensor(values: Sequence[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long).to(network.device, non_blocking=True)

    room = network.shape.max_tokens - prompts.shape[1]
    beams = batch = [_Beam(width, length, room, may_stop_short) for length in seconds]
    bans = _bans(network, vocabulary, vocabulary.never + vocabulary.never_first)
    later_bans = _bans(network, vocabulary, vocabulary.never)
    tokens, each = prompts, 1
    past: list[Memory] = []
    while True:
        decoded = network.decode(tokens, heard, past, prefix)
        # Every utterance has `each` rows. Those without a live path are filled, and ignored.
        live = [
            index * each + row for index, beam in enumerate(batch) for row in range(len(beam.live))
        ]
        choices, scores = (
            iter(part.tolist())
            for part in candidates(network, decoded.hidden[tensor(live), -1], bans)
        )
        bans = later_bans

        parents = []
        for beam in batch:
            count = len(beam.live)
            options = [*islice(choices, count)], [*islice(scores, count)]
            parents.append(beam.advance(*options, vocabulary.end))
        going = [index for index, beam in enumerate(batch) if beam.live]
        if not going:
            return [beam.best_first() for beam in beams]

        before, each = each, max(map(len, parents))
        rows, latest = [], []
        for index, (beam, own) in enumerate(zip(batch, parents, strict=True)):
            filler = [0] * (each - len(own))
            rows.append([index * before + parent for parent in own + filler])
            latest.append([path.steps[-1].token for path in beam.live] + filler)
        past = decoded.past
        # Copying the memory costs about a step, so wait until a third of the batch has ended.
        shrink = 3 * len(going) <= 2 * len(batch)
        if shrink:
            heard = [memory.select(tensor(going)) for memory in heard]
            batch = [batch[index] for index in going]
            rows, latest = ([lists[index] for index in going] for lists in (rows, latest))
        if shrink or width > 1:
            kept = tensor([row for own_rows in rows for row in own_rows])
            past = [memory.select(kept) for memory in past]
        tokens = tensor([token for own_tokens in latest for token in own_tokens])[:, None]
