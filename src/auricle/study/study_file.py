"""Reading a study file. docs/studies.md gives its keys."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from auricle.adaptation.recipe import NAMED, Recipe, faults
from auricle.corpus.text import read_lines
from auricle.errors import AuricleError
from auricle.study.plan import Corpora, Method, Study, System

Keys = dict[str, Any]

_BACKSLASHES = "Put a path that has backslashes in single quotes."
_LISTS = ("seeds", "show", "exclude")


def load_study(file: Path, changes: Mapping[str, Any] | None = None) -> Study:
    """`changes` holds keys of [corpus] and [all], which win over the file's."""
    with _blaming(str(file)):
        content, changes = _read(file), changes or {}
        corpus, common = _table(content, "corpus"), _table(content, "all")
        if "dev" in changes:  # Another corpus's test sets would pass for this one's.
            corpus = {key: value for key, value in corpus.items() if key not in ("eval", "other")}
        for key, value in changes.items():
            (corpus if key in Corpora.model_fields else common)[key] = value
        _refuse_unset_variables(corpus)

        entries = content.pop("system", None)
        if not entries or not isinstance(entries, list) or "systems" in content:
            raise AuricleError("it needs at least one [[system]], spelt so")
        sweep = dict(_flattened(_table(content, "sweep")))
        rest = {key: value for key, value in content.items() if key != "all"}
        study = Study.model_validate(
            {"title": file.stem} | rest | {"corpus": corpus, "sweep": sweep}
        )
        systems = _systems(entries, common, study.sweep)
        for name in filter(None, (study.baseline, *(study.gap or ()))):
            if not any(each.name == name and each.method for each in systems):
                raise AuricleError(f"no system that is run has the name {name!r}")
        return study.model_copy(update={"systems": systems})


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise AuricleError(f"{place}: {faults(error)}") from error
    except AuricleError as error:
        is_named = str(error).startswith(f"{place}:")
        raise AuricleError(error if is_named else f"{place}: {error}") from error


def _read(file: Path, included: bool = False) -> Keys:
    """With each path taken from the folder of the file that gives it."""
    text = "\n".join(read_lines(file))
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = _BACKSLASHES if "\\" in text else ""
        raise AuricleError(f"{file}: {error}. {hint}") from error

    def located(path: Any) -> Any:
        if isinstance(path, dict):
            return {name: located(each) for name, each in path.items()}
        if not isinstance(path, str):
            return path
        if not path or any(character < " " for character in path):
            raise AuricleError(f"{file}: {path!r} is no path. {_BACKSLASHES * bool(path)}")
        return file.parent / os.path.expandvars(os.path.expanduser(path))  # noqa: PTH111

    corpus, entries = _table(content, "corpus"), content.get("system")
    for key in corpus.keys() & {"train", "dev", "eval", "other", "recordings"}:
        corpus[key] = located(corpus[key])
    systems = [_table(content, "all"), *(entries if isinstance(entries, list) else ())]
    for keys in (each for each in systems if isinstance(each, dict)):
        if keys.get("recipe", "stock") not in ("stock", *NAMED):
            keys["recipe"] = located(keys["recipe"])
        if isinstance(model := located(keys.get("model")), Path) and model.is_dir():
            keys["model"] = str(model)
    for keys in (each for each in (content, corpus, *systems) if isinstance(each, dict)):
        keys |= {key: [keys[key]] for key in _LISTS if not isinstance(keys.get(key, []), list)}

    if "include" not in content:
        return content
    if included:
        raise AuricleError(f"{file} is included, and so cannot include another file")
    return _merged(_read(located(str(content.pop("include"))), included=True), content)


def _refuse_unset_variables(corpus: Keys) -> None:
    for _, value in _flattened(corpus):
        if isinstance(value, Path) and not value.exists():
            for part in (part for part in value.parts if part.startswith("$")):
                raise AuricleError(f"its corpus is in {part}, and that variable is not set")


def _table(content: Keys, key: str) -> Keys:
    table = content.get(key, {})
    if not isinstance(table, dict):
        raise AuricleError(f"{key} must be a table, as in [{key}]")
    return table


def _merged(first: Keys, second: Keys) -> Keys:
    merged = dict(first)
    for key, value in second.items():
        both = isinstance(value, dict) and isinstance(first.get(key), dict)
        merged[key] = _merged(first[key], value) if both else value
    return merged


def _flattened(keys: Keys) -> Iterator[tuple[str, Any]]:
    """Each value under its dotted name."""
    for key, value in keys.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", each) for inner, each in _flattened(value))
        else:
            yield key, value


def _nested(name: str, value: Any) -> Keys:
    first, *inner = name.split(".")
    return {first: reduce(lambda within, key: {key: within}, reversed(inner), value)}


def _systems(entries: list[Any], common: Keys, sweep: Mapping[str, list[float]]) -> list[System]:
    given: dict[str, Keys] = {}
    systems: list[System] = []
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, dict) or "name" not in entry:
            raise AuricleError(f"[[system]] number {number} has no name")
        name = str(entry["name"])
        with _blaming(f"system {name}"):
            if name in given or any(name == each.name for each in systems):
                raise AuricleError("an earlier system has the same name")
            if not isinstance(cited := entry.pop("cited", False), bool):
                raise AuricleError("cited must be true or false, without quotes")
            if cited:
                systems.append(System.model_validate(entry | {"method": None}))
                continue
            if "like" in entry:
                like = str(entry.pop("like"))
                if like not in given:
                    raise AuricleError(f"like names no earlier system that is run: {like!r}")
                inherited = {k: v for k, v in given[like].items() if k not in ("about", "paper")}
                entry = _merged(inherited, entry)
            given[name] = entry
            points = [
                _nested(key, value) | {"swept": value}
                for key, values in sweep.items()
                for value in values
                if key not in dict(_flattened(entry))
            ]
            systems += [_system(_merged(_merged(common, entry), each)) for each in points or [{}]]
    return systems


def _system(keys: Keys) -> System:
    """Whatever is neither the system's key nor its method's is its recipe's."""
    own = {key: keys.pop(key) for key in System.model_fields.keys() & keys.keys() - {"method"}}
    base = str(keys.pop("recipe", "default"))
    method = {key: keys.pop(key) for key in Method.model_fields.keys() & keys.keys() - {"beam"}}
    recipe = Recipe.load("default" if base == "stock" else base).replace(**keys)
    trained = None if base == "stock" else recipe
    return System(**own, method=Method(**method, recipe=trained, beam=recipe.beam))
