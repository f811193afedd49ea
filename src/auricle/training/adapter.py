"""All that training adds to a stock model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor

from auricle.speakers import qformer, summary  # noqa: F401 (a stored adapter may name them)
from auricle.speakers.layout import Layout, PromptLayout
from auricle.speakers.online import Design, OnlineNetwork
from auricle.speakers.prompts import SpeakerPrompts
from auricle.whisper.model import Model
from auricle.whisper.tensors import load_tensors, save_tensors

_ONLINE = "online."


@dataclass(frozen=True)
class Online:
    design: Design
    vectors: int
    """How many of the prompt's vectors it sets, from the first."""
    weights: Mapping[str, Tensor]


@dataclass(frozen=True)
class Adapter:
    """With nothing in it, it is the stock model."""

    lora: Mapping[str, Tensor] = field(default_factory=dict)
    prompts: SpeakerPrompts | None = None
    online: Online | None = None

    def with_prompts(
        self, model: Model, layout: Layout | None = None, deep: bool = False
    ) -> Adapter:
        """With neutral prompts, if it has none or its own do not have the layout asked for."""
        if not self.prompts or (layout and not self.prompts.layout.includes(layout)):
            return Adapter(self.lora, SpeakerPrompts.neutral(model, layout)).with_prompts(
                model, deep=deep
            )
        return replace(self, prompts=self.prompts.deepened(model)) if deep else self

    def without_speakers(self) -> Adapter:
        """The model as a speaker whom it has never heard meets it."""
        return replace(self, prompts=self.prompts and self.prompts.without_speakers())

    def with_online(self, model: Model, design: Design, seed: int) -> Adapter:
        """With an online network that changes nothing yet."""
        prompted = self.with_prompts(model)
        assert prompted.prompts is not None
        vectors = len(prompted.prompts.base)
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            network = design.build(model.network.shape, vectors)
        return replace(prompted, online=Online(design, vectors, network.state_dict()))

    def online_network(self, model: Model) -> OnlineNetwork:
        assert self.online is not None
        network = self.online.design.build(model.network.shape, self.online.vectors)
        network.load_state_dict(self.online.weights)
        return network.to(model.network.device).eval()

    @classmethod
    def average(cls, adapters: Sequence[Adapter]) -> Adapter:
        """Of adapters that were each trained on from the last, which has every speaker."""
        last = adapters[-1]
        lora = {name: _mean([each.lora[name] for each in adapters]) for name in last.lora}
        if not last.prompts:
            return cls(lora)
        prompted = [each.prompts for each in adapters if each.prompts]
        offsets = {name: _mean([p.offset(name) for p in prompted]) for name in last.prompts.rows}
        prompts = replace(last.prompts, base=_mean([each.base for each in prompted]))
        return cls(lora, prompts.with_offsets(offsets))

    def weakened(self, strength: float) -> Adapter:
        """With LoRA's change to the stock weights scaled down to this share."""
        lora = {name: w * strength if name.endswith(".up") else w for name, w in self.lora.items()}
        return replace(self, lora=lora)

    def save(self, path: Path) -> None:
        tensors = dict(self.lora)
        note: dict[str, object] = {}
        if self.prompts:
            tensors |= {"prompts.base": self.prompts.base, "prompts.offsets": self.prompts.offsets}
            note |= {"speakers": list(self.prompts.rows), "layout": self.prompts.layout.stored()}
        if self.online:
            tensors |= {_ONLINE + name: weight for name, weight in self.online.weights.items()}
            note |= {"online": self.online.design.stored(), "vectors": self.online.vectors}
        save_tensors(path, tensors, note)

    @classmethod
    def load(cls, path: Path) -> Adapter:
        tensors, note = load_tensors(path)
        if isinstance(note, list):  # A run of format 1 has only the speakers' names.
            note = {"speakers": note, "layout": PromptLayout().stored()}
        prompts = online = None
        if "prompts.base" in tensors:
            base, offsets = tensors.pop("prompts.base"), tensors.pop("prompts.offsets")
            rows = {speaker: row for row, speaker in enumerate(note["speakers"])}
            prompts = SpeakerPrompts(Layout.restore(note["layout"]), base, offsets, rows)
        if "online" in note:
            names = [name for name in tensors if name.startswith(_ONLINE)]
            weights = {name.removeprefix(_ONLINE): tensors.pop(name) for name in names}
            online = Online(Design.restore(note["online"]), note["vectors"], weights)
        return cls(tensors, prompts, online)


def _mean(tensors: list[Tensor]) -> Tensor:
    return torch.stack(tensors).mean(0)
