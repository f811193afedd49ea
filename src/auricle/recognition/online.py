"""Decoding while adapting: each utterance's prompt comes from its speaker's past."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from auricle.recognition.hypotheses import hypothesise
from auricle.speakers.online import History, Sound, Summary
from auricle.training.adapter import Adapter
from auricle.whisper.batching import by_length
from auricle.whisper.decoding import Hypothesis
from auricle.whisper.model import Model

HEARD_AT_ONCE_FRAMES = 12_000
PROMPTS_AT_ONCE = 64

Past = dict[str, Tensor]
"""All that is held of a speaker but their profile, in a form that can be stored."""


class OnlineDecoder:
    """Keeps each speaker's history from one call to the next."""

    def __init__(self, model: Model, adapter: Adapter) -> None:
        assert adapter.online is not None
        self.model, self.adapter = model, adapter
        self.design, self.network = adapter.online.design, adapter.online_network(model)
        self.histories: dict[str, History] = {}
        self.kept: dict[str, Summary] = {}
        """For each speaker's next visit: their summary, or else the mean of their prompts."""
        self._last_visit: dict[str, Tensor] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Another process builds the network on its own device, and starts with no histories."""
        return OnlineDecoder, (self.model, self.adapter)

    def resume(self, speaker: str, kept: Summary | None) -> None:
        """Start from what the speaker's profile has kept, unless they have a history."""
        if not kept:
            return
        self.kept.setdefault(speaker, kept)
        if speaker not in self.histories:
            self.histories[speaker] = History(summary=kept if self.design.summarises else None)
            if not self.design.summarises:
                self._last_visit[speaker] = kept.mean

    def past(self, speaker: str) -> Past:
        past = self.histories[speaker].as_tensors()
        if speaker in self._last_visit:
            past["last visit"] = self._last_visit[speaker].clone()
        return past

    def recall(self, speaker: str, past: Past) -> None:
        self.histories[speaker] = History.of_tensors(past, self.model.network.device)
        if "last visit" in past:
            self._last_visit[speaker] = past["last visit"]

    def forget(self, speaker: str) -> None:
        for state in (self.histories, self.kept, self._last_visit):
            state.pop(speaker, None)

    def decode(
        self,
        features: Sequence[Tensor],
        speakers: Sequence[str],
        languages: Sequence[str],
        beam: int,
        others: Sequence[str] = (),
        kept: Sequence[bool] = (),
    ) -> Iterator[tuple[int, Hypothesis]]:
        """Each speaker's utterances must be in the order in which they were said.

        `kept` says which of them count for the next visit. As a control, `others` names for each
        another speaker, whose past it is shown in place of its own.
        """
        for wave in self._waves(speakers):
            heard, own = [features[i] for i in wave], [speakers[i] for i in wave]
            shown, counted = [others[i] for i in wave if others], [kept[i] for i in wave if kept]
            offsets = self.offsets(heard, own, shown, counted)
            spoken = [languages[index] for index in wave]
            for place, hypothesis in hypothesise(
                self.model, self.adapter, heard, own, spoken, beam, offsets
            ):
                if self.design.reads_text:
                    text = [] if hypothesis.looped else hypothesis.tokens[:-1].tolist()
                    self.histories[own[place]] = self.histories[own[place]].with_text(text)
                yield wave[place], hypothesis

    def _waves(self, speakers: Sequence[str]) -> Iterator[list[int]]:
        """Utterances that can be decoded together, because none needs another's text."""
        if not self.design.reads_text:
            yield list(range(len(speakers)))
            return
        waiting: defaultdict[str, deque[int]] = defaultdict(deque)
        for index, speaker in enumerate(speakers):
            waiting[speaker].append(index)
        queues = list(waiting.values())
        while queues := [queue for queue in queues if queue]:
            yield [queue.popleft() for queue in queues]

    @torch.no_grad()
    def offsets(
        self,
        features: Sequence[Tensor],
        speakers: Sequence[str],
        others: Sequence[str] = (),
        kept: Sequence[bool] = (),
    ) -> list[Tensor]:
        """Each utterance's offset of the prompt. The histories take the utterances in."""
        sounds: dict[int, Sound] = {}
        for batch in by_length([len(each) for each in features], HEARD_AT_ONCE_FRAMES):
            found = self.network.listen(self.model.network, [features[index] for index in batch])
            sounds |= dict(zip(batch, found, strict=True))
        histories, length = [], self.design.history
        for index, speaker in enumerate(speakers):
            past = self.histories.get(speaker, History())
            shown = self.histories.get(others[index], History()) if others else past
            histories.append(shown.hearing(sounds[index], length))
            self.histories[speaker] = past.hearing(sounds[index], length)
        offsets = [
            offset
            for start in range(0, len(histories), PROMPTS_AT_ONCE)
            for offset in self.network(self.model.network, histories[start:][:PROMPTS_AT_ONCE])
        ]
        for index, speaker in enumerate(speakers):
            if kept and kept[index]:
                sound = sounds[index]
                part = sound if self.design.summarises else Sound(offsets[index], sound.seconds)
                self.kept[speaker] = Summary.after(self.kept.get(speaker), part)
            if speaker in self._last_visit:
                # Until the history has filled, the last visit's prompt stands in for the rest.
                missing = 1 - len(histories[index].sounds) / (length + 1)
                earlier = self._last_visit[speaker].to(offsets[index])
                offsets[index] = offsets[index].lerp(earlier, missing)
        return offsets
