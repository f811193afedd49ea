"""The one training loop: for LoRA, for speakers' prompts, and for online networks.

Several processes each take some rows of every batch. All draw the whole batch's noise and add up
their gradients, so a step is the same whatever their number, but for rounding.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from auricle.cluster.lockstep import Lockstep
from auricle.cluster.team import together
from auricle.errors import AuricleError
from auricle.progress import task
from auricle.training.adapter import Adapter
from auricle.training.augment import draw_mask, perturb_speed, with_mask
from auricle.training.batches import Example, Row, plan
from auricle.training.collation import Batch, Size, collate, common_sizes, count_targets
from auricle.training.online import OnlineLessons
from auricle.training.optimiser import Optimiser
from auricle.training.replay import Replay
from auricle.training.settings import OnlineTraining, Training
from auricle.whisper.graphs import has_graphs
from auricle.whisper.model import Model
from auricle.whisper.network import Conditioning, Whisper, is_of_decoder
from auricle.whisper.tensors import load_tensors

CHECKPOINT_EVERY_SECONDS = 30
WARM_UP_SHARE = 0.1


def train(
    model: Model,
    start: Adapter,
    examples: Sequence[Example],
    settings: Training,
    seed: Sequence[int],
    checkpoint: Path | None = None,
    title: str = "Training",
) -> Adapter:
    """Go on from a copy of `start`. If that has prompts, this is speaker adaptive training.

    With `OnlineTraining`, the online network is trained in place of the speakers' own offsets.
    """
    batches = plan(examples, settings, seed)
    earlier = load_tensors(checkpoint) if checkpoint and checkpoint.exists() else ({}, 0)
    trained = together(
        partial(_train, model, start, examples, settings, seed, batches, earlier, checkpoint, title)
    )
    # No loss has seen the last step's weights, which decoding takes in half precision.
    prompts = (trained.prompts.base, trained.prompts.offsets) if trained.prompts else ()
    if not all(weight.half().isfinite().all() for weight in (*trained.lora.values(), *prompts)):
        raise _diverged(title)
    return trained


def _diverged(title: str) -> AuricleError:
    return AuricleError(f"{title} diverged. Try a recipe with a lower learning_rate.")


def _train(
    model: Model,
    start: Adapter,
    examples: Sequence[Example],
    settings: Training,
    seed: Sequence[int],
    batches: Sequence[Sequence[Row]],
    earlier: tuple[Mapping[str, Tensor], int],
    checkpoint: Path | None,
    title: str,
    team: Lockstep,
) -> Adapter:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed[0])
        learner = _Learner(model, start, examples, settings, team)
        optimiser = Optimiser(learner.groups)
        optimiser.restore(*earlier)

        def learn(batch: Batch | None, online: tuple[Tensor, Tensor] | None = None) -> Tensor:
            loss = learner.loss(batch, online)
            gradients = optimiser.gradients(loss)
            if team.size > 1:
                learner.add_up(loss.detach(), gradients, batches[optimiser.steps - 1])
            optimiser.descend(gradients)
            return loss.detach()

        device, sizes = model.network.device, [Size()] * len(batches)
        replay = None
        if has_graphs(device) and not learner.online and team.size == 1:
            replay, sizes = Replay(learn, device), common_sizes(model, batches, learner.slots)
        total, saved = torch.zeros((), device=device), time.monotonic()
        with task(title, len(batches) - optimiser.steps) as advance:
            for step in range(optimiser.steps, len(batches)):
                torch.manual_seed(seed[0] + step)  # for dropout, which a resumed run must repeat
                random = np.random.default_rng([*seed, step + 1])
                batch = learner.prepare(batches[step], sizes[step], random)
                optimiser.begin_step(_rate(step, len(batches)))
                # Every process runs this small network on all the rows, for the same dropout.
                online = learner.online.listen(batches[step], random) if learner.online else None
                total += replay(batch) if replay and batch else learn(batch, online)
                # Looking at the loss makes the host wait for the device, so it is done seldom.
                is_due = time.monotonic() - saved > CHECKPOINT_EVERY_SECONDS
                if (is_due or step + 1 == len(batches)) and team.leads and not total.isfinite():
                    raise _diverged(title)
                if is_due and team.leads:
                    saved = time.monotonic()
                    if checkpoint:
                        optimiser.save(checkpoint)
                advance(1)
    return learner.result()


class _Learner:
    """The weights that a spell of training changes, and their loss."""

    def __init__(
        self,
        model: Model,
        start: Adapter,
        examples: Sequence[Example],
        settings: Training,
        team: Lockstep,
    ) -> None:
        self.model, self.start, self.settings, self.team = model, start, settings, team
        self.share = slice(team.rank, None, team.size)
        self.lora = model.network.set_lora(start.lora)
        self.online = None
        shared = [weight for name, weight in self.lora.items() if not is_of_decoder(name)]
        decoder = [weight for name, weight in self.lora.items() if is_of_decoder(name)]
        own: list[Tensor] = []
        self.prompts = start.prompts
        if self.prompts:
            prompts = self.prompts.including(example.speaker for example in examples)
            base, table = (
                part.to(model.network.device, copy=True) for part in (prompts.base, prompts.offsets)
            )
            self.prompts = replace(prompts, base=base, offsets=table)
            shared.append(base)
            own = [table]
        if isinstance(settings, OnlineTraining):
            self.online = OnlineLessons(model, start, examples, settings)
            own = [*self.online.parameters]
        rate = settings.learning_rate
        self.groups = [
            (shared, rate),
            (decoder, rate * settings.decoder_share),
            (own, settings.offset_learning_rate),
        ]

    @cached_property
    def slots(self) -> int:
        """How many of the decoder's tokens a speaker's vectors stand in for."""
        prefix = self.start.prompts.condition([None]).decoder_prefix if self.start.prompts else None
        return 0 if prefix is None else prefix.shape[1]

    def prepare(self, rows: Sequence[Row], size: Size, random: np.random.Generator) -> Batch | None:
        """This process's share of the rows, if there are enough for it to have any."""
        model, settings, share = self.model, self.settings, self.share
        shares = settings.band_masking, settings.frame_masking
        masks = [draw_mask(row.frames, model.network.shape.bands, *shares, random) for row in rows]
        known = [random.random() >= settings.offset_dropout for _ in rows]
        if settings.token_masking:
            # Drawn at the longest, so that a batch's padding does not change what is masked.
            drawn = random.random((len(rows), model.network.shape.max_tokens))
        if not (own := rows[share]):
            return None

        features = [
            with_mask(perturb_speed(row.features(), row.tempo, row.pitch), mask)
            for row, mask in zip(own, masks[share], strict=True)
        ]
        numbers = self.prompts.rows if self.prompts else {}
        speakers = [
            numbers.get(row.examples[0].speaker) if is_known else None
            for row, is_known in zip(own, known[share], strict=True)
        ]
        targets = count_targets(model, rows)
        batch = collate(model, own, features, speakers, self.slots, size, targets)
        if settings.token_masking:
            first = len(model.vocabulary.prompt(rows[0].examples[0].language, self.slots))
            text = batch.tokens[:, first:]
            masked = torch.from_numpy(drawn[share, : text.shape[1]] < settings.token_masking)
            text[: len(own)].masked_fill_(masked, model.vocabulary.blank)
        return batch

    def loss(self, batch: Batch | None, online: tuple[Tensor, Tensor] | None) -> Tensor:
        """`online` holds all the rows' offsets from the online network, and their own loss."""
        network = self.model.network
        if batch is None:
            return torch.zeros((), device=network.device)
        batch = batch.to(network.device)
        if not self.prompts:
            return cross_entropy(network, batch, None)
        if online:
            offsets = online[0][self.share]
        else:
            offsets = self.prompts.offsets.index_select(0, batch.speakers)
        vectors = self.prompts.base + offsets * batch.known[:, None, None]
        loss = cross_entropy(network, batch, self.prompts.layout.condition(vectors))
        return loss + online[1] if online and self.team.leads else loss

    def add_up(self, loss: Tensor, gradients: Mapping[Tensor, Tensor], rows: Sequence[Row]) -> None:
        """Over the processes, in place. Of the speakers' table, only the step's speakers travel.

        Every process then steps the whole table, so Adam treats the absent as one process does.
        """
        parts = dict(gradients)
        heard: list[Tensor] = []
        if self.prompts and self.prompts.offsets in parts:
            table = parts.pop(self.prompts.offsets)
            numbers = {self.prompts.rows[row.examples[0].speaker] for row in rows}
            heard = [table[number] for number in sorted(numbers)]
        self.team.add_up([loss, *parts.values(), *heard])

    def result(self) -> Adapter:
        prompts, online = self.prompts, self.start.online
        if prompts:
            base, table = prompts.base.detach().cpu(), prompts.offsets.detach().cpu()
            prompts = replace(prompts, base=base, offsets=table)
        if self.online and online:
            online = replace(online, weights=self.online.network.cpu().state_dict())
        elif self.settings.learning_rate:
            online = None  # It was trained for the weights as they were.
        lora = {name: weight.detach().cpu() for name, weight in self.lora.items()}
        return Adapter(lora, prompts, online)


def _rate(step: int, steps: int) -> float:
    """The share of the peak learning rate: up in a line, then down in a line."""
    return min(
        (step + 1) / (WARM_UP_SHARE * steps + 1), (steps - step) / ((1 - WARM_UP_SHARE) * steps), 1
    )


def cross_entropy(network: Whisper, batch: Batch, conditioning: Conditioning | None) -> Tensor:
    heard = network.encode_stacked(batch.features, batch.windows, conditioning)
    prefix = conditioning.decoder_prefix if conditioning else None
    hidden = network.decode(batch.tokens, heard, prefix=prefix).hidden
    # The output layer is the largest, so it runs only where there is a target.
    logits = network.logits(hidden.flatten(0, 1).index_select(0, batch.places)).float()
    return functional.cross_entropy(logits, batch.targets, reduction="none") @ batch.weights
