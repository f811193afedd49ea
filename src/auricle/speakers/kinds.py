"""Settings that say which class they are of, so that a stored adapter can be built again."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from auricle.errors import AuricleError


class Kind(BaseModel):
    """The names of subclasses are stored in runs, and so must stay."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    _known: ClassVar[dict[str, type[Kind]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Kind._known[cls.__name__] = cls

    def stored(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **self.model_dump()}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        settings = dict(stored)
        found = Kind._known.get(settings.pop("kind"))
        if found is None or not issubclass(found, cls):
            raise AuricleError(f"This model needs {stored['kind']}, which is not part of a run.")
        return found.model_validate(settings)
