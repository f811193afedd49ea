"""Refusing work that there is no room for, before it takes any."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from auricle.server.refusal import Refusal

LARGEST_SHARE = 0.75


@dataclass
class Capacity:
    what: str
    total: int
    is_shared: bool
    """Whether several tokens share it, so that no one of them may take it all."""
    _held: Counter[str | None] = field(default_factory=Counter)

    @contextmanager
    def hold(self, caller: str | None, amount: int = 1) -> Iterator[None]:
        own = self._held[caller]
        if self.is_shared and own and own + amount > LARGEST_SHARE * self.total:
            message = f"This token has too many {self.what} under way. Try again shortly."
            raise Refusal(429, "rate_limit_exceeded", message)
        if self._held.total() + amount > self.total:
            message = f"The server has too many {self.what} under way. Try again shortly."
            raise Refusal(503, "overloaded", message)
        self._held += Counter({caller: amount})
        try:
            yield
        finally:
            self._held -= Counter({caller: amount})
