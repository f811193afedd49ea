"""Training the online network: L = L_ASR + α L_Spk + β L_MSE."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.speakers.online import History
from auricle.training.adapter import Adapter
from auricle.training.augment import perturb_speed
from auricle.training.batches import Example, Row
from auricle.training.settings import OnlineTraining
from auricle.whisper.features import FULL_WINDOW
from auricle.whisper.model import Model

CLASSIFIER_WIDTH = 1000


class SpeakerClassifier(nn.Sequential):
    def __init__(self, width: int, speakers: int) -> None:
        layers: list[nn.Module] = []
        for inputs in (width, CLASSIFIER_WIDTH, CLASSIFIER_WIDTH):
            layers += [nn.Linear(inputs, CLASSIFIER_WIDTH), nn.Dropout(0.1), nn.ReLU()]
        super().__init__(*layers, nn.Linear(CLASSIFIER_WIDTH, speakers))


class OnlineLessons:
    """Gives each row its speaker's history, and the losses on the prompts that come of it."""

    def __init__(
        self, model: Model, start: Adapter, examples: Sequence[Example], settings: OnlineTraining
    ) -> None:
        """Each speaker's `examples` are in the order in which they were said."""
        assert start.online is not None
        assert start.prompts is not None
        self.model, self.settings = model, settings
        self.design, self.offline = start.online.design, start.prompts
        self.network = start.online_network(model).train()
        self.said: defaultdict[str, list[Example]] = defaultdict(list)
        self.places: dict[int, int] = {}
        for example in examples:
            if id(example) not in self.places:
                self.places[id(example)] = len(self.said[example.speaker])
                self.said[example.speaker].append(example)
        self.classes = {speaker: number for number, speaker in enumerate(self.said)}
        self.parameters = [each for each in self.network.parameters() if each.requires_grad]
        self.classifier = None
        if settings.speaker_weight:
            self.classifier = SpeakerClassifier(model.network.shape.width, len(self.classes))
            self.parameters += self.classifier.to(model.network.device).parameters()

    def listen(self, rows: Sequence[Row], random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The offset of each row's prompt, and the two further losses on them."""
        pasts = [self.past(row, random) for row in rows]
        # The past is perturbed as the row is, or it would be another voice's.
        features = [
            perturb_speed(heard, row.tempo, row.pitch)[:FULL_WINDOW]
            for row, past in zip(rows, pasts, strict=True)
            for heard in [*(example.features() for example in past), row.features()]
        ]
        with torch.no_grad():
            sounds = iter(self.network.listen(self.model.network, features))
        histories = []
        for past in pasts:
            history = History()
            for example in past:
                history = history.hearing(next(sounds), self.design.history)
                history = history.with_text(self._as_if_decoded(example.tokens, random))
            histories.append(history.hearing(next(sounds), self.design.history))
        offsets = self.network(self.model.network, histories)
        return offsets, self.extra_loss(rows, offsets)

    def past(self, row: Row, random: np.random.Generator) -> Sequence[Example]:
        first, count = row.examples[0], self.design.history
        if random.random() < self.settings.history_dropout:
            count = int(random.integers(count + 1))
        place = self.places[id(first)]
        earlier = self.said[first.speaker][max(place - count, 0) : place]
        return [each for each in earlier if all(each is not own for own in row.examples)]

    def _as_if_decoded(self, tokens: Sequence[int], random: np.random.Generator) -> list[int]:
        """In use, the history's text is the model's own, with its mistakes."""
        wrong = random.random(len(tokens)) < self.settings.text_corruption
        others = random.integers(self.model.vocabulary.end // 10, size=len(tokens))
        return [int(token) for token in np.where(wrong, others, np.array(tokens, dtype=int))]

    def extra_loss(self, rows: Sequence[Row], offsets: Tensor) -> Tensor:
        speakers = [row.examples[0].speaker for row in rows]
        offline = torch.stack([self.offline.offset(speaker) for speaker in speakers])
        offline = offline.to(offsets, non_blocking=True)
        loss = self.settings.prompt_weight * functional.mse_loss(offsets, offline)
        if self.classifier:
            classes = torch.tensor([self.classes[s] for s in speakers])
            classes = classes.to(offsets.device, non_blocking=True)
            guesses = self.classifier(offsets.mean(1))
            loss = loss + self.settings.speaker_weight * functional.cross_entropy(guesses, classes)
        return loss
