"""What Auricle has written in an output folder: names and digests, and no text."""

import hashlib
import json
from pathlib import Path

from pydantic import BaseModel

from auricle.files import file_digest, write_atomically
from auricle.store.versions import refuse_newer

FORMAT = 1
LEDGER = ".finished.json"
DIGEST_LENGTH = 24


class Entry(BaseModel):
    name: str
    written: dict[str, str] = {}
    """Each digest that the recording's lines have had, with the key of what made them."""


class Ledger(BaseModel):
    format: int = FORMAT
    recordings: dict[str, Entry] = {}
    """By the path from the folder to the recording."""
    files: dict[str, list[str]] = {}
    """The digests that each file has had."""


def read_ledger(folder: Path) -> Ledger | None:
    """None if it is missing or damaged. Every file in the folder is then a person's."""
    try:
        content = json.loads((folder / LEDGER).read_bytes())
        refuse_newer(folder, dict(content).get("format", FORMAT), FORMAT)
        return Ledger.model_validate(content)
    except FileNotFoundError, ValueError, TypeError:
        return None


def write_ledger(folder: Path, ledger: Ledger) -> None:
    write_atomically(folder / LEDGER, json.dumps(ledger.model_dump()))


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def digest_on_disk(file: Path) -> str | None:
    return file_digest(file)[:DIGEST_LENGTH] if file.exists() else None
