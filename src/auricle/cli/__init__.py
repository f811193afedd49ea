"""The command line. Each command imports its work when it runs, so that `--help` is quick."""

import io
import logging
import os
import re
import signal
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from auricle.cli import (
    adapt,
    check,
    demo,
    export,
    profiles,
    prune,
    review,
    score,
    serve,
    split,
    study,
    transcribe,
)
from auricle.errors import AuricleError

app = typer.Typer(
    help="Adapt Whisper to a mostly untranscribed collection of speech, and transcribe with it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    check.check,
    split.split,
    adapt.adapt,
    transcribe.transcribe,
    score.score,
    study.study,
    review.review,
    serve.serve,
    export.export,
    prune.prune,
):
    # Typer would cut the first sentence short in the list of commands.
    app.command(short_help=re.split(r"(?<=\.)\s", command.__doc__ or "")[0])(command)
app.add_typer(profiles.app, name="profiles")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"auricle {version('auricle')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up for each message, because a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # Never so on Windows or macOS.
        # File names are UTF-8, as the manifests that give them are, whatever the locale says.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # As a script's background job has it.
        signal.signal(signal.SIGINT, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("auricle")
    log.setLevel(logging.INFO)
    log.addHandler(_Stderr())
    # On Windows, Typer would expand a pattern that stands alone, even if it was in quotes.
    sys.argv = "\0".join(sys.argv).replace("\0--exclude\0", "\0--exclude=").split("\0")
    is_one_of_several = "TORCHELASTIC_RUN_ID" in os.environ and os.getenv("WORLD_SIZE", "1") != "1"
    _reporting_errors(_under_torchrun if is_one_of_several else app)


def _interrupt(*_: object) -> NoReturn:
    """Ctrl-C ends quietly, also where a library turns it into another error or passes over it."""

    def leave(*_: object) -> NoReturn:
        os._exit(128 + signal.SIGINT)

    sys.excepthook = sys.unraisablehook = leave
    raise KeyboardInterrupt


def _reporting_errors(command: Callable[[], object]) -> None:
    try:
        command()
    except (AuricleError, OSError) as error:
        logging.getLogger("auricle").error("Error: %s", error)
        sys.exit(2)


def _under_torchrun() -> None:
    from auricle.cluster.launch import launch

    def command() -> None:
        if sys.argv[1:2] not in (["adapt"], ["transcribe"]):
            raise AuricleError(
                "Only adapt and transcribe run under torchrun. Run this one as plain `auricle`."
            )
        app()

    launch(lambda: _reporting_errors(command))
