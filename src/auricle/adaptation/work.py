"""The steps of a run, each a stage: done once, and found again by its inputs.

A model, a decoding and an estimator are each named by their stage's folder.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from auricle.adaptation.item import Item
from auricle.cluster.team import spread
from auricle.confidence.estimator import Estimator
from auricle.confidence.fitting import Marked, fit_estimator
from auricle.confidence.inputs import Kind
from auricle.files import write_atomically
from auricle.progress import Advance, log, task
from auricle.recognition.hypotheses import hypothesise
from auricle.recognition.online import OnlineDecoder
from auricle.scoring.calibration import Quality
from auricle.scoring.normalise import spoken_form
from auricle.speakers.layout import Layout
from auricle.speakers.online import Design
from auricle.store.stages import Stages, remove_stage
from auricle.training.adapter import Adapter
from auricle.training.batches import Example, plan
from auricle.training.loop import train
from auricle.training.settings import OnlineTraining, Training
from auricle.whisper.decoding import Hypothesis
from auricle.whisper.features import FRAMES_PER_SECOND
from auricle.whisper.hypothesis_files import load_hypotheses, save_hypotheses
from auricle.whisper.model import Model
from auricle.whisper.tensors import is_intact

ADAPTER = "adapter.safetensors"
ESTIMATOR = "estimator.safetensors"
QUALITY = "quality.json"
SECONDS = "seconds.json"
DECODED_AT_ONCE = 256


@dataclass(frozen=True, slots=True)
class Label:
    """Text to learn, in its spoken form."""

    text: str
    confidence: float = 1.0
    weights: Sequence[float] | None = None
    """The confidence of each token of the text, then of its end."""
    usable: bool = True


Lessons = Sequence[tuple[Item, Label]]


@dataclass(frozen=True)
class HeldOut:
    """Labelled speech, to be decoded by a model that did not train on it."""

    model: Path
    items: Sequence[Item]
    beam: int


@dataclass(frozen=True)
class Work:
    stages: Stages
    model: Model
    language: str
    beam: int
    seed: int
    online: bool = False
    """Whether decoding adapts online."""
    second_opinion: float = 0
    """The stock model's weight in choosing among the beam's candidates."""
    trained: dict[Path, float] = field(default_factory=dict)
    """The seconds of speech that each spell of training went through."""
    keeps_decodings: bool = True
    """Those made only for pseudo-labels, which a study's systems share. They are large."""

    def begin(self, adapter: Adapter, identity: str | None) -> Path:
        """The model that the run starts from, which is the stock one or an earlier run's."""
        return self.stages.get("start", identity, lambda folder: adapter.save(folder / ADAPTER))

    def with_lora(self, parent: Path, rank: int, feed_forward: bool) -> Path:
        """The same model, with LoRA weights that change nothing wherever it had none."""

        def make(folder: Path) -> None:
            old = Adapter.load(parent / ADAPTER)
            fresh = self.model.network.fresh_lora(rank, self.seed, feed_forward)
            Adapter({**fresh, **old.lora}, old.prompts).save(folder / ADAPTER)

        return self.stages.get("start", [parent.name, rank, feed_forward, self.seed], make)

    def with_prompts(self, parent: Path, layout: Layout | None = None, deep: bool = False) -> Path:
        """The same model, with neutral speaker prompts if it had none."""

        def make(folder: Path) -> None:
            prompted = Adapter.load(parent / ADAPTER).with_prompts(self.model, layout, deep)
            prompted.save(folder / ADAPTER)

        inputs = [parent.name, "prompts", layout and layout.stored(), deep]
        return self.stages.get("start", inputs, make)

    def with_online(self, parent: Path, design: Design) -> Path:
        """The same model, with an online network that changes nothing yet."""

        def make(folder: Path) -> None:
            adapter = Adapter.load(parent / ADAPTER).with_online(self.model, design, self.seed)
            adapter.save(folder / ADAPTER)

        return self.stages.get("start", [parent.name, design.stored(), self.seed], make)

    def has_speakers(self, model: Path) -> bool:
        prompts = Adapter.load(model / ADAPTER).prompts
        return bool(prompts and prompts.rows)

    def without_speakers(self, parent: Path) -> Path:
        def make(folder: Path) -> None:
            Adapter.load(parent / ADAPTER).without_speakers().save(folder / ADAPTER)

        return self.stages.get("general", parent.name, make)

    def average(self, models: Sequence[Path], strength: float = 1) -> Path:
        if len(models) == strength == 1:
            return models[0]

        def make(folder: Path) -> None:
            adapters = [Adapter.load(model / ADAPTER) for model in models]
            Adapter.average(adapters).weakened(strength).save(folder / ADAPTER)

        return self.stages.get("average", [[m.name for m in models], float(strength)], make)

    def true_labels(self, items: Sequence[Item]) -> Lessons:
        return [(item, Label(spoken_form(item.reference or "", self.language))) for item in items]

    def train(self, parent: Path, lessons: Lessons, settings: Training, title: str) -> Path:
        lessons = [(item, label) for item, label in lessons if label.usable]
        if isinstance(settings, OnlineTraining):
            lessons.sort(key=lambda lesson: as_said(lesson[0]))
        if not lessons:
            return parent
        seen = [(item.key, label.text, label.weights) for item, label in lessons]
        inputs = [parent.name, seen, settings.model_dump(), self.seed]

        def make(folder: Path) -> None:
            examples = [self.example(item, label) for item, label in lessons]
            checkpoint = folder / "checkpoint.safetensors"
            # Rounds on the same speech differ in their parent, and must not repeat their noise.
            seed = [self.seed, int(parent.name[-8:], 16)]
            if checkpoint.exists() and not is_intact(checkpoint):
                log.warning("%s is damaged, so this training starts over.", checkpoint)
                checkpoint.unlink()
            if not is_intact(folder / ADAPTER):
                start = Adapter.load(parent / ADAPTER)
                trained = train(self.model, start, examples, settings, seed, checkpoint, title)
                trained.save(folder / ADAPTER)
            frames = sum(row.frames for rows in plan(examples, settings, seed) for row in rows)
            write_atomically(folder / SECONDS, json.dumps(frames / FRAMES_PER_SECOND))
            checkpoint.unlink(missing_ok=True)

        stage = self.stages.get("train", inputs, make)
        self.trained[stage] = json.loads((stage / SECONDS).read_bytes())
        return stage

    def example(self, item: Item, label: Label) -> Example:
        tokens, piece = self.model.vocabulary.encode(label.text), item.piece
        return Example(
            piece.features, piece.frames, item.speaker, self.language, tokens, label.weights
        )

    def decode(
        self, model: Path, items: Sequence[Item], title: str
    ) -> Iterator[tuple[Item, Hypothesis]]:
        """Only a part is in memory at a time."""
        items = self._in_order(items)
        parts: dict[str, list[Item]] = {}
        part: list[Item] = []
        for start, item in enumerate(items):
            goes_on = self.online and start and items[start - 1].speaker == item.speaker
            if not parts or (len(part) >= DECODED_AT_ONCE and not goes_on):
                part = parts[f"{start}.safetensors"] = []
            part.append(item)

        def make(folder: Path) -> None:
            names = [name for name in parts if not is_intact(folder / name)]
            missing = [parts[name] for name in names]
            hear = partial(
                _hypothesise,
                self.model,
                Adapter.load(model / ADAPTER),
                self.language,
                *self._search,
            )
            with task(
                title, sum(item.piece.frames for part in missing for item in part)
            ) as advance:
                for number, hypotheses in spread(hear, missing, advance):
                    save_hypotheses(folder / names[number], hypotheses)

        stage = self.stages.get("decode", self._decoding(model, items), make)
        for name, part in parts.items():
            yield from zip(part, load_hypotheses(stage / name, self.model.vocabulary), strict=True)

    def _in_order(self, items: Sequence[Item]) -> list[Item]:
        return sorted(items, key=as_said if self.online else lambda i: (i.piece.frames, i.key))

    def _decoding(self, model: Path, items: Sequence[Item]) -> object:
        return [model.name, self._search, [item.key for item in self._in_order(items)]]

    @property
    def _search(self) -> tuple[int, bool, float]:
        return self.beam, self.online, float(self.second_opinion)

    def fit_estimator(
        self, target: Sequence[HeldOut], extra: Sequence[HeldOut], kinds: Sequence[Kind]
    ) -> Path:
        """Chosen and calibrated for the `target` decodings. The `extra` ones only add examples."""

        def make(folder: Path) -> None:
            estimator, qualities = fit_estimator(
                self._mark(target), kinds, self.seed, self._mark(extra)
            )
            estimator.save(folder / ESTIMATOR)
            write_atomically(folder / QUALITY, json.dumps(qualities, default=asdict))

        def describe(lot: HeldOut) -> object:
            texts = [(item.key, label.text) for item, label in self.true_labels(lot.items)]
            return lot.model.name, lot.beam, texts

        seen = [[describe(lot) for lot in lots] for lots in (target, extra)]
        return self.stages.get("confidence", [seen, kinds, self.seed, self._search], make)

    def _mark(self, lots: Sequence[HeldOut]) -> list[Marked]:
        return [
            Marked.against(item.reference or "", hypothesis, item.speaker, self.language)
            for lot in lots
            for item, hypothesis in replace(self, beam=lot.beam).decode(
                lot.model, lot.items, "Decoding held-out speech"
            )
        ]

    def label(
        self, model: Path, estimator: Path | None, items: Sequence[Item], title: str
    ) -> dict[Item, Label]:
        """Pseudo-labels, made from clean audio. With no estimator, confidence is the softmax."""

        def make(folder: Path) -> None:
            judge = Estimator.load(estimator / ESTIMATOR) if estimator else Estimator()
            labels = {
                item: astuple(self._pseudo_label(hypothesis, judge))
                for item, hypothesis in self.decode(model, items, title)
            }
            write_atomically(folder / "labels.json", json.dumps([labels[item] for item in items]))

        inputs = [
            model.name,
            self._search,
            estimator and estimator.name,
            [item.key for item in items],
        ]
        decoding = self.stages.path("decode", self._decoding(model, items))
        is_wanted = self.keeps_decodings or decoding.name in self.stages.used
        file = self.stages.get("label", inputs, make) / "labels.json"
        # Only now, so that a kill cannot lose both.
        if not is_wanted and decoding.name in self.stages.used:
            remove_stage(decoding)
            self.stages.used.remove(decoding.name)
        # Every round's labels stay in memory, and their weights have only a thousand values.
        rows = json.loads(file.read_bytes(), parse_float=cache(float))
        return {item: Label(*row) for item, row in zip(items, rows, strict=True)}

    def _pseudo_label(self, hypothesis: Hypothesis, estimator: Estimator) -> Label:
        text = spoken_form(hypothesis.text, self.language)
        tokens = self.model.vocabulary.encode(text)
        longest = self.model.network.shape.max_tokens // 2
        if hypothesis.looped or not 0 < len(tokens) <= longest:
            return Label(text, confidence=0.0, usable=False)
        confidences = estimator.tokens(hypothesis)
        mean = float(confidences.mean())
        same_tokens = tokens == hypothesis.tokens[:-1].tolist()
        weights = [*(confidences.tolist() if same_tokens else [mean] * len(tokens)), mean]
        return Label(text, mean, [round(weight, 3) for weight in weights])


def _hypothesise(
    model: Model,
    adapter: Adapter,
    language: str,
    beam: int,
    online: bool,
    second_opinion: float,
    items: Sequence[Item],
    advance: Advance,
) -> list[Hypothesis]:
    features = [item.piece.features() for item in items]
    speech = features, [item.speaker for item in items], [language] * len(items), beam
    if online:
        decoded = OnlineDecoder(model, adapter).decode(*speech)
    else:
        decoded = hypothesise(model, adapter, *speech, second_opinion=second_opinion)
    found = {}
    for index, hypothesis in decoded:
        found[index] = hypothesis
        advance(items[index].piece.frames)
    return [found[index] for index in range(len(items))]


def as_said(item: Item) -> tuple[str, str, float]:
    return item.speaker, item.recording, item.piece.start


def read_qualities(estimator: Path) -> dict[str, Quality]:
    return TypeAdapter(dict[str, Quality]).validate_json((estimator / QUALITY).read_bytes())
