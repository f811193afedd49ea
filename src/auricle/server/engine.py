"""Sharing the one model: whatever arrives while it is busy goes into its next batches."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from auricle.errors import AuricleError
from auricle.recognition.sentences import Heard
from auricle.recognition.transcription import Transcription
from auricle.server.decoder import Decoder, Job, Source
from auricle.server.endpointing import Piece
from auricle.server.refusal import Refusal, as_refusal

BATCH_SECONDS, GPU_BATCH_SECONDS = 60, 600
BESIDE_LIVE_SECONDS = 8
"""Of uploads' speech in a batch while a stream is open, since its next utterance waits for that."""
LONGEST_YIELD_SECONDS = 5
"""Uploads get a batch this often, however much live speech there is."""

type Result = asyncio.Future[list[Heard] | Refusal]


class Engine:
    """Use it from the event loop. The model and the histories belong to one other thread."""

    def __init__(self, work: Transcription, live_beam: int) -> None:
        self.model, self.adapts = work.adapting.model, work.adapting.mode == "online"
        self.language = work.language
        self._decoder = Decoder(work, live_beam)
        self._thread = ThreadPoolExecutor(1, "auricle-decoder")
        self._waiting: dict[Source, deque[tuple[Job, Result]]] = {}
        """Each open source's jobs, from the source whose turn is next."""
        self._has_work = asyncio.Event()
        self._yielding_since: float | None = None

    @contextmanager
    def open(
        self, caller: str | None, speaker: str | None, language: str | None, *, is_live: bool
    ) -> Iterator[Source]:
        """When it closes, what it still has waiting is dropped."""
        try:
            if language:
                self.model.vocabulary.prompt(language)
        except AuricleError as error:
            raise Refusal(400, "unsupported_language", str(error), "language") from error
        histories = self._decoder.histories
        source = Source(histories.voice(caller, speaker), is_live, language or self.language)
        self._waiting[source] = deque()
        try:
            yield source
        finally:
            del self._waiting[source]
            if source.voice.occasion:
                self._thread.submit(histories.forget, source.voice)

    def submit(self, source: Source, pieces: Sequence[Piece]) -> list[Result]:
        """The caller bounds what it has waiting, by awaiting `heard` before it submits more."""
        loop = asyncio.get_running_loop()
        jobs = [Job(source, piece, () if at else pieces) for at, piece in enumerate(pieces)]
        results: list[Result] = [loop.create_future() for _ in jobs]
        self._waiting[source].extend(zip(jobs, results, strict=True))
        self._has_work.set()
        return results

    @staticmethod
    async def heard(result: Result) -> list[Heard]:
        outcome = await result
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    async def run(self) -> None:
        while True:
            await self._has_work.wait()
            if batch := self._next_batch():
                await self._decode(batch)
            else:
                self._has_work.clear()

    async def _decode(self, batch: list[tuple[Job, Result]]) -> None:
        decoding = self._thread.submit(self._decoder.decode, [job for job, _ in batch])
        try:
            outcomes = await asyncio.wrap_future(decoding)
        except Exception as error:
            outcomes = [as_refusal(error)] * len(batch)
        for (_, result), outcome in zip(batch, outcomes, strict=True):
            if not result.done():
                result.set_result(outcome)
        batch.clear()  # Or the last recording would stay in memory until the next came.

    def _next_batch(self) -> list[tuple[Job, Result]]:
        """Live speech first. Sources take turns, so that a short upload passes a long one."""
        kinds = {source.is_live for source, jobs in self._waiting.items() if jobs}
        now = time.monotonic()
        since = self._yielding_since or now
        is_live = True in kinds and (False not in kinds or now - since < LONGEST_YIELD_SECONDS)
        self._yielding_since = since if is_live and False in kinds else None

        room: float = GPU_BATCH_SECONDS
        if self.model.network.device.type == "cpu":
            is_beside_live = not is_live and any(source.is_live for source in self._waiting)
            room = BESIDE_LIVE_SECONDS if is_beside_live else BATCH_SECONDS
        batch: list[tuple[Job, Result]] = []
        while turn := [s for s, jobs in self._waiting.items() if jobs and s.is_live == is_live]:
            jobs = self._waiting[turn[0]]
            room -= jobs[0][0].piece.seconds
            if batch and room < 0:
                break
            batch.append(jobs.popleft())
            self._waiting[turn[0]] = self._waiting.pop(turn[0])
        return batch
