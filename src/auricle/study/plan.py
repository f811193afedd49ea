"""A study as data: its speech, its systems, and what to compare."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from auricle.adaptation.recipe import Recipe
from auricle.whisper.defaults import DEFAULT_BEAM, DEFAULT_MODEL

Share = Annotated[float, Field(gt=0, le=1)]
Seed = Annotated[int, Field(ge=0)]
Embedding = Literal["i-vector", "x-vector", "ecapa"]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Method(_Settings):
    """All that a system's transcripts depend on, besides the speech and the seed."""

    model: str = DEFAULT_MODEL
    recipe: Recipe | None = Recipe()
    """None is the stock model."""
    beam: int = DEFAULT_BEAM
    labelled_speakers: Share = 1
    training_speakers: Share = 1
    speakers_seed: Seed | None = None
    adapt: Literal["none", "batch", "online", "control", "corrected"] = "none"
    adaptation_share: Share = 1
    residual_adapter: bool = False
    embedding: Embedding | None = None
    embedding_steps: int = Field(default=1500, ge=40)

    @property
    def is_online(self) -> bool:
        return self.adapt in ("online", "control")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.recipe is None and self.adapt != "none":
            raise ValueError('the stock model needs adapt = "none"')
        if self.embedding and not self.is_online:
            raise ValueError('embedding needs adapt = "online"')
        if self.residual_adapter and self.adapt not in ("batch", "corrected"):
            raise ValueError('residual_adapter needs adapt = "batch"')
        if self.residual_adapter and self.recipe and self.recipe.speaker_prompts:
            raise ValueError("residual_adapter needs speaker_prompts = false")
        if self.adaptation_share < 1 and self.adapt in ("none", "corrected"):
            raise ValueError('adaptation_share needs adapt = "batch" or "online"')
        return self


class System(_Settings):
    name: str = Field(min_length=1)
    about: str = ""
    seeds: tuple[Seed, ...] = Field(default=(0,), min_length=1)
    paper: dict[str, float] = {}
    """Published error rates, by corpus."""
    method: Method | None
    """None for a result that is only cited."""
    swept: float | None = None
    """Its value of the key that the study sweeps."""

    @field_validator("seeds")
    @classmethod
    def _differ(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is given twice")
        return seeds


class Corpora(_Settings):
    train: Path
    dev: Path
    eval: Path | None = None
    other: dict[str, Path] = {}
    language: str
    exclude: tuple[str, ...] = ()
    recordings: Path | None = None

    @property
    def tests(self) -> dict[str, Path]:
        return {"dev": self.dev, **({"eval": self.eval} if self.eval else {}), **self.other}

    @field_validator("other")
    @classmethod
    def _own_names(cls, other: dict[str, Path]) -> dict[str, Path]:
        if other.keys() & {"dev", "eval"}:
            raise ValueError("dev and eval have keys of their own")
        return other


class Study(_Settings):
    title: str
    corpus: Corpora
    baseline: str | None = None
    gap: tuple[str, str] | None = None
    show: tuple[Literal["speed", "ranks", "voices"], ...] = ("speed",)
    sweep: dict[str, Annotated[list[float], Field(min_length=1)]] = Field({}, max_length=1)
    systems: list[System] = []
