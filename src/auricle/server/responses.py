"""Transcripts in the shapes of OpenAI's responses, and of a stream's messages."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from starlette.responses import JSONResponse, PlainTextResponse, Response

from auricle.corpus.transcripts.captions import to_srt, to_vtt
from auricle.corpus.transcripts.timed_words import join_words
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Utterance
from auricle.whisper.tokens import Vocabulary


def respond(
    format: str, transcript: Transcript, language: str | None, vocabulary: Vocabulary
) -> Response:
    rows = transcript.utterances
    text = join_words(row.text or "" for row in rows)
    if format == "text":
        return PlainTextResponse(text + "\n")
    if format == "srt":
        return PlainTextResponse(to_srt(transcript))
    if format == "vtt":
        return PlainTextResponse(to_vtt(transcript), media_type="text/vtt")
    usage = {"type": "duration", "seconds": transcript.seconds}
    body: dict[str, Any] = {"text": text, "usage": usage}
    if format == "verbose_json":
        body |= {
            "task": "transcribe",
            "language": language or "",
            "duration": transcript.seconds,
            "segments": [_segment(number, row, vocabulary) for number, row in enumerate(rows)],
            "words": _words(rows),
            "source": "model",
        }
    return JSONResponse(body)


def described(row: Utterance) -> dict[str, Any]:
    fields = "start", "end", "text", "language", "confidence", "source"
    return {name: getattr(row, name) for name in fields} | {"words": _words([row])}


def _words(rows: Sequence[Utterance]) -> list[dict[str, Any]]:
    return [asdict(word) for row in rows for word in row.words or ()]


def _segment(number: int, row: Utterance, vocabulary: Vocabulary) -> dict[str, Any]:
    text = row.text or ""
    logs = [math.log(max(word.confidence or 0, 1e-4)) for word in row.words or ()]
    return described(row) | {
        "id": number,
        "tokens": vocabulary.encode(text),
        "avg_logprob": round(fmean(logs), 4),
        "compression_ratio": round(len(text.encode()) / len(zlib.compress(text.encode())), 4),
        # Clients require these three. Only speech is decoded, and never by sampling.
        "seek": 0,
        "temperature": 0.0,
        "no_speech_prob": 0.0,
    }
