"""The connection between torchrun's processes."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed
from torch.distributed.rendezvous import rendezvous

from auricle.errors import AuricleError
from auricle.progress import log

SILENCE = timedelta(minutes=5)
"""A process whose heartbeat stops for this long counts as lost. Its work may take any time."""
HEARTBEAT_SECONDS = 2
_FOR_EVER = timedelta(days=365)


class Link:
    """Every process must make the same calls in the same order."""

    def __init__(self) -> None:
        if os.environ.get("LOCAL_WORLD_SIZE") == os.environ["WORLD_SIZE"]:
            # On one machine, gloo need not listen where others can reach it.
            for name in {"lo", "lo0"} & {name for _, name in socket.if_nameindex()}:
                os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
        has_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
        try:
            store, rank, size = next(rendezvous("env://", timeout=SILENCE))
            # After a restart, torchrun's store still holds the addresses of the dead processes.
            attempt = os.getenv("TORCHELASTIC_RESTART_COUNT", "0")
            store = distributed.PrefixStore(attempt, store)  # type: ignore[attr-defined]
            distributed.init_process_group("gloo", None, SILENCE, size, rank, store)
            backend = "cpu:gloo,cuda:nccl" if has_gpus else "gloo"
            self._work: Any = distributed.new_group(timeout=_FOR_EVER, backend=backend)
        except RuntimeError as error:
            raise AuricleError(
                "The processes could not connect. On each machine, set GLOO_SOCKET_IFNAME to the "
                f"network interface that the others can reach. ({error})"
            ) from error
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self._is_closing, self._ending = threading.Event(), threading.Lock()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def broadcast(self, message: object = None) -> Any:
        """The first process's message."""
        messages = [message]
        with self._watched():
            distributed.broadcast_object_list(messages, 0, self._work)
        return messages[0]

    def gather(self, message: object) -> list[Any]:
        """For the first process, each one's message."""
        messages: list[Any] = [None] * self.size
        with self._watched():
            distributed.gather_object(message, None if self.rank else messages, 0, self._work)
        return messages

    def add_up(self, tensor: Tensor) -> Tensor:
        """In place."""
        with self._watched():
            distributed.all_reduce(tensor, group=self._work)
        return tensor

    def close(self) -> None:
        self._is_closing.set()
        self._heart.join()
        distributed.destroy_process_group()

    def _beat(self) -> None:
        closing = 0
        while closing < self.size:
            count = torch.tensor(int(self._is_closing.wait(HEARTBEAT_SECONDS)))
            closing = self.size
            with self._watched():
                distributed.all_reduce(count)
                closing = int(count)

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError:
            if self._is_closing.is_set():  # The work is done, and another has already left.
                return
            # The other thread may be in a call that never returns, and all files survive a kill.
            with self._ending:
                if os.environ["LOCAL_RANK"] == "0":
                    log.error(
                        "Error: Another process was killed, perhaps for want of memory, or its "
                        "machine cannot be reached. Run the command again, with any number of "
                        "processes, and it goes on where it stopped."
                    )
                os._exit(2)
