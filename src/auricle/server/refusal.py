"""Saying no over HTTP, in the shape of OpenAI's errors."""

import traceback

from starlette.responses import JSONResponse

from auricle.errors import AuricleError
from auricle.progress import log

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "2"},
    503: {"Retry-After": "2"},
}


class Refusal(AuricleError):
    """`code` is for programs, and `param` names the field at fault."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    def error(self) -> dict[str, str | None]:
        usual = "invalid_request_error" if self.status < 500 else "server_error"
        kind = _TYPES.get(self.status, usual)
        return {"message": str(self), "type": kind, "param": self.param, "code": self.code}

    def response(self) -> JSONResponse:
        return JSONResponse({"error": self.error()}, self.status, _HEADERS.get(self.status))


def as_refusal(error: Exception) -> Refusal:
    """The server's own failure is logged, without a message that might quote what was said."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, AuricleError | OSError):
        log.error("A request failed: %s", error)
    else:
        places = "".join(traceback.format_tb(error.__traceback__))
        log.error("A request failed with %s:\n%s", type(error).__name__, places)
    return Refusal(500, "internal_error", "The server failed. Its log says more.")
