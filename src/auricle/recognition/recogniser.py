"""Transcribing with a run's model, or a stock one."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, cast, get_args

from auricle.cluster.team import require_shared, require_shared_folder
from auricle.confidence.estimator import Estimator
from auricle.corpus.check import probe
from auricle.corpus.earlier_output import without_found_turns
from auricle.corpus.gaps import by_recording, with_untranscribed
from auricle.corpus.participants import known_as
from auricle.corpus.read import Source, read_corpus
from auricle.corpus.speaker_hint import SpeakerHint, Speakers
from auricle.corpus.utterance import Corpus, Utterance
from auricle.errors import AuricleError
from auricle.files import file_digest, require_writable
from auricle.progress import log
from auricle.recognition.adapting import Adapting
from auricle.recognition.keeper import Keeper
from auricle.recognition.live import Listener, Live, as_live, is_live
from auricle.recognition.output import in_input_order
from auricle.recognition.request import Request
from auricle.recognition.resuming import Resuming, uninterrupted
from auricle.recognition.transcription import Finished, Transcription
from auricle.speakers.profiles import Profiles
from auricle.store.profiles import ProfileFolder
from auricle.store.run import Adaptation, Delivery, is_run, read_delivery
from auricle.store.stages import VERSION, digest
from auricle.training.adapter import Adapter
from auricle.training.settings import DEFAULT_FITTING, Fitting
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.defaults import DEFAULT_BEAM, DEFAULT_MODEL, WIDEST_BEAM
from auricle.whisper.device import choose_device
from auricle.whisper.model import Model, load_model


class _Digests(dict[Path, str]):
    """Each recording is read once. Unlike a cached function, this can go to another process."""

    def __call__(self, path: Path) -> str:
        return self.get(path) or self.setdefault(path, file_digest(path))


@dataclass(frozen=True, repr=False)
class Recogniser:
    """Make one with `Recogniser.load`. Use it from one thread at a time."""

    model: Model
    adapter: Adapter
    estimator: Estimator
    delivery: Delivery | None
    """None for a stock model."""

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        device: str | None = None,
        threads: int | None = None,
        full_window: bool = False,
    ) -> Recogniser:
        """Load a run folder, a checkpoint folder, or a Whisper model from the Hugging Face hub.

        `full_window` pads every utterance to 30 s in place of using the padding cache.
        """
        chosen, run = choose_device(device, threads), Path(model)
        if not is_run(run):
            stock = load_model(find_checkpoint(os.fspath(model)), chosen, full_window=full_window)
            return cls(stock, Adapter(), Estimator(), None)
        delivery = read_delivery(run)
        checkpoint = find_checkpoint(delivery.base_model, delivery.revision)
        return cls(
            load_model(checkpoint, chosen, full_window=full_window),
            Adapter.load(run / delivery.adapter),
            Estimator.load(run / delivery.estimator),
            delivery,
        )

    def transcribe(
        self,
        *sources: Source,
        language: str | None = None,
        adapt: Adaptation | None = None,
        profiles: str | os.PathLike[str] | None = None,
        beam: int | None = None,
        speakers: Speakers = None,
        out: str | os.PathLike[str] | None = None,
        formats: str | Iterable[str] = (),
        exclude: Iterable[str] = (),
        recordings: str | Path | None = None,
    ) -> Corpus:
        """Transcripts in the input's order. What could not be read is among their `problems`.

        With `out`, they are also written to that folder, and its finished recordings are skipped.
        """
        work = self.begin(language, adapt, profiles, beam)
        return self.answer(Request.of(sources, speakers, out, formats, exclude, recordings), work)

    def answer(self, request: Request, work: Transcription) -> Corpus:
        """`transcribe`, for a caller who has checked the request before loading the model."""
        with request.output.held() if request.output else nullcontext():
            transcripts = self._transcribe(work, request)
        if work.detected:
            counts = Counter(work.detected.values()).most_common()
            log.info("Language detected, by speakers: %s", ", ".join(f"{c} {n}" for c, n in counts))
        return transcripts

    def stream(
        self,
        speech: Source | Live | Iterable[Source | Live | Sequence[Live]],
        *,
        language: str | None = None,
        adapt: Adaptation | None = None,
        profiles: str | os.PathLike[str] | None = None,
        beam: int | None = None,
    ) -> Iterator[Utterance]:
        """Transcribe speech as it comes, adapting online if the model can.

        An item is taken from `speech` only once the rows of the last have been given. It is
        anything that `transcribe` reads, a `(speaker, samples)` pair, or a list of either kind.
        """
        work = self.begin(language, adapt or self.live_adaptation, profiles, beam)
        is_one = isinstance(speech, str | Path | Utterance | Corpus) or is_live(speech)
        return self._stream(work, cast(Iterable[Any], [speech] if is_one else speech))

    @property
    def live_adaptation(self) -> Adaptation:
        """The default for speech that is decoded as it comes."""
        return "online" if self.adapter.online else "none"

    def _stream(self, work: Transcription, items: Iterable[Any]) -> Iterator[Utterance]:
        listener = Listener(work)
        for item in items:
            if (live := as_live(item)) is not None:
                yield from self._marked(work, listener.transcribe(live))
                continue
            transcripts = self._transcribe(work, Request(read_corpus(item)))
            for problem in transcripts.problems:
                log.warning("%s", problem)
            yield from transcripts

    def begin(
        self,
        language: str | None,
        adapt: Adaptation | None,
        profiles: str | os.PathLike[str] | None,
        beam: int | None,
    ) -> Transcription:
        """The work of one command, stream or server, which holds its speakers' histories."""
        run = self.delivery
        if run:
            language, adapt = language or run.language, adapt or run.adaptation
        if beam is None:
            beam = run.beam if run else DEFAULT_BEAM
        if adapt not in (None, *get_args(Adaptation)):
            raise AuricleError(f"adapt must be one of: {', '.join(get_args(Adaptation))}.")
        if adapt == "online" and not self.adapter.online:
            raise AuricleError("Adapting online needs a run that was made with `adapt --online`.")
        if not 1 <= beam <= WIDEST_BEAM:
            raise AuricleError(f"The beam must be from 1 to {WIDEST_BEAM}.")
        if language:
            self.model.vocabulary.prompt(language)  # Refuses an unknown one before any work.
        keeper, audio_digest = None, _Digests()
        if profiles is not None:
            title = self.model.checkpoint.name + (f", run {run.request[:8]}" if run else "")
            model = self.model.checkpoint.revision, run and run.adapter
            keeper = Keeper(
                Profiles(ProfileFolder(Path(profiles).absolute()), model, title), audio_digest
            )
            if adapt in (None, "none"):
                log.warning(
                    "Without --adapt online or batch, profiles learn only from corrections."
                )
        fitting = Fitting.model_validate(run.test_time) if run else DEFAULT_FITTING
        adapting = Adapting(
            self.model,
            self.adapter,
            self.estimator,
            adapt or "none",
            beam,
            fitting,
            keeper,
            audio_digest,
        )
        return Transcription(adapting, language, SpeakerHint())

    def _transcribe(self, work: Transcription, request: Request) -> Corpus:
        corpus, lengths = probe(without_found_turns(request.corpus))
        corpus = with_untranscribed(corpus, lengths)
        given, output = by_recording(corpus), request.output
        work.hint, work.problems = SpeakerHint.of(request.speakers, corpus), []
        if keeper := work.adapting.keeper:
            keeper.found_are_named = work.hint.count == 1
            if work.adapting.mode != "none" or any(row.label for row in corpus):
                require_writable(keeper.profiles.folder.path)
            require_shared_folder(keeper.profiles.folder.path)
        skipped: dict[Path, list[Utterance]] = {}
        if output:
            keys = {path: self._key(work, path, rows) for path, rows in given.items()}
            todo = set(output.plan(given, keys, request.corpus.folders))
            if skipped := {path: output.rows(path) for path in given if path not in todo}:
                log.info(
                    "Already finished, so skipped: %d of %d recordings", len(skipped), len(given)
                )
        require_shared(path for path in given if path not in skipped)

        groups = (
            Finished({path: self._marked(work, own) for path, own in rows.items()}, carryover)
            for rows, carryover in work.run(given, lengths, skipped)
        )
        if output:
            new = Resuming(work, output, corpus, keys).run(groups, skipped)
        else:
            new = uninterrupted(work, groups)
        done: dict[Path | None, list[Utterance]] = dict(chain(skipped.items(), new.items()))

        problems = [*corpus.problems, *work.problems]
        if not done:
            raise AuricleError(
                "\n  ".join(["Nothing could be transcribed:", *map(str, problems[:10])])
            )
        if output:
            output.write_formats({path: lengths[path] for path in given if path in done})
            problems += output.problems
        return Corpus(tuple(in_input_order(done, corpus)), tuple(problems))

    @cached_property
    def _trained_speakers(self) -> frozenset[str]:
        return frozenset(self.delivery.trained_speakers if self.delivery else ())

    def _marked(self, work: Transcription, rows: Sequence[Utterance]) -> list[Utterance]:
        trained = self._trained_speakers

        def is_known(row: Utterance) -> bool:
            return (
                known_as(row) or (row.audio and work.adapting.audio_digest(row.audio))
            ) in trained

        return [replace(u, trained_on_speaker=True) if trained and is_known(u) else u for u in rows]

    def _key(self, work: Transcription, recording: Path, rows: Sequence[Utterance]) -> str:
        """All that a recording's transcript is made from. Given text matters only to profiles."""
        adapting = work.adapting
        run = self.delivery and (self.delivery.adapter, self.delivery.estimator)
        model = (
            VERSION,
            self.model.checkpoint.revision,
            run,
            type(self.model.network.padding).__name__,
        )
        settings = [model, work.language, adapting.mode, adapting.beam]
        asked = [
            (u.id, u.start, u.end, u.speaker, u.role, u.language, u.is_uncut, dict(u.columns))
            for u in rows
        ]
        texts = [[u.label for u in rows]] if adapting.keeper else []
        audio = adapting.audio_digest(recording)
        return digest([settings, audio, work.hint.identity(recording), asked, *texts])
