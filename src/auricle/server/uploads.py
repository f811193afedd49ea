"""`POST /v1/audio/transcriptions`."""

import asyncio
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Utterance
from auricle.recognition.rows import to_rows
from auricle.recognition.sentences import Heard
from auricle.server.capacity import Capacity
from auricle.server.engine import Engine
from auricle.server.fields import UploadFields
from auricle.server.guard import CALLER
from auricle.server.refusal import Refusal, as_refusal
from auricle.server.responses import respond
from auricle.server.upload_audio import Upload

MOST_UPLOADS, MOST_LARGE_UPLOADS = 32, 4
FIELDS_BYTES = 2**16
LONG_SECONDS = 120
STALLED_SECONDS, SLOWEST_SECONDS = 30, 900


class Uploads:
    def __init__(self, engine: Engine, largest_bytes: int, is_shared: bool) -> None:
        self._engine, self._largest = engine, largest_bytes
        self._capacity = Capacity("uploads", MOST_UPLOADS, is_shared)
        # Finding the speech in a long recording takes a while, and a short one must not wait.
        self._readers = ThreadPoolExecutor(MOST_LARGE_UPLOADS, "auricle-upload")
        self._long_readers = ThreadPoolExecutor(2, "auricle-long-upload")

    async def post(self, request: Request) -> Response:
        caller, most = request.scope[CALLER], self._largest + FIELDS_BYTES
        try:
            size = int(request.headers.get("content-length", most))
            if size > most:
                raise self._too_large()
            places = -(-size * (MOST_UPLOADS // MOST_LARGE_UPLOADS) // most)
            with self._capacity.hold(caller, max(places, 1)):
                asked, upload = await self._receive(request, size)
                work = asyncio.create_task(self._transcribe(caller, asked, upload))
                gone = asyncio.create_task(_disconnection(request))
                try:
                    await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
                    if work.done():
                        return work.result()
                    raise ClientDisconnect
                finally:
                    work.cancel()
                    gone.cancel()
                    upload.abandon()
        except ClientDisconnect:
            return Response(status_code=499)
        except Exception as error:
            return as_refusal(error).response()

    async def _receive(self, request: Request, size: int) -> tuple[UploadFields, Upload]:
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise Refusal(400, "invalid_form", "Send the recording as multipart/form-data.")
        parser = MultiPartParser(request.headers, self._body(request, size), max_files=1)
        parser.spool_max_size = 2 * size  # So that no recording is written to a temporary file.
        try:
            async with asyncio.timeout(SLOWEST_SECONDS):
                form = await parser.parse()
        except MultiPartException as error:
            raise Refusal(400, "invalid_form", error.message) from None
        except TimeoutError:
            raise Refusal(408, "timeout", "The upload stalled.") from None
        try:
            if not isinstance(file := form.get("file"), UploadFile):
                raise Refusal(400, "missing_file", "Send the recording as the part `file`.", "file")
            if (file.size or 0) > self._largest:
                raise self._too_large()
            granularities = {"timestamp_granularities": form.getlist("timestamp_granularities[]")}
            return UploadFields.of({**form, **granularities}), Upload(await file.read())
        finally:
            await form.close()

    async def _body(self, request: Request, size: int) -> AsyncGenerator[bytes]:
        chunks = request.stream()
        with suppress(StopAsyncIteration):
            while size >= 0:
                chunk = await asyncio.wait_for(anext(chunks), STALLED_SECONDS)
                size -= len(chunk)
                yield chunk
            raise self._too_large()

    def _too_large(self) -> Refusal:
        message = f"The file is larger than the limit of {self._largest / 1e6:g} MB."
        return Refusal(413, "file_too_large", message, "file")

    async def _transcribe(
        self, caller: str | None, asked: UploadFields, upload: Upload
    ) -> Response:
        engine, loop = self._engine, asyncio.get_running_loop()
        heard: list[Heard] = []
        with engine.open(caller, asked.speaker, asked.language, is_live=False) as source:
            seconds = await loop.run_in_executor(self._readers, upload.stated_seconds)
            readers = self._long_readers if seconds > LONG_SECONDS else self._readers
            lots = upload.lots()
            while lot := await loop.run_in_executor(readers, next, lots, None):
                for result in engine.submit(source, lot):
                    heard += await engine.heard(result)

        def written() -> Response:
            whole = Utterance("upload", bare=True)
            rows = [replace(row, role=None) for row in to_rows([whole], [(whole, heard)])]
            transcript = Transcript(tuple(rows), seconds=upload.seconds)
            language = source.language or source.guess
            return respond(asked.response_format, transcript, language, engine.model.vocabulary)

        return await loop.run_in_executor(self._readers, written)


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
