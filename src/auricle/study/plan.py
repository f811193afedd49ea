"""A study file: its speech, its systems, and what to compare. docs/studies.md gives its keys."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from auricle.adaptation.recipe import NAMED, Recipe, faults
from auricle.corpus.text import read_lines
from auricle.errors import AuricleError
from auricle.whisper.defaults import DEFAULT_MODEL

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

    @classmethod
    def load(cls, file: Path, changes: Mapping[str, Any] | None = None) -> "Study":
        """`changes` holds keys of [corpus] and [all], which win over the file's."""
        try:
            content = _read(file)
            for key, value in (changes or {}).items():
                table = "corpus" if key in Corpora.model_fields else "all"
                content[table] = _table(content, table) | {key: value}
            _refuse_unset_variables(_table(content, "corpus"))
            common, entries = _table(content, "all"), content.get("system")
            rest = {key: value for key, value in content.items() if key not in ("all", "system")}
            study = cls.model_validate({"title": file.stem} | rest)
            if not entries or not isinstance(entries, list):
                raise AuricleError("it needs at least one [[system]]")
            systems = _systems(entries, common, study.sweep, file.parent)
            for name in filter(None, (study.baseline, *(study.gap or ()))):
                if not any(each.name == name and each.method for each in systems):
                    raise AuricleError(f"no system that is run has the name {name!r}")
            return study.model_copy(update={"systems": systems})
        except ValidationError as error:
            raise AuricleError(f"{file}: {faults(error)}") from error
        except AuricleError as error:
            named = str(error).startswith(f"{file}:")
            raise AuricleError(error if named else f"{file}: {error}") from error


def _read(file: Path, included: bool = False) -> dict[str, Any]:
    try:
        content = tomllib.loads("\n".join(read_lines(file)))
    except tomllib.TOMLDecodeError as error:
        raise AuricleError(f"{file}: {error}") from error

    def located(path: object) -> object:
        if isinstance(path, dict):
            return {name: located(each) for name, each in path.items()}
        is_text = isinstance(path, str)
        return file.parent / os.path.expandvars(Path(str(path)).expanduser()) if is_text else path

    corpus = _table(content, "corpus")
    for key in corpus.keys() & {"train", "dev", "eval", "other", "recordings"}:
        corpus[key] = located(corpus[key])
    if "include" not in content:
        return content
    if included:
        raise AuricleError(f"{file} is included, and so cannot include another file")
    return _merged(_read(file.parent / str(content.pop("include")), included=True), content)


def _refuse_unset_variables(table: Mapping[str, Any]) -> None:
    for value in table.values():
        if isinstance(value, dict):
            _refuse_unset_variables(value)
        elif isinstance(value, Path) and not value.exists():
            for part in (part for part in value.parts if part.startswith("$")):
                raise AuricleError(f"its corpus is in {part}, and that variable is not set")


def _table(content: Mapping[str, Any], key: str) -> dict[str, Any]:
    table = content.get(key, {})
    if not isinstance(table, dict):
        raise AuricleError(f"{key} must be a table, as in [{key}]")
    return table


def _merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(first)
    for key, value in second.items():
        both = isinstance(value, dict) and isinstance(first.get(key), dict)
        merged[key] = _merged(first[key], value) if both else value
    return merged


def _systems(
    entries: list[Any], common: Mapping[str, Any], sweep: Mapping[str, list[float]], folder: Path
) -> list[System]:
    given: dict[str, dict[str, Any]] = {}
    systems = []
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, dict) or "name" not in entry:
            raise AuricleError(f"[[system]] number {number} has no name")
        name = str(entry["name"])
        try:
            if name in given:
                raise AuricleError("an earlier system has the same name")
            if "like" in entry:
                like = str(entry.pop("like"))
                if like not in given:
                    raise AuricleError(f"like names no earlier system: {like!r}")
                inherited = {k: v for k, v in given[like].items() if k not in ("about", "paper")}
                entry = _merged(inherited, entry)
            given[name] = entry
            points = [
                {key: value, "swept": value}
                for key, values in sweep.items()
                for value in values
                if key not in entry and not entry.get("cited")
            ]
            systems += [_system(_merged(common, entry) | point, folder) for point in points or [{}]]
        except ValidationError as error:
            raise AuricleError(f"system {name}: {faults(error)}") from error
        except AuricleError as error:
            raise AuricleError(f"system {name}: {error}") from error
    return systems


def _system(keys: dict[str, Any], folder: Path) -> System:
    """Whatever is neither the system's key nor its method's is its recipe's."""
    own = {key: keys.pop(key) for key in System.model_fields.keys() & keys.keys() - {"method"}}
    if keys.pop("cited", False):
        return System(**own, method=None)
    base = str(keys.pop("recipe", "default"))
    method = {key: keys.pop(key) for key in Method.model_fields.keys() & keys.keys()}
    if (beside := folder / str(method.get("model", DEFAULT_MODEL))).is_dir():
        method["model"] = str(beside)
    recipe = Recipe.load(
        base if base in NAMED else "default" if base == "stock" else folder / base
    ).replace(**keys)
    return System(**own, method=Method(**method, recipe=None if base == "stock" else recipe))
