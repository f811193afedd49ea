"""Ending an HTTP request early, in such a way that its client learns why."""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from auricle.server.refusal import Refusal

LINGER_SECONDS = 30


def politely(app: ASGIApp) -> ASGIApp:
    async def polite(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        will_close = "close" in Headers(scope=scope).get("connection", "").lower()
        is_read, status = False, 0

        async def noting() -> Message:
            nonlocal is_read
            message = await receive()
            is_read = not message.get("more_body")
            return message

        async def lingering(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            is_last = message["type"] == "http.response.body" and not message.get("more_body")
            if is_last and will_close and status >= 400 and not is_read:
                # Closing on a client that is still sending would reset it before it has read this.
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(LINGER_SECONDS):
                        while not is_read:
                            await noting()
                message = {"type": "http.response.body"}
            await send(message)

        try:
            await app(scope, noting, lingering)
        except asyncio.CancelledError:  # Which is how uvicorn stops, and would log as a crash.
            if not status:
                refusal = Refusal(503, "stopping", "The server is stopping.")
                await refusal.response()(scope, receive, send)

    return polite
