"""Speech that waits for a transcriber, with the model's drafts and where the recordings are."""

import json
from pathlib import Path

from pydantic import BaseModel

from auricle.corpus.jsonl import relative_path
from auricle.corpus.utterance import Utterance, Word
from auricle.errors import AuricleError
from auricle.files import write_atomically
from auricle.store.versions import refuse_newer

FORMAT = 1
QUEUE = "queue.json"


class Draft(BaseModel):
    recording: str
    """A digest of its bytes."""
    start: float
    end: float
    channel: int | None = None
    speaker: str | None = None
    role: str | None = None
    language: str | None = None
    text: str
    words: tuple[Word, ...] = ()

    def row(self, audio: Path) -> Utterance:
        fields = {name: value for name, value in self if name != "recording"}
        return Utterance(audio.stem, audio, source="model", **fields)


class Whereabouts(BaseModel):
    relative: str
    """From the queue's folder, which holds while the two move together."""
    absolute: str
    """Which holds while the recording stays."""

    @classmethod
    def of(cls, audio: Path, folder: Path) -> Whereabouts:
        return cls(relative=relative_path(audio, folder.resolve()), absolute=str(audio.absolute()))


class Queue(BaseModel):
    format: int = FORMAT
    recordings: dict[str, Whereabouts]
    speakers: dict[str, dict[str, str | None]] = {}
    """For each recording, everyone who is heard in it, with their role."""
    dev: list[Draft] = []
    doubtful: list[Draft]


def read_queue(path: Path) -> Queue:
    try:
        content = json.loads(path.read_bytes())
        refuse_newer(path, content["format"], FORMAT)
        return Queue.model_validate(content)
    except ValueError, KeyError, TypeError:
        raise AuricleError(
            f"{path} is damaged. Remove it, and run the command that made it again. "
            "The corrections are not in it."
        ) from None


def write_queue(path: Path, queue: Queue) -> None:
    write_atomically(path, json.dumps(queue.model_dump()))
