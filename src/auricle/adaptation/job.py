"""Carrying out a request: the rounds, the choice among them, and the report."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from torch import Tensor

from auricle.adaptation.curriculum import (
    MOST_HELD_OUT,
    Curriculum,
    Round,
    estimator_kinds,
)
from auricle.adaptation.drafting import as_queue, choose, hear_in_stage
from auricle.adaptation.evaluation import (
    Scored,
    amount,
    choose_round,
    quality_by_rank,
    score_rounds,
)
from auricle.adaptation.feature_store import FeatureStore
from auricle.adaptation.findings import FINDINGS, REPORT, Findings, RankResult
from auricle.adaptation.material import Found, Material, gather
from auricle.adaptation.modes import try_modes
from auricle.adaptation.overlay import is_corrected
from auricle.adaptation.report import render_report
from auricle.adaptation.request import Request, error_digests
from auricle.adaptation.work import ADAPTER, ESTIMATOR, HeldOut, Work, read_qualities
from auricle.cluster.team import require_shared, require_shared_folder
from auricle.confidence.estimator import Estimator
from auricle.corpus.utterance import Problem
from auricle.errors import AuricleError
from auricle.files import write_atomically
from auricle.progress import log
from auricle.recognition.language import detect_languages
from auricle.scoring.cantonese import writing_style
from auricle.scoring.score import scoring_unit
from auricle.store.inventory import write_inventory
from auricle.store.queue import QUEUE, Queue, write_queue
from auricle.store.run import FEATURES, STAGES, Delivery
from auricle.store.stages import VERSION, Stages
from auricle.training.adapter import Adapter
from auricle.whisper.device import choose_device
from auricle.whisper.model import load_model

HEARD_FOR_LANGUAGE = 48


class Job:
    def __init__(
        self, request: Request, run: Path, device: str | None, threads: int | None
    ) -> None:
        """Loads the model and checks the settings against it. Nothing is written yet."""
        self.request, self.run = request, run.absolute()  # Others may work in another folder.
        self.model = load_model(request.start.checkpoint, choose_device(device, threads))
        self.adapter = Adapter.load(request.start.adapter) if request.start.adapter else Adapter()
        bands = self.model.network.shape.bands
        self.store = FeatureStore(self.run / FEATURES, bands, request.digests)
        self.found: Found = {}
        if request.language:
            self.model.vocabulary.prompt(request.language)

    def stages(self, language: str, kind: type[Stages] = Stages) -> Stages:
        return kind(self.run / STAGES, [VERSION, self.request.start.checkpoint.revision, language])

    def compute_features(self) -> list[Problem]:
        require_shared_folder(self.run)
        require_shared(filter(None, self.request.digests))
        self.found, problems = self.store.prepare(self.request.sides.everything, self.request.hint)
        for problem in problems:
            log.warning("%s", problem)
        return problems

    def finish(self, problems: Sequence[Problem]) -> Delivery:
        request, start, recipe = self.request, self.request.start, self.request.recipe
        language = request.language or self.language()
        stages = self.stages(language)
        work = Work(stages, self.model, language, recipe.beam, request.seed, keeps_decodings=False)
        first = work.begin(self.adapter, start.identity)
        material = self._gather(work, first)
        speech = {
            side: amount(getattr(material, side)) for side in ("labelled", "unlabelled", "dev")
        }
        for side, of in speech.items():
            log.info(
                "%s: %d utterances, %d speakers", side.capitalize(), of.utterances, of.speakers
            )

        curriculum = Curriculum(work, material, recipe, first)
        scored = score_rounds(curriculum, "earlier run" if start.adapter else "stock")
        chosen = choose_round(scored, recipe, from_stock=not start.adapter)
        estimator = _calibrate_for(chosen.general, curriculum, scored)

        modes = try_modes(curriculum, chosen, estimator, request.online)

        ranks_of, ranks = _ranks(curriculum, scored)
        queue = self._queue(curriculum, scored[-1].round, chosen.general, estimator)
        findings = Findings(
            base_model=start.checkpoint.name,
            revision=start.checkpoint.revision,
            language=language,
            unit=scoring_unit([each.reference for each in chosen.alignments]),
            recipe=recipe,
            seed=request.seed,
            speech=speech,
            rounds=[each.result for each in scored],
            delivered=chosen.round.name,
            ranks=ranks,
            ranks_of=ranks_of,
            modes=list(modes.results),
            adaptation=modes.default,
            confidence_kind=Estimator.load(estimator / ESTIMATOR).kind,
            confidence=read_qualities(estimator),
            problems=[str(problem) for problem in (*problems, *material.left_out)],
            reference_style=writing_style(item.reference or "" for item in material.dev),
            aligned=material.aligned,
            unplaced=list(map(str, material.unplaced)),
            corrections=sum(map(is_corrected, (*request.sides.labelled, *request.sides.dev))),
            set_aside=len(request.sides.set_aside),
            queued=len(queue.doubtful),
        )
        write_queue(self.run / QUEUE, queue)
        write_atomically(self.run / FINDINGS, findings.model_dump_json(indent=2))
        write_atomically(self.run / REPORT, render_report(findings))

        heard = (
            []
            if chosen is scored[0] and not request.online
            else [*material.labelled, *chosen.round.pool]
        )
        delivery = Delivery(
            base_model=start.checkpoint.name,
            revision=start.checkpoint.revision,
            language=language,
            adapter=(modes.model / ADAPTER).relative_to(self.run).as_posix(),
            estimator=(estimator / ESTIMATOR).relative_to(self.run).as_posix(),
            adaptation=modes.default,
            test_time=recipe.test_time.model_dump(),
            beam=recipe.beam,
            trained_speakers=sorted({*start.trained_speakers, *(item.known_as for item in heard)}),
            request=request.key,
            inputs=request.inputs,
            input_errors=error_digests(problems),
        )
        write_inventory(self.run, delivery, stages.used | self.store.used)
        return delivery

    def _queue(self, curriculum: Curriculum, last: Round, model: Path, estimator: Path) -> Queue:
        sides, digests = self.request.sides, self.request.digests
        labels = {**curriculum.first_labels, **last.pool}
        rows = choose(curriculum.material.unlabelled, labels, sides, self.found, self.store)
        drafts = hear_in_stage(curriculum.work, model, estimator, rows, digests)
        return as_queue(
            self.run, drafts, [], chain(sides.everything, *self.found.values()), digests
        )

    def _gather(self, work: Work, listener: Path) -> Material:
        material = gather(self.request.sides, self.found, self.store, work, listener)
        for problem in material.left_out:
            log.warning("%s", problem)
        if material.aligned:
            log.info(
                "Untimed text: %d of %d words were placed in their recordings. The report lists "
                "the rest.",
                sum(each.placed for each in material.aligned),
                sum(each.words for each in material.aligned),
            )
        return material

    def language(self, sample: Sequence[Tensor] | None = None) -> str:
        """The one that the labelled rows name, or else the one heard in them or in the sample."""
        labelled = self.request.sides.labelled
        named = Counter(u.language for u in labelled if u.language in self.model.vocabulary.codes)
        if not named:
            features = (sample or self._labelled_speech())[:HEARD_FOR_LANGUAGE]
            named.update(
                detect_languages(
                    self.model, features, list(map(str, range(len(features))))
                ).values()
            )
        language = str(named.most_common(1)[0][0])
        style = writing_style(u.label or "" for u in labelled)
        if language == "zh" and style and style.cantonese_per_100 > style.standard_per_100:
            language = "yue"
        log.info("Language: %s. If that is wrong, give --language.", language)
        return language

    def _labelled_speech(self) -> list[Tensor]:
        labelled = self.request.sides.labelled
        untimed = {u.audio for u in labelled if u.audio and u.untimed}
        heard = [u for audio in untimed for u in self.found.get(audio, ())]
        heard = [u for u in (*heard, *labelled) if not u.untimed and self.store.has(u)]
        pieces = sorted((p for u in heard for p in self.store.pieces(u)), key=lambda p: p.key)
        if not pieces:
            raise AuricleError("No speech was found in any of the labelled utterances.")
        return [piece.features() for piece in pieces[:HEARD_FOR_LANGUAGE]]


def _calibrate_for(model: Path, curriculum: Curriculum, scored: Sequence[Scored]) -> Path:
    """The estimator that is delivered with this model."""
    dev, beam = curriculum.material.dev[:MOST_HELD_OUT], curriculum.recipe.beam
    # Other models' mistakes add examples, and greedy search's let users choose it.
    others = dict.fromkeys(each.general for each in scored[1:] if each.general != model)
    extra = [*curriculum.cross_fitted, *(HeldOut(other, dev, beam) for other in list(others)[-2:])]
    extra += [HeldOut(model, dev, 1)] if beam > 1 else []
    kinds = estimator_kinds(curriculum.recipe)
    return curriculum.work.fit_estimator([HeldOut(model, dev, beam)], extra, kinds)


def _ranks(curriculum: Curriculum, scored: Sequence[Scored]) -> tuple[str, list[RankResult]]:
    work = curriculum.work
    if any(item.reference for item in curriculum.places):
        last = scored[-1].round.pool
        return "unlabelled", quality_by_rank(
            curriculum.places, curriculum.first_labels, last, work.language
        )
    labels = work.label(
        scored[1].general, curriculum.ranker, curriculum.material.dev, "Labelling dev speakers"
    )
    return "dev", quality_by_rank(curriculum.rank(labels), labels, {}, work.language)
