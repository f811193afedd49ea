"""`review`: the page on which a transcriber corrects the model's text."""

import os
import secrets
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from auricle.reviewing.opening import open_desk
from auricle.server.hosting import host_app
from auricle.server.review_api import review_app

HOST = "127.0.0.1"


def review(
    source: str | os.PathLike[str],
    *,
    port: int = 0,
    on_ready: Callable[[str], None] = print,
    stop: threading.Event | None = None,
    **options: Any,
) -> None:
    """Serve the page for a run, a corpus or a folder of transcripts, until Ctrl-C or `stop`.

    `on_ready` gets its link. The `options` are the command's.
    """
    # Everyone who is logged in to this machine can reach the port.
    token = secrets.token_urlsafe(24)
    with closing(open_desk(source, **options)) as desk:
        host_app(
            review_app(desk),
            host=HOST,
            port=port,
            tokens=[token],
            on_ready=lambda url: on_ready(f"{url}/?token={token}"),
            stop=stop,
        )
