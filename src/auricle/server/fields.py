"""What a caller may ask for."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, field_validator

from auricle.corpus.audio import SAMPLE_RATE
from auricle.server.refusal import Refusal

LOWEST_RATE, HIGHEST_RATE = 4_000, 192_000
DEFAULT_PAUSE_SECONDS = 0.4


class _Asked(BaseModel):
    speaker: str | None = Field(None, max_length=200)
    language: str | None = Field(None, max_length=20)

    @field_validator("speaker")
    @classmethod
    def _is_a_name(cls, speaker: str) -> str | None:
        if any(character < " " for character in speaker):
            raise ValueError("a name cannot hold control characters")
        return speaker.strip() or None

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate({name: v for name, v in fields.items() if v != ""})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise Refusal(400, "invalid_value", f"{name}: {first['msg']}.", name) from None


class UploadFields(_Asked):
    """OpenAI's other fields, such as `model` and `prompt`, are accepted and change nothing."""

    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    timestamp_granularities: list[Literal["word", "segment"]] = []
    stream: bool = False

    @field_validator("stream")
    @classmethod
    def _is_off(cls, stream: bool) -> bool:
        if stream:
            raise ValueError("only the WebSocket at /v1/audio/stream streams")
        return stream


class StreamFields(_Asked):
    rate: int = Field(SAMPLE_RATE, ge=LOWEST_RATE, le=HIGHEST_RATE)
    pause: float = Field(DEFAULT_PAUSE_SECONDS, ge=0.2, le=5)
