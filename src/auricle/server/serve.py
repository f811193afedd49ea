"""Serving a model to OpenAI's clients, to live streams and to the microphone page."""

import math
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from auricle.errors import AuricleError
from auricle.progress import log
from auricle.server.guard import is_loopback
from auricle.server.hosting import host_app, listen
from auricle.server.settings import (
    DEFAULT_HOST,
    DEFAULT_LIVE_BEAM,
    DEFAULT_PORT,
    DEFAULT_STREAMS,
    DEFAULT_UPLOAD_MB,
    read_tokens,
)
from auricle.whisper.defaults import DEFAULT_MODEL, WIDEST_BEAM

if TYPE_CHECKING:
    from auricle.recognition.recogniser import Recogniser


def serve(
    model: "str | os.PathLike[str] | Recogniser" = DEFAULT_MODEL,  # noqa: UP037 (for inspect)
    *,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    tokens: str | Iterable[str] = (),
    token_file: str | os.PathLike[str] | None = None,
    allow_hosts: str | Iterable[str] = (),
    profiles: str | os.PathLike[str] | None = None,
    language: str | None = None,
    adapt: Literal["none", "online"] | None = None,
    beam: int | None = None,
    live_beam: int = DEFAULT_LIVE_BEAM,
    max_upload_mb: float = DEFAULT_UPLOAD_MB,
    max_streams: int = DEFAULT_STREAMS,
    device: str | None = None,
    threads: int | None = None,
    on_ready: Callable[[str], None] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Serve until Ctrl-C, or until `stop` is set. `on_ready` gets the base URL.

    The tokens are those given, those in `token_file` and those in `AURICLE_TOKEN`.
    """
    accepted = read_tokens(tokens, token_file)
    names = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
    if names and not accepted:
        raise AuricleError("Other machines reach a server by such a name, so it needs a token.")
    if any("/" in name or name.count(":") == 1 for name in names):
        raise AuricleError("Give a host's name alone, without a scheme or a port.")
    if adapt not in (None, "none", "online"):
        raise AuricleError("A server's adapt must be none or online.")
    if not 1 <= live_beam <= WIDEST_BEAM:
        raise AuricleError(f"The live beam must be from 1 to {WIDEST_BEAM}.")
    if not 0 < max_upload_mb < math.inf or max_streams <= 0:
        raise AuricleError("The limits on uploads and streams must be finite, and above zero.")
    listen(host, port, accepted).close()  # Mistakes are named before the wait for the model.

    from auricle.recognition.recogniser import Recogniser
    from auricle.server.app import HEALTH, make_app
    from auricle.server.engine import Engine
    from auricle.server.streams import Streams
    from auricle.server.uploads import Uploads

    if isinstance(model, Recogniser):
        recogniser, name = model, model.model.checkpoint.name
    else:
        recogniser, name = Recogniser.load(model, device=device, threads=threads), os.fspath(model)
    if Path(name).exists():
        name = Path(name).resolve().name  # Callers have no business with the server's paths.
    mode = adapt or recogniser.live_adaptation
    engine = Engine(recogniser.begin(language, mode, profiles, beam), live_beam)
    uploads = Uploads(engine, round(max_upload_mb * 1e6), len(accepted) > 1)
    streams = Streams(engine, max_streams, len(accepted) > 1)

    def announce(url: str) -> None:
        log.info("Serving %s. Stop with Ctrl-C.", name)
        log.info("  Live captions  %s/%s", url, "?token=YOUR_TOKEN" if accepted else "")
        log.info("  OpenAI's API   %s/v1, for uploads of up to %g MB", url, max_upload_mb)
        if not adapt and not engine.adapts:
            log.info("Adapting online is off: it needs a run made with `adapt --online`.")
        if not is_loopback(host):
            log.warning("Speech and tokens cross the network unencrypted. Put HTTPS in front.")
        if on_ready:
            on_ready(url)

    host_app(
        make_app(name, engine, uploads, streams),
        host=host,
        port=port,
        tokens=accepted,
        on_ready=announce,
        names=names,
        public=[HEALTH],
        stop=stop,
    )
