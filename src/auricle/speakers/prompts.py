"""Speaker prompts: H = Concat[R, Conv(X)], where R is a shared base plus the speaker's offset.

A new prompt must change nothing, or it harms the labels that it is then fitted to. So the base
starts as convolved padding, an offset starts at zero, and an unseen speaker gets the base alone.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from auricle.speakers.layout import Layout, PromptLayout
from auricle.whisper.model import Model
from auricle.whisper.network import Conditioning


@dataclass(frozen=True)
class SpeakerPrompts:
    layout: Layout
    base: Tensor  # [vectors, width]
    offsets: Tensor  # [speakers, vectors, width]
    rows: dict[str, int]

    @classmethod
    def neutral(cls, model: Model, layout: Layout | None = None) -> SpeakerPrompts:
        layout = layout or PromptLayout()
        base = layout.neutral(model)
        return cls(layout, base, base.new_zeros(0, *base.shape), {})

    def deepened(self, model: Model) -> SpeakerPrompts:
        """The same prompts, with a shift and a scale of zero for each encoder layer."""
        if not isinstance(self.layout, PromptLayout) or self.layout.deep:
            return self
        layout = self.layout.model_copy(update={"deep": True})
        vectors = len(layout.neutral(model))
        base, offsets = _padded(self.base, vectors), _padded(self.offsets, vectors)
        return SpeakerPrompts(layout, base, offsets, self.rows)

    def including(self, speakers: Iterable[str]) -> SpeakerPrompts:
        """These prompts, with an offset of zero for each speaker who is new."""
        zero = torch.zeros_like(self.base)
        return self.with_offsets({name: zero for name in speakers if name not in self.rows})

    def with_offsets(self, offsets: Mapping[str, Tensor]) -> SpeakerPrompts:
        table = {**dict(zip(self.rows, self.offsets, strict=True)), **offsets}
        stacked = torch.stack(list(table.values())) if table else self.offsets
        return replace(self, offsets=stacked, rows={name: row for row, name in enumerate(table)})

    def without_speakers(self) -> SpeakerPrompts:
        return replace(self, offsets=self.offsets[:0], rows={})

    def offset(self, speaker: str | None) -> Tensor:
        if speaker is None or speaker not in self.rows:
            return torch.zeros_like(self.base)
        return self.offsets[self.rows[speaker]]

    def condition(
        self, speakers: Sequence[str | None], online: Tensor | None = None
    ) -> Conditioning:
        """`online` holds a further offset for each utterance."""
        prompts = self.base + torch.stack([self.offset(speaker) for speaker in speakers])
        if online is not None:
            prompts = prompts + _padded(online.to(prompts), len(self.base))
        return self.layout.condition(prompts)


def _padded(vectors: Tensor, count: int) -> Tensor:
    return functional.pad(vectors, (0, 0, 0, count - vectors.shape[-2]))
