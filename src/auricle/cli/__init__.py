"""The command line. Each command imports its work when it runs, so that `--help` is quick."""

import io
import logging
import sys

import typer

from auricle.cli import (
    adapt,
    check,
    demo,
    export,
    profiles,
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
):
    app.command()(command)
app.add_typer(profiles.app, name="profiles")


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up for each message, because a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("auricle")
    log.setLevel(logging.INFO)
    log.addHandler(_Stderr())
    try:
        app()
    except (AuricleError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(2)
