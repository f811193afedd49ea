"""Running an app on a port, behind the guard. See `guard.py` for what that asks of a page."""

import socket
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp

from auricle.errors import AuricleError
from auricle.server.guard import guard, is_loopback
from auricle.server.parting import politely

MOST_CONNECTIONS = 512
LARGEST_MESSAGE_BYTES = 2**20


def private_app(**options: Any) -> FastAPI:
    """By default, FastAPI hands URLs and errors to whatever collector the environment names."""
    return FastAPI(
        openapi_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        **options,
    )


def listen(host: str, port: int, tokens: Collection[str]) -> socket.socket:
    if not all(tokens):
        raise AuricleError("A token cannot be empty.")
    if not tokens and not is_loopback(host):
        raise AuricleError(f"Other machines could reach {host!r}, so serving there needs a token.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise AuricleError(f"Cannot listen on port {port} of {host}: {reason}") from error


def host_app(
    app: ASGIApp,
    *,
    host: str,
    port: int,
    tokens: Collection[str] = (),
    on_ready: Callable[[str], None],
    names: Collection[str] = (),
    public: Collection[str] = (),
    stop: threading.Event | None = None,
) -> None:
    """Guard `app` and serve it, until Ctrl-C or until `stop` is set. Port 0 takes a free one.

    `on_ready` gets the base URL, which has no final slash. It runs in the server's own thread, so
    it must not wait for a response.
    """

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            shown = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
            shown = f"[{shown}]" if ":" in shown else shown
            on_ready(f"http://{shown}:{listener.getsockname()[1]}")

        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or (stop is not None and stop.is_set())

    config = uvicorn.Config(
        politely(guard(app, host=host, tokens=tokens, names=names, public=public)),
        # Below this level, uvicorn logs URLs, which can hold a token or a speaker's name.
        log_level="warning",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=MOST_CONNECTIONS,
        ws_max_size=LARGEST_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        ws_ping_timeout=None,  # A pong can wait long behind audio that is sent ahead of time.
        timeout_keep_alive=30,  # Longer than clients keep theirs, or the two would race.
        timeout_graceful_shutdown=3,
    )
    with listen(host, port, tokens) as listener, suppress(KeyboardInterrupt):
        # Connections inherit this. Without it, a small message can wait 40 ms for the last one.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        Server(config).run([listener])
