"""Who may reach a server, over HTTP or a WebSocket.

A token comes as `Authorization: Bearer TOKEN` or as `?token=TOKEN`. A browser that opens
`/?token=TOKEN` is sent on to `/~KEY/`, under which the whole app answers for that token until the
server stops. So **a page must use relative URLs**, and then needs no code for tokens. A cookie
would not do, because browsers send it to every other port of the host as well.
"""

import hashlib
import ipaddress
import re
import secrets
import socket
from collections.abc import Collection
from contextlib import suppress

from starlette.datastructures import URL, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from auricle.server.refusal import Refusal

CALLER = "auricle.caller"
"""The scope's key for a digest of the caller's token. It holds None if they gave none.

On a server that has no tokens any will do, and still tells one caller from another.
"""

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_KEYED = re.compile(r"/~[\w-]+(?=/)")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def caller_of(token: str) -> str:
    return hashlib.sha256(f"auricle caller {token}".encode(errors="replace")).hexdigest()


def guard(
    app: ASGIApp,
    *,
    host: str,
    tokens: Collection[str],
    names: Collection[str] = (),
    public: Collection[str] = (),
) -> ASGIApp:
    """`app`, for requests that are addressed to this server and, if there are `tokens`, bear one.

    `names` are further host names that it is reached by. The `public` paths need no token.
    """
    own = {name.lower() for name in (host, *names)}
    if not is_loopback(host):
        own.add(socket.gethostname().lower())
    prefixes = {caller_of(token): f"/~{secrets.token_urlsafe(18)}" for token in tokens}
    # Digests are looked up, so that the time a comparison takes gives no secret away.
    callers = {caller_of(prefix): caller for caller, prefix in prefixes.items()}

    def admit(request: HTTPConnection) -> ASGIApp:
        scope = request.scope
        _check_host(request, own)
        _check_origin(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        linked = request.query_params.get("token", "").replace(" ", "+")
        token = bearer.strip() if scheme.lower() == "bearer" else linked
        scope[CALLER] = caller = caller_of(token) if token else None
        if not tokens or scope["path"] in public:
            return app
        if (keyed := _KEYED.match(scope["path"])) and caller_of(keyed[0]) in callers:
            caller, scope["root_path"] = callers[caller_of(keyed[0])], keyed[0]
        if caller is None or caller not in prefixes:
            message = "The token is missing or wrong. In a browser, open the server's printed link."
            raise Refusal(401, "invalid_api_key", message)
        scope[CALLER] = caller
        if linked and scope["path"] == "/" and scope.get("method") == "GET":
            page = URL(path=f"{prefixes[caller]}/", query=request.url.query)
            return RedirectResponse(page.remove_query_params("token"), 303)
        return app

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await app(scope, receive, send)
            return

        async def with_headers(message: Message) -> None:
            if message["type"].endswith("http.response.start"):
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            answer = admit(HTTPConnection(scope))
        except Refusal as refusal:
            answer = refusal.response()
        await answer(scope, receive, with_headers)

    return guarded


def _check_host(request: HTTPConnection, own: Collection[str]) -> None:
    """A foreign site can point its own name at this machine. Any port may be a tunnel's."""
    found = _HOST.fullmatch(",".join(request.headers.getlist("host")).lower())
    name = found and (found[1] or found[2])
    reached_at = (request.scope.get("server") or [None])[0]
    if not name or not (is_loopback(name) or name in own or name == reached_at):
        message = "The Host header does not name this server. `serve --allow-host` adds a name."
        raise Refusal(403, "foreign_host", message)


def _check_origin(request: HTTPConnection) -> None:
    headers = request.headers
    own = {f"{scheme}://{headers['host'].lower()}" for scheme in ("http", "https")}
    # A browser sends no Origin for an <audio> or a <script>, but does say whose it is.
    is_embedded = (
        headers.get("sec-fetch-site") in ("cross-site", "same-site")
        and headers.get("sec-fetch-dest") != "document"
    )
    if is_embedded or any(origin.lower() not in own for origin in headers.getlist("origin")):
        raise Refusal(403, "foreign_origin", "Pages from other sites may not use this server.")
