"""Sharing work out. Without helpers, the same calls do all of it in this process.

The leader sends its helpers an order, does its own part, and gathers their replies. So only the
leader reads the corpus, decides what comes next and writes, and every error is raised there.
"""

import logging
import pickle
import socket
import tempfile
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any

import torch

from auricle.cluster.link import Link
from auricle.cluster.lockstep import Lockstep
from auricle.cluster.parcels import pack
from auricle.errors import AuricleError
from auricle.files import make_private_folder
from auricle.progress import Advance, log
from auricle.whisper.device import choose_device

_helpers: ContextVar[Link | None] = ContextVar("helpers", default=None)


@dataclass(frozen=True)
class _Order:
    work: bytes | None
    """None if it is that of the last order."""
    tasks: dict[int, Any] | None
    """By rank. None for work that is done in lockstep."""
    threads: int = field(default_factory=torch.get_num_threads)


@dataclass
class _Reply:
    result: Any = None
    advanced: float = 0
    warnings: list[str] = field(default_factory=list)
    error: str | None = None

    def advance(self, amount: float) -> None:
        self.advanced += amount


@contextmanager
def helped_by(link: Link | None) -> Iterator[None]:
    """Share work with the link's other processes, which are in `assist`, or with nobody."""
    token = _helpers.set(link)
    try:
        yield
    finally:
        _helpers.reset(token)


def spread[Task, Result](
    work: Callable[[Task, Advance], Result],
    tasks: Sequence[Task],
    advance: Advance,
    ties: Callable[[Task], Iterable[Hashable]] = lambda _: (),
) -> Iterator[tuple[int, Result]]:
    """Each task's number and result. A process keeps one copy of `work` for all of its tasks.

    Tasks with any of their `ties` in common go to one process, in their order. The caller must
    share out nothing else until it has the last result.
    """
    link = _helpers.get()
    for turn, (own, *others) in enumerate(zip_longest(*_hands(tasks, ties))):
        theirs = {rank: n for rank, n in enumerate(others, start=1) if n is not None}
        if link:
            given = {rank: tasks[number] for rank, number in theirs.items()}
            link.broadcast(_Order(None if turn else pack(work), given))
        result, replies = _take_part(link, partial(work, tasks[own], advance))
        yield own, result
        for rank, number in theirs.items():
            advance(replies[rank].advanced)
            yield number, replies[rank].result


def spread_with_next[Task, Result](
    work: Callable[[tuple[Task, Task | None], Advance], Result],
    tasks: Sequence[Task],
    advance: Advance,
    ties: Callable[[Task], Iterable[Hashable]],
) -> Iterator[tuple[int, Result]]:
    """As `spread`, but each task comes with the one that its process gets next, if any."""
    following = {n: tasks[after] for hand in _hands(tasks, ties) for n, after in pairwise(hand)}
    pairs = [(task, following.get(number)) for number, task in enumerate(tasks)]
    return spread(work, pairs, advance, lambda pair: ties(pair[0]))


def _hands[Task](
    tasks: Sequence[Task], ties: Callable[[Task], Iterable[Hashable]]
) -> list[list[int]]:
    link = _helpers.get()
    return deal(list(map(ties, tasks)), link.size) if link else [list(range(len(tasks)))]


def deal(ties: Sequence[Iterable[Hashable]], processes: int) -> list[list[int]]:
    """The numbers of each process's tasks. The first has the most."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and one process needs none.

    tied, first = DisjointSet(range(len(ties))), dict[Hashable, int]()
    for number, own in enumerate(ties):
        for tie in own:
            tied.merge(first.setdefault(tie, number), number)
    hands: list[list[int]] = [[] for _ in range(processes)]
    for chain in sorted(tied.subsets(), key=len, reverse=True):
        min(hands, key=len).extend(chain)
    return sorted(map(sorted, hands), key=len, reverse=True)


def together[Result](work: Callable[[Lockstep], Result]) -> Result:
    """Run `work` in all processes at once, and give the leader's result."""
    if link := _helpers.get():
        link.broadcast(_Order(pack(work), None))
    result, _ = _take_part(link, partial(Lockstep(link).run, work))
    return result  # type: ignore[return-value]  # It is None only where an error was raised.


def _take_part[Result](link: Link | None, own: Callable[[], Result]) -> tuple[Result, list[_Reply]]:
    try:
        with helped_by(None):
            result = own()
    finally:
        replies: list[_Reply] = link.gather(_Reply()) if link else []
    for warning in dict.fromkeys(warning for reply in replies for warning in reply.warnings):
        log.warning("%s", warning)
    for reply in replies:
        if reply.error:
            raise AuricleError(reply.error)
    return result, replies


def assist(link: Link) -> Any:
    """Carry out the leader's orders until it sends anything else, which is returned."""

    def pass_on(record: logging.LogRecord) -> bool:
        if record.levelno == logging.WARNING:
            reply.warnings.append(record.getMessage())
        return record.levelno > logging.WARNING

    def work(*arguments: object) -> object:
        return unpack()(*arguments)  # Unpacked as part of the work, since loading a model may fail.

    log.setLevel(logging.WARNING)
    log.addFilter(pass_on)
    while isinstance(order := link.broadcast(), _Order):
        reply = _Reply()
        if order.work:
            unpack: Callable[[], Any] = cache(partial(pickle.loads, order.work))
        try:
            choose_device("cpu", order.threads)
            if order.tasks is None:
                Lockstep(link).run(work)
            elif link.rank in order.tasks:
                reply.result = work(order.tasks[link.rank], reply.advance)
        except Exception as error:
            cause = error if isinstance(error, AuricleError | OSError) else traceback.format_exc()
            reply.error = f"In process {link.rank}, on {socket.gethostname()}: {cause}"
        link.gather(reply)
    return order


def require_shared(paths: Iterable[Path]) -> None:
    if _helpers.get():
        together(partial(_look_for, list(paths)))


def require_shared_folder(folder: Path) -> None:
    """Another machine's own folder of the same name is not enough."""
    if _helpers.get():
        make_private_folder(folder)
        with tempfile.TemporaryDirectory(prefix=".shared-", dir=folder) as marker:
            require_shared([Path(marker).absolute()])


def _look_for(paths: Sequence[Path], _: Lockstep) -> None:
    for path in paths:
        if not path.exists():
            raise AuricleError(
                f"There is no {path}. Every machine must see the same {path.parent}, at that path."
            )
