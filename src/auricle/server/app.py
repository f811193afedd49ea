"""The routes of `auricle serve`."""

import asyncio
import mimetypes
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from auricle.recognition.speech import LiveDetector
from auricle.server.engine import Engine
from auricle.server.hosting import private_app
from auricle.server.refusal import Refusal
from auricle.server.streams import Streams
from auricle.server.uploads import Uploads

PAGE = Path(__file__).with_name("live_page")
HEALTH, UPLOADS, STREAMS = "/health", "/v1/audio/transcriptions", "/v1/audio/stream"


def make_app(name: str, engine: Engine, uploads: Uploads, streams: Streams) -> FastAPI:
    """It must run behind the guard, which says who the caller is."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        LiveDetector()  # Or the first caller would wait for it to load.
        working = asyncio.create_task(engine.run())
        yield
        working.cancel()

    app = private_app(lifespan=lifespan, redirect_slashes=False)
    app.add_api_route(UPLOADS, uploads.post, methods=["POST"])
    app.add_api_websocket_route(STREAMS, streams.connect)
    # Windows' own table often calls scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/page", StaticFiles(directory=PAGE))
    model = {
        "id": name,
        "object": "model",
        "created": int(time.time()),
        "owned_by": "auricle",
        "language": engine.language,
        "languages": sorted(engine.model.vocabulary.codes),
        "adapts": engine.adapts,
    }

    @app.get("/")
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.api_route(HEALTH, methods=["GET", "HEAD"])
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [model]}

    @app.get("/v1/models/{asked:path}")
    async def one_model(asked: str) -> dict[str, Any]:
        if asked != name:
            raise Refusal(404, "model_not_found", f"The only model here is {name}.", "model")
        return model

    @app.exception_handler(Refusal)
    async def refuse(_: Request, refusal: Refusal) -> Response:
        return refusal.response()

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        message = (
            f"{error.detail}: {request.method} {request.url.path}. "
            f"Recordings are posted to {UPLOADS}, and {STREAMS} is a WebSocket."
        )
        return Refusal(error.status_code, "unknown_url", message).response()

    return app
