"""The defaults that the command line shows in its help, and the tokens that a server accepts."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from auricle.corpus.text import UnreadableError, read_lines
from auricle.errors import AuricleError

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000
DEFAULT_UPLOAD_MB = 100
DEFAULT_STREAMS = 16
DEFAULT_LIVE_BEAM = 1
TOKEN_VARIABLE = "AURICLE_TOKEN"
SHORTEST_TOKEN = 16
_COMMENT = re.compile(r"(^|\s)#.*")


def read_tokens(given: str | Iterable[str], file: str | os.PathLike[str] | None) -> set[str]:
    """Those given, those in the file and those in the environment."""
    tokens = {given} if isinstance(given, str) else set(given)
    tokens.update(os.environ.get(TOKEN_VARIABLE, "").split())
    if file is not None:
        try:
            lines = [_COMMENT.sub("", line).strip() for line in read_lines(Path(file))]
        except UnreadableError as error:
            raise AuricleError(f"The file of tokens cannot be used. {error}") from error
        if not any(lines):
            raise AuricleError(f"{file} holds no token.")
        tokens.update(filter(None, lines))
    if not all(len(t) >= SHORTEST_TOKEN and all("!" <= c <= "~" for c in t) for t in tokens):
        raise AuricleError(
            f"A token needs at least {SHORTEST_TOKEN} ASCII characters, and no spaces. "
            "`openssl rand -hex 16` makes one."
        )
    return tokens
