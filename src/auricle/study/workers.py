"""Running calls in several processes, which stop when this one does."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from typing import Any, Self

from auricle.errors import AuricleError
from auricle.progress import log


class Workers:
    """With one job, the calls run in this process."""

    def __init__(self, jobs: int) -> None:
        self._pool = None
        if jobs > 1:
            context = multiprocessing.get_context("spawn")
            watched, self._lifeline = context.Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(jobs, context, _start, (watched,))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._lifeline.close()
            self._pool.shutdown(cancel_futures=True)

    def run[Key, Result](
        self, calls: Mapping[Key, Callable[[], Result]]
    ) -> Iterator[tuple[Key, Result | AuricleError]]:
        """Each call's result or error, as it finishes."""
        if not self._pool:
            yield from ((key, _attempt(call)) for key, call in calls.items())
            return
        try:
            with _deaf_to_ctrl_c():
                futures = {self._pool.submit(_attempt, call): key for key, call in calls.items()}
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        except BrokenProcessPool as error:
            raise AuricleError(
                "A job was killed, perhaps for want of memory. Run the command again, with fewer "
                "--jobs, and it goes on where it stopped."
            ) from error


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process that is started meanwhile inherits this, long before `_start` runs in it."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # No other may set a handler.
            stack.callback(
                signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN)
            )
        yield


def _attempt[Result](call: Callable[[], Result]) -> Result | AuricleError:
    try:
        return call()
    except (AuricleError, MemoryError, RuntimeError) as error:  # torch's errors are the last.
        return AuricleError(str(error) or "out of memory")


def _start(lifeline: Any) -> None:
    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    log.setLevel(logging.ERROR)
    threading.Thread(target=watch, daemon=True).start()
