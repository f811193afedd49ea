"""What the review page asks of its desk, as JSON."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from auricle.corpus.naming import shown_name
from auricle.errors import AuricleError
from auricle.reviewing.desk import Conflict, Desk, Line, Seen
from auricle.reviewing.recordings import FORMATS
from auricle.reviewing.sheet import is_checked
from auricle.server.hosting import private_app

PAGE = Path(__file__).with_name("review_page")
# The system's own table can be wrong about scripts, as Windows' often is.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

Name = Annotated[str, Body(embed=True, max_length=200)]
MaybeName = Annotated[str | None, Body(max_length=200)]
Text = Annotated[str, Field(max_length=100_000)]


class _Json(JSONResponse):
    """In ASCII, since a file's name need not be valid Unicode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def review_app(desk: Desk) -> FastAPI:
    app = private_app()
    files = {file.name: file for file in PAGE.iterdir() if file.suffix in _TYPES}

    @app.exception_handler(AuricleError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, Conflict) else 400
        message = re.sub(r"^\[(Errno|WinError) \d+\]", "The disk refused that:", str(error))
        return _Json({"error": {"message": message}}, status)

    def lines(sheet: int, change: str | None = None, key: str | None = None) -> Response:
        shown = [_shown(line) for line in desk.lines(sheet) if key in (None, line.key)]
        return _Json({"change": change, "lines": shown})

    @app.get("/api/desk")
    def overview() -> Response:
        sheets = [
            {"name": sheet.name, "purpose": sheet.purpose, "checked": checked, "total": total}
            for sheet, (checked, total) in zip(desk.sheets, desk.progress(), strict=True)
        ]
        return _Json(
            {"title": desk.title, "sheets": sheets, "formats": FORMATS, "next": desk.next_step}
        )

    @app.get("/api/sheets/{sheet}")
    def read(sheet: int) -> Response:
        return lines(sheet)

    @app.get("/api/sheets/{sheet}/clips/{key}")
    def clip(sheet: int, key: str) -> Response:
        return Response(desk.clip(sheet, key), media_type="audio/wav")

    @app.post("/api/sheets/{sheet}/correct")
    def correct(
        sheet: int,
        line: Annotated[Seen, Body()],
        text: Annotated[Text | None, Body()] = None,
        speaker: MaybeName = None,
    ) -> Response:
        return lines(sheet, desk.correct(sheet, line, text, speaker), line.key)

    @app.post("/api/sheets/{sheet}/cut")
    def cut(
        sheet: int,
        seen: Annotated[tuple[Seen], Body()],
        texts: Annotated[tuple[Text, Text], Body()],
        time: Annotated[float | None, Body()] = None,
    ) -> Response:
        return lines(sheet, desk.cut(sheet, *seen, *texts, time))

    @app.post("/api/sheets/{sheet}/join")
    def join(
        sheet: int,
        seen: Annotated[tuple[Seen, Seen], Body()],
        texts: Annotated[tuple[Text, Text], Body()],
    ) -> Response:
        return lines(sheet, desk.join(sheet, seen, texts))

    @app.post("/api/sheets/{sheet}/add")
    def add(
        sheet: int, seen: Annotated[tuple[Seen], Body()], after: Annotated[bool, Body()]
    ) -> Response:
        return lines(sheet, desk.add(sheet, *seen, after))

    @app.post("/api/sheets/{sheet}/rename")
    def rename(
        sheet: int, name: Name, speaker: MaybeName = None, role: MaybeName = None
    ) -> Response:
        return lines(sheet, desk.rename(sheet, speaker, name, role))

    @app.post("/api/sheets/{sheet}/swap")
    def swap(sheet: int, one: MaybeName = None, other: MaybeName = None) -> Response:
        return lines(sheet, desk.swap(sheet, one, other))

    @app.post("/api/sheets/{sheet}/undo")
    def undo(sheet: int, change: Name) -> Response:
        desk.undo(change)
        return lines(sheet)

    @app.post("/api/sheets/{sheet}/save")
    def save(sheet: int, format: Name) -> Response:
        saved = desk.save(sheet, format)
        return _Json({"files": [*map(str, saved.files)], "spared": [*map(str, saved.spared)]})

    @app.get("/")
    @app.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in files:
            return Response(status_code=404)
        return Response(files[name].read_bytes(), media_type=_TYPES[files[name].suffix])

    return app


def _shown(line: Line) -> dict[str, Any]:
    row = line.row
    return {
        **line.seen._asdict(),
        "file": (row.audio or Path()).name,
        "start": line.place.start,
        "end": line.place.end,
        "untimed": row.untimed,
        "speaker": shown_name(row),
        "speakers": line.speakers,
        "role": row.role,
        "guessed": row.role_guessed,
        "language": row.language,
        "text": row.text or "",
        "checked": is_checked(row),
        "words": [(w.word, w.start, w.end, w.confidence) for w in row.words or ()],
    }
