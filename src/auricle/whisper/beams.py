"""Which paths a beam search follows. They are chosen on the device, and traced on the host.

Shapes: B utterances, W paths of each, C candidates, P periods of a loop.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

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

    def then(self, step: Step) -> Path:
        return Path((*self.steps, step), self.score + step.log_probability)


class Choices(NamedTuple):
    """What one step made of each path, [B, W]."""

    parents: Tensor
    tokens: Tensor
    log_probabilities: Tensor
    rivals: Tensor  # [B, W, C]
    is_kept: Tensor
    goes_on: Tensor
    period: Tensor
    """Of the loop that the path has run into, or 0."""


def impossible_repetition(seconds: float) -> int:
    """In tokens. Repeating oneself is a clinical sign, so only what nobody could say is a loop."""
    return round(8 + 7 * seconds)


class Beams(NamedTuple):
    scores: Tensor  # [B, W], and -inf where there is no path
    floor: Tensor  # [B, 1], the least score worth following
    room: Tensor  # [B, 1], for more tokens
    recent: Tensor  # [B, W, P], the last tokens, newest first
    echoes: Tensor  # [B, W, P], how many tokens running have been those of a period before
    most_echoes: Tensor  # [B, 1, P]

    @classmethod
    def start(cls, width: int, seconds: Sequence[float], room: int, device: torch.device) -> Self:
        scores = torch.full((len(seconds), width), -torch.inf)
        scores[:, 0] = 0
        impossible = torch.tensor([*map(impossible_repetition, seconds)])[:, None, None]
        periods = torch.arange(1, int(impossible.max()) // 2 + 1)
        echoes = torch.zeros(*scores.shape, len(periods), dtype=torch.long)
        parts = (
            scores,
            torch.full((len(seconds), 1), torch.finfo().min),
            # Chinese takes up to three tokens a character.
            torch.tensor([[min(room, round(16 + 24 * length))] for length in seconds]),
            echoes - 1,
            echoes,
            torch.where(2 * periods <= impossible, impossible - periods, room),
        )
        return cls(*(part.to(device) for part in parts))

    @property
    def is_live(self) -> Tensor:
        return self.scores > -torch.inf

    def select(self, utterances: Tensor) -> Beams:
        return Beams(*(part[utterances] for part in self))

    def advance(self, tokens: Tensor, chances: Tensor, end: int, may_stop_short: bool) -> Choices:
        """Extend the paths in place by the best of their candidates, [B, W, C], best first."""
        width = self.scores.shape[1]
        totals = self.scores[:, :, None] + chances[:, :, :width]
        if not may_stop_short:
            # Every word costs, so an unlikely early end would often beat the whole of a long text.
            totals[:, :, 1:].masked_fill_(tokens[:, :, 1:width] == end, -torch.inf)
        scores, places = totals.flatten(1).topk(width)
        parents, ranks = places // width, (places % width)[:, :, None]
        rivals = inherit(chances, parents)
        said = inherit(tokens, parents).gather(2, ranks)

        ends = said[:, :, 0] == end
        best_ended = scores.masked_fill(~ends, -torch.inf).amax(1, keepdim=True)
        self.floor.clamp_(min=best_ended - RUNNER_UP_MARGIN)
        is_kept = scores >= self.floor

        recent = inherit(self.recent, parents)
        self.echoes.copy_((inherit(self.echoes, parents) + 1) * (recent == said))
        self.recent.copy_(torch.cat([said, recent[:, :, :-1]], dim=2))
        loops, shortest = (self.echoes >= self.most_echoes).max(2)

        goes_on = is_kept & ~ends & ~loops & (self.room.sub_(1) > 0)
        self.scores.copy_(scores.masked_fill(~goes_on, -torch.inf))
        own = rivals.gather(2, ranks)[:, :, 0]
        return Choices(
            parents, said[:, :, 0], own, rivals, is_kept, goes_on, loops * (shortest + 1)
        )


def inherit(rows: Tensor, parents: Tensor) -> Tensor:
    """From a row for each path, [B, W, N], those of the new paths' parents."""
    return rows.gather(1, parents[:, :, None].expand_as(rows))


def trace(steps: Iterable[Sequence[Any]], seconds: float, end: int) -> list[Path]:
    """One utterance's finished paths, best first, from its part of each step's `Choices`."""
    live, finished, loops = {0: Path()}, [], []
    for choices in steps:
        before, live = live, {}
        for place, choice in enumerate(zip(*choices, strict=True)):
            parent, token, log_probability, rivals, is_kept, goes_on, period = choice
            if not is_kept:
                continue
            path = before[parent].then(Step(token, log_probability, rivals))
            if goes_on:
                live[place] = path
            elif period:
                once = len(path.steps) - impossible_repetition(seconds) + period
                finished.append(Path(path.steps[:once], path.score, looped=True))
                loops.append(path.steps[: (once + len(path.steps)) // 2])
            else:
                finished.append(replace(path, looped=token != end))
    # A path that followed a loop half way, and then stopped, got out too late.
    paths = [p for p in finished if p.looped or all(p.steps[: len(a)] != a for a in loops)]
    return sorted(paths, key=lambda path: (path.looped, -path.score))
