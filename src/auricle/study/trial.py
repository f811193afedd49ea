"""Running one system with one seed: the same curriculum as `adapt`, then the test speakers."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import torch

from auricle.adaptation.curriculum import Curriculum, Round
from auricle.adaptation.evaluation import choose_round, quality_by_rank, score_rounds
from auricle.adaptation.feature_store import FeatureStore
from auricle.adaptation.findings import RoundResult
from auricle.adaptation.material import gather, items_of
from auricle.adaptation.work import ADAPTER, Lessons, Work
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.utterance import Utterance
from auricle.files import HALF_WRITTEN
from auricle.store.run import FEATURES, STAGES
from auricle.study.embeddings import with_embedding
from auricle.study.new_speakers import Transcriber, by_speaker
from auricle.study.outcome import Outcome, Speed
from auricle.study.residual_adapter import ResidualAdapterLayout
from auricle.study.tasks import Trial
from auricle.study.voices import map_voices
from auricle.training.adapter import Adapter
from auricle.whisper.device import choose_device
from auricle.whisper.model import load_model

TIMED_SPEAKERS = 10

loaded_model = lru_cache(maxsize=1)(load_model)


class Runner:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.method, self.speech = trial, trial.method, trial.speech
        model = loaded_model(trial.checkpoint, choose_device(trial.device, trial.threads))
        model.vocabulary.prompt(self.speech.language)
        bands = model.network.shape.bands
        self.store = FeatureStore(trial.folder / FEATURES, bands, self.speech.digests)
        self.work = Work(trial.stages, model, self.speech.language, self.method.beam, trial.seed)

    def compute_features(self, utterances: Sequence[Utterance]) -> None:
        self.store.prepare(utterances, SpeakerHint())

    def run(self) -> Outcome:
        work, method, recipe = self.work, self.method, self.method.recipe
        found, problems = self.store.prepare(self.speech.everything, SpeakerHint())
        model = first_pass = work.begin(Adapter(), None)
        round, hours, ranks = Round("stock", model), 0.0, []
        rounds: list[RoundResult] = []
        if recipe:
            sides = self.speech.sides(method, self.trial.seed)
            sides.require_something_to_learn(recipe)
            curriculum = Curriculum(
                work, gather(sides, found, self.store, work, model), recipe, model
            )
            problems += curriculum.material.left_out
            round, rounds = _deliver(curriculum)
            model = first_pass = self._for_new_speakers(curriculum, round)
            hours = sum(work.trained.values()) / 3600
            first_labels = curriculum.first_labels
            ranks = quality_by_rank(curriculum.places, first_labels, round.pool, work.language)
            if method.adapt == "batch":
                independent = replace(curriculum, recipe=recipe.replace(speaker_prompts=False))
                first_pass = _deliver(independent)[0].model

        transcriber, texts, voices = Transcriber(work, method, model, first_pass), {}, None
        for name, rows in self.speech.tests.items():
            # A row in which no speech is found has no pieces, and all its words count as errors.
            pieces = [items_of(row, self.store) for row in rows]
            heard = transcriber.transcribe([item for own in pieces for item in own])
            texts[name] = [
                " ".join(heard[item].text for item in own) if self.store.has(row) else None
                for row, own in zip(rows, pieces, strict=True)
            ]
            if method.adapt == "online" and name == self.speech.headline:
                voices = map_voices(work.model, Adapter.load(model / ADAPTER), heard)
        return Outcome(
            texts=texts,
            model=model.name,
            first_pass=first_pass.name,
            delivered=round.name,
            rounds=rounds,
            hours=hours,
            parameters=self._parameters(model),
            ranks=ranks,
            voices=voices,
            problems=list(map(str, problems)),
            input_errors=sum(problem.is_error for problem in problems),
        )

    def _for_new_speakers(self, curriculum: Curriculum, round: Round) -> Path:
        work, method = self.work, self.method
        if method.embedding:
            lessons = list(curriculum.lessons(round).items())
            start = self._with_embedding(round.model, lessons)
            settings = curriculum.recipe.online_training
            return work.without_speakers(work.train(start, lessons, settings, "Online: training"))
        if method.is_online:
            return work.without_speakers(curriculum.train_online(round))
        model = work.without_speakers(round.model)
        return (
            work.with_prompts(model, ResidualAdapterLayout()) if method.residual_adapter else model
        )

    def _with_embedding(self, parent: Path, lessons: Lessons) -> Path:
        work, embedding, steps = self.work, self.method.embedding, self.method.embedding_steps

        def make(folder: Path) -> None:
            assert embedding is not None
            examples = [work.example(item, label) for item, label in lessons]
            start = Adapter.load(parent / ADAPTER)
            with_embedding(work.model, start, embedding, examples, steps).save(folder / ADAPTER)

        inputs = [parent.name, embedding, steps, [item.key for item, _ in lessons]]
        return work.stages.get("start", inputs, make)

    def _parameters(self, model: Path) -> int | None:
        if not self.method.recipe or self.method.adapt not in ("batch", "corrected"):
            return None
        prompted = self.work.with_prompts(model, deep=self.method.recipe.test_time.deep)
        prompts = Adapter.load(prompted / ADAPTER).prompts
        return prompts.base.numel() if prompts else None

    def time(self, outcome: Outcome) -> Speed:
        """From features to text for some dev speakers, with all adapting and nothing reused."""
        work, stages = self.work, self.work.stages
        rows = self.speech.tests["dev"]
        self.compute_features(rows)  # They may have been pruned.
        speakers = by_speaker([item for row in rows for item in items_of(row, self.store)])
        timed = [item for own in speakers[:TIMED_SPEAKERS] for item in own]
        models = stages.folder / outcome.model, stages.folder / outcome.first_pass
        with tempfile.TemporaryDirectory(HALF_WRITTEN, ".", self.trial.folder) as scratch:
            work = replace(work, stages=replace(stages, folder=Path(scratch) / STAGES))
            transcriber = Transcriber(work, self.method, *models)
            transcriber.transcribe(timed[:2])  # The first use of each kernel is slow.
            started = time.perf_counter()
            transcriber.transcribe(timed)
            seconds = time.perf_counter() - started
        device, threads = work.model.network.device, torch.get_num_threads()
        is_gpu = device.type == "cuda"
        return Speed(
            real_time_factor=seconds / sum(item.piece.end - item.piece.start for item in timed),
            device=torch.cuda.get_device_name(device) if is_gpu else f"{threads} CPU thread(s)",
        )


def _deliver(curriculum: Curriculum) -> tuple[Round, list[RoundResult]]:
    if curriculum.recipe.deliver == "last":
        return [Round("stock", curriculum.start), *curriculum.rounds()][-1], []
    scored = score_rounds(curriculum, "stock")
    return choose_round(scored, curriculum.recipe).round, [each.result for each in scored]
