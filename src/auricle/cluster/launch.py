"""Running a command as one of torchrun's processes."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

from auricle.cluster.link import Link
from auricle.cluster.team import assist, helped_by


def launch(command: Callable[[], object]) -> NoReturn:
    """The first process runs the command and the others help. All exit with its status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for gloo to return.
    link = Link()
    status = assist(link) if link.rank else link.broadcast(_lead(link, command))
    link.close()
    os._exit(status)  # A gloo thread that is tidying up aborts Python's own shutdown.


def _lead(link: Link, command: Callable[[], object]) -> int:
    """All is printed here, since torchrun kills the rest once a process exits with an error."""
    try:
        with helped_by(link):
            command()
    except SystemExit as stop:
        return int(stop.code or 0)
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0
