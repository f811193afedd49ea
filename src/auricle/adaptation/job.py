"""Carrying out a request: its features and steps, and what is written about them."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from auricle.adaptation.curriculum import Curriculum
from auricle.adaptation.drafting import as_queue, choose, hear_in_stage
from auricle.adaptation.evaluation import amount
from auricle.adaptation.feature_store import FeatureStore
from auricle.adaptation.findings import FINDINGS, Findings
from auricle.adaptation.language import find_language
from auricle.adaptation.lineage import lineage
from auricle.adaptation.material import Found, Material, gather
from auricle.adaptation.overlay import is_corrected
from auricle.adaptation.report import write_report
from auricle.adaptation.request import Request, error_digests
from auricle.adaptation.steps import Steps, take_steps
from auricle.adaptation.work import ADAPTER, ESTIMATOR, Work, read_qualities
from auricle.cluster.team import require_shared, require_shared_folder
from auricle.confidence.estimator import Estimator
from auricle.corpus.utterance import Problem
from auricle.progress import log
from auricle.scoring.align import align
from auricle.scoring.cantonese import writing_style
from auricle.scoring.score import scoring_unit
from auricle.store.inventory import write_inventory
from auricle.store.queue import QUEUE, Queue, write_queue
from auricle.store.run import FEATURES, STAGES, Delivery
from auricle.store.stages import VERSION, Stages
from auricle.training.adapter import Adapter
from auricle.whisper.device import choose_device
from auricle.whisper.model import load_model

_SIDES = "labelled", "unlabelled", "dev"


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
        self.unreadable: list[Problem] = []
        if request.language:
            self.model.vocabulary.prompt(request.language)

    def stages(self, language: str, kind: type[Stages] = Stages) -> Stages:
        return kind(self.run / STAGES, [VERSION, self.request.start.checkpoint.revision, language])

    def compute_features(self) -> None:
        request = self.request
        require_shared_folder(self.run)
        require_shared(filter(None, request.digests))
        self.found, self.unreadable = self.store.prepare(request.sides.everything, request.hint)
        for problem in self.unreadable:
            log.warning("%s", problem)

    def finish(self, problems: Sequence[Problem]) -> Delivery:
        """`problems` are those that were found in reading the corpus."""
        request, start, recipe = self.request, self.request.start, self.request.recipe
        language = request.language or find_language(
            self.model, request.sides, self.found, self.store
        )
        stages = self.stages(language)
        work = Work(stages, self.model, language, recipe.beam, request.seed, keeps_decodings=False)
        first = work.begin(self.adapter, start.identity)
        curriculum = Curriculum(work, self._gather(work, first), recipe, first)
        steps = take_steps(curriculum, not start.adapter, request.online)

        queue = self._queue(curriculum, steps)
        findings = self._findings(curriculum, steps, problems, len(queue.doubtful))
        delivery = self._delivery(curriculum, steps, problems)
        # This goes first and comes back last, so it vouches that the others are of its request.
        (self.run / FINDINGS).unlink(missing_ok=True)
        write_queue(self.run / QUEUE, queue)
        write_inventory(self.run, delivery, stages.used | self.store.used)
        write_report(self.run, findings)
        return delivery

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
        for side in _SIDES:
            of = amount(getattr(material, side))
            log.info(
                "%s utterances: %d, speakers: %d", side.capitalize(), of.utterances, of.speakers
            )
        return material

    def _queue(self, curriculum: Curriculum, steps: Steps) -> Queue:
        sides, store = self.request.sides, self.store
        labels = {**curriculum.first_labels, **steps.scored[-1].round.pool}
        rows = choose(curriculum.material.unlabelled, labels, sides, self.found, store)
        drafts = hear_in_stage(curriculum.work, steps.chosen.general, steps.estimator, rows, store)
        everything = chain(sides.everything, *self.found.values())
        return as_queue(self.run, drafts, [], everything, store.digests)

    def _findings(
        self, curriculum: Curriculum, steps: Steps, problems: Sequence[Problem], queued: int
    ) -> Findings:
        request, material, language = self.request, curriculum.material, curriculum.work.language
        learnt = islice(curriculum.lessons(steps.chosen.round).values(), 100)
        texts = steps.chosen.alignments or [align(label.text, "", language) for label in learnt]
        return Findings(
            request=request.key,
            base_model=request.start.checkpoint.name,
            revision=request.start.checkpoint.revision,
            language=language,
            unit=scoring_unit(each.reference for each in texts),
            recipe=request.recipe,
            seed=request.seed,
            speech={side: amount(getattr(material, side)) for side in _SIDES},
            validated=bool(material.dev),
            rounds=[each.result for each in steps.scored if material.dev],
            delivered=steps.chosen.round.name,
            ranks=steps.ranks,
            ranks_of=steps.ranks_of,
            modes=list(steps.modes.results),
            adaptation=steps.modes.default,
            confidence_kind=Estimator.load(steps.estimator / ESTIMATOR).kind,
            confidence=read_qualities(steps.estimator),
            problems=list(map(str, (*problems, *self.unreadable, *material.left_out))),
            reading_problems=len(problems),
            reference_style=writing_style(item.reference or "" for item in material.dev),
            aligned=material.aligned,
            unplaced=list(map(str, material.unplaced)),
            corrections=sum(map(is_corrected, (*request.sides.labelled, *request.sides.dev))),
            set_aside=len(request.sides.set_aside),
            queued=queued,
        )

    def _delivery(
        self, curriculum: Curriculum, steps: Steps, problems: Sequence[Problem]
    ) -> Delivery:
        request, start = self.request, self.request.start
        is_unchanged = steps.chosen is steps.scored[0] and not request.online
        heard = [] if is_unchanged else list(curriculum.lessons(steps.chosen.round))
        trained, inherited = lineage(request, (item.recording for item in heard))
        return Delivery(
            base_model=start.checkpoint.name,
            revision=start.checkpoint.revision,
            language=curriculum.work.language,
            adapter=(steps.modes.model / ADAPTER).relative_to(self.run).as_posix(),
            estimator=(steps.estimator / ESTIMATOR).relative_to(self.run).as_posix(),
            adaptation=steps.modes.default,
            test_time=request.recipe.test_time.model_dump(),
            beam=request.recipe.beam,
            trained_speakers=sorted({*start.trained_speakers, *(item.known_as for item in heard)}),
            request=request.key,
            inputs=request.inputs,
            input_errors=error_digests([*problems, *self.unreadable]),
            had_labels=bool(curriculum.material.labelled),
            validated=bool(curriculum.material.dev),
            trained_recordings=trained,
            inherited_recordings=inherited,
        )
