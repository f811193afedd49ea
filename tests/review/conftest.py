import shutil
from contextlib import ExitStack, closing

import pytest

from auricle import Utterance, Word
from auricle.corpus.audio import duration
from auricle.recognition.output import Output
from auricle.reviewing.opening import open_desk

SAID = [
    ("S1", 0.2, 4.2, "what do you see"),
    ("S2", 4.4, 6.8, "the boy is on a stall"),
    ("S2", 7.0, 9.0, "he <img src=x onerror=alert(1)> falls"),
    ("S1", 9.5, 10.5, "anything else"),
    ("S3", 40.0, 42.0, "the water runs over"),
]
ROLES = {"S1": "investigator", "S2": "participant"}


@pytest.fixture
def model_rows():
    """Rows as a model gives them. It doubts the word `stall`."""

    def rows(audio, said=SAID):
        for number, (speaker, start, end, text) in enumerate(said, 1):
            step = (end - start) / len(text.split())
            words = tuple(
                Word(w, round(start + n * step, 3), round(start + (n + 1) * step, 3), sureness)
                for n, w in enumerate(text.split())
                for sureness in [0.3 if w == "stall" else 0.95]
            )
            name, role = f"{audio.stem}/{speaker}", ROLES.get(speaker)
            marks = {"language": "en", "words": words, "role_guessed": bool(role)}
            id = f"{audio.stem}-{number:04}"
            yield Utterance(id, audio, start, end, name, role, text, "model", **marks)

    return lambda *arguments: list(rows(*arguments))


@pytest.fixture
def transcribed(tmp_path, sample, model_rows):
    """Write, or write anew, the folder that `transcribe` would for `in/visit.opus`."""
    audio = tmp_path / "in" / "visit.opus"
    audio.parent.mkdir()
    shutil.copy(sample / "s01.opus", audio)

    def write(said=SAID):
        rows, output = model_rows(audio, said), Output(tmp_path / "out", ["cha"])
        output.plan({audio: rows}, {audio: str(said)}, {audio.parent})
        output.add({audio: rows}, {audio: str(said)})
        output.save(rows)
        output.write_formats({audio: duration(audio)})
        return output.folder

    return write


@pytest.fixture
def desk_at():
    with ExitStack() as stack:
        yield lambda path, **options: stack.enter_context(closing(open_desk(path, **options)))


@pytest.fixture
def correct():
    def correct(desk, index, text=None, speaker=None, sheet=0):
        line = desk.lines(sheet)[index]
        return desk.correct(sheet, line.seen, text, speaker)

    return correct
