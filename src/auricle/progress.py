"""Progress of long work: a bar on a terminal, otherwise a log line now and then."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

log = logging.getLogger("auricle")

LOG_EVERY_SECONDS = 20

Advance = Callable[[float], None]


@contextmanager
def task(title: str, total: float) -> Iterator[Advance]:
    """Yield a function that takes the amount of work just done.

    Nothing shows unless the `auricle` logger is set to INFO, as the command line sets it.
    """
    console = Console(stderr=True)
    if console.is_terminal and log.isEnabledFor(logging.INFO):
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            identifier = bar.add_task(title, total=total)
            yield lambda amount: bar.advance(identifier, amount)
        return

    started = logged = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, logged
        done += amount
        now = time.monotonic()
        if now - logged >= LOG_EVERY_SECONDS and 0 < done < total:
            logged = now
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            log.info("%s: %.0f%%, %s left", title, 100 * done / total, left)

    yield advance
