"""What an export is made from: a run's delivered model, and what is known about it."""

from dataclasses import dataclass
from pathlib import Path

import torch

from auricle.errors import AuricleError
from auricle.store.run import Delivery, is_run, read_delivery
from auricle.training.adapter import Adapter
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.model import Model, load_model
from auricle.whisper.tokens import WRITTEN_CANTONESE


@dataclass(frozen=True)
class Source:
    run: Path
    delivery: Delivery
    model: Model
    """The base model, without the adapter."""
    adapter: Adapter

    @classmethod
    def load(cls, run: Path) -> Source:
        if not is_run(run):
            raise AuricleError(f"{run} is not a run. Give the folder that `auricle adapt` wrote.")
        delivery = read_delivery(run)
        checkpoint = find_checkpoint(delivery.base_model, delivery.revision)
        model = load_model(checkpoint, torch.device("cpu"), torch.float32, full_window=True)
        return cls(run, delivery, model, Adapter.load(run / delivery.adapter))

    @property
    def hub_name(self) -> str | None:
        """Of the base model. A folder's path may name a clinic or a person, so it has none."""
        name = self.model.checkpoint.name
        return None if Path(name).is_absolute() else name

    @property
    def language(self) -> str | None:
        """The code that the model was asked for in training. English-only models take none."""
        vocabulary = self.model.vocabulary
        prompt = vocabulary.prompt(self.delivery.language)
        return next((code for code, token in vocabulary.languages.items() if token in prompt), None)

    @property
    def context(self) -> str | None:
        """The text that was put before each utterance in training."""
        return WRITTEN_CANTONESE if self.delivery.language == "yue" else None
