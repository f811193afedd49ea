"""The WebSocket at `/v1/audio/stream`: samples in, and each utterance out as it ends."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from typing import Any

import av
import numpy as np
from starlette.websockets import WebSocket, WebSocketDisconnect

from auricle.corpus.audio import SAMPLE_RATE, Samples
from auricle.corpus.utterance import Utterance
from auricle.recognition.rows import to_rows
from auricle.server.capacity import Capacity
from auricle.server.decoder import Source
from auricle.server.endpointing import Endpointer, Piece
from auricle.server.engine import Engine, Result
from auricle.server.fields import StreamFields
from auricle.server.guard import CALLER
from auricle.server.refusal import Refusal, as_refusal
from auricle.server.responses import described

MOST_WAITING = 3
"""Utterances of one stream. Beyond that it is not read, and so its sender is slowed."""
LONGEST_LAG_SECONDS = 60
IDLE_SECONDS = 60
_CLOSE_CODES = {400: 1003, 408: 1008, 503: 1013}


class Streams:
    def __init__(self, engine: Engine, most: int, is_shared: bool) -> None:
        self._engine, self._capacity = engine, Capacity("streams", most, is_shared)

    async def connect(self, socket: WebSocket) -> None:
        caller = socket.scope[CALLER]
        with ExitStack() as held, suppress(WebSocketDisconnect, TimeoutError):
            try:
                asked = StreamFields.of(socket.query_params)
                held.enter_context(self._capacity.hold(caller))
                opened = self._engine.open(caller, asked.speaker, asked.language, is_live=True)
                source = held.enter_context(opened)
            except Refusal as refusal:
                await socket.send_denial_response(refusal.response())
                return
            await socket.accept()
            last, code = await _Stream(socket, self._engine, source, asked).run()
            held.close()
            async with asyncio.timeout(IDLE_SECONDS):
                await socket.send_json(last)
                await socket.close(code)


class _Stream:
    def __init__(
        self, socket: WebSocket, engine: Engine, source: Source, asked: StreamFields
    ) -> None:
        self._socket, self._engine, self._source, self._asked = socket, engine, source, asked
        self._results: asyncio.Queue[Result | Refusal | None] = asyncio.Queue(MOST_WAITING)
        self._lag = 0.0
        """How far a sender in real time has been held back."""

    async def run(self) -> tuple[dict[str, Any], int]:
        """The last message to send, and the code to close with."""
        remembers = not self._source.voice.occasion
        ready = {"type": "ready", "adapts": self._engine.adapts, "remembers": remembers}
        await self._socket.send_json(ready)
        tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._tell())]
        try:
            await asyncio.gather(*tasks)
        except WebSocketDisconnect:
            raise
        except Exception as error:
            refusal = as_refusal(error)
            code = _CLOSE_CODES.get(refusal.status, 1011)
            return {"type": "error", "error": refusal.error()}, code
        finally:
            for task in tasks:
                task.cancel()
        return {"type": "done"}, 1000

    async def _listen(self) -> None:
        endpointer, ending = Endpointer(self._asked.pause), None
        try:
            async for samples in _as_samples(self._messages(), self._asked.rate):
                self._lag = max(self._lag - len(samples) / SAMPLE_RATE, 0)
                await self._submit(endpointer.feed(samples))
        except Refusal as refusal:
            if refusal.status == 503:
                raise
            ending = refusal  # What was said before it still gets its text.
        await self._submit(endpointer.finish())
        await self._put(ending)

    async def _messages(self) -> AsyncIterator[bytes]:
        while True:
            try:
                async with asyncio.timeout(IDLE_SECONDS):
                    message = await self._socket.receive()
            except TimeoutError:
                raise Refusal(408, "timeout", f"No audio came for {IDLE_SECONDS} s.") from None
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            if message.get("bytes") is not None:
                yield message["bytes"]
                continue
            with suppress(ValueError, RecursionError):
                if json.loads(message["text"]) == {"type": "end"}:
                    return
            advice = 'Send audio in binary messages, and then {"type": "end"}.'
            raise Refusal(400, "invalid_message", advice)

    async def _submit(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            await self._put(*self._engine.submit(self._source, [piece]))

    async def _put(self, result: Result | Refusal | None) -> None:
        began = time.monotonic()
        try:
            async with asyncio.timeout(LONGEST_LAG_SECONDS - self._lag):
                await self._results.put(result)
        except TimeoutError:
            message = f"The text has fallen {LONGEST_LAG_SECONDS} s behind the speech."
            raise Refusal(503, "overloaded", message) from None
        self._lag += time.monotonic() - began

    async def _tell(self) -> None:
        while result := await self._results.get():
            if isinstance(result, Refusal):
                raise result
            for heard in await self._engine.heard(result):
                span = Utterance("live", start=heard.start, end=heard.end)
                [row] = to_rows([span], [(span, [heard])])
                if row.text:
                    await self._socket.send_json({"type": "utterance", **described(row)})


async def _as_samples(messages: AsyncIterator[bytes], rate: int) -> AsyncIterator[Samples]:
    """From 16-bit mono samples, which may be cut anywhere."""
    resampler, rest = av.AudioResampler("flt", "mono", SAMPLE_RATE), b""

    def resampled(frame: av.AudioFrame | None) -> list[Samples]:
        return [np.asarray(f.to_ndarray()[0], np.float32) for f in resampler.resample(frame)]

    async for message in messages:
        message = rest + message
        whole, rest = np.frombuffer(message, "<i2", len(message) // 2), message[len(message) & ~1 :]
        for start in range(0, len(whole), rate):
            frame = av.AudioFrame.from_ndarray(whole[None, start : start + rate], "s16", "mono")
            frame.sample_rate = rate
            for samples in resampled(frame):
                yield samples
            await asyncio.sleep(0)  # A long message must not hold up the other streams.
    for samples in resampled(None):
        yield samples
