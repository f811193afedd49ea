"""What docs/privacy.md promises, on a real run and all that is made with it."""

import os
import sys
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

import auricle
from auricle.corpus.audio import read_audio
from auricle.corpus.folder import CORRECTIONS
from auricle.files import file_digest
from auricle.reviewing.opening import open_desk

TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def clinic(tmp_path_factory, utterances, stock):
    """All that the commands write under a umask that hides nothing, and each use of a socket."""
    home = tmp_path_factory.mktemp("clinic")
    train = [*utterances[:2], replace(utterances[6], text=None)]
    steps = {"epochs": 1, "min_steps": 0}
    recipe = auricle.Recipe.load("baseline").replace(
        beam=1, subsets=1, lora_rank=1, supervised=steps, self_training=steps, test_time=steps
    )
    sockets, is_on = [], True
    sys.addaudithook(lambda event, _: is_on and "socket." in event and sockets.append(event))
    umask = os.umask(0)
    try:
        options = {"model": TINY, "language": "en", "recipe": recipe}
        run = auricle.adapt(train, dev=utterances[-1:], out=home / "runs/run", **options)
        auricle.Recogniser.load(run).transcribe(
            utterances[-2], out=home / "all/out", formats="cha", profiles=home / "kept/profiles"
        )
        for folder in (run.path, home / "all/out"):
            with closing(open_desk(folder)) as desk:
                desk.correct(0, desk.lines(0)[0].seen, "good morning", None)
                if folder != run.path:
                    (folder / "s11.txt").write_text("mine")
                    desk.save(0, "srt")
                    (folder / "s11.txt").unlink()
    finally:
        os.umask(umask)
        is_on = False
    return SimpleNamespace(home=home, sockets=sockets)


def test_with_a_cached_model_nothing_opens_a_connection(clinic):
    assert clinic.sockets == []


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_all_that_is_written_is_its_owners_alone(clinic):
    written = list(clinic.home.rglob("*"))
    assert {"features", "stages", "saved", "replaced", "profiles"} <= {p.name for p in written}
    assert [str(path) for path in written if path.stat().st_mode & 0o077] == []


def without_lines(file, *words):
    lines = file.read_text("utf-8").splitlines(keepends=True)
    file.write_text("".join(line for line in lines if not any(word in line for word in words)))


def test_the_steps_for_a_withdrawal_leave_nothing_of_the_participant(
    stock, utterances, wav, tmp_path
):
    corpus, out, profiles = tmp_path / "in", tmp_path / "out", tmp_path / "profiles"
    rows = [
        replace(
            u,
            id=name,
            speaker=name,
            audio=wav(f"in/{name}.wav", read_audio(u.audio, u.start, u.end)),
            start=None,
            end=None,
        )
        for u, name in zip(utterances[::6], ("agnes", "boris"), strict=False)
    ]
    options = {"out": out, "profiles": profiles, "formats": "cha", "language": "en", "beam": 1}
    stock.transcribe(rows, **options)
    (out / "agnes.txt").write_text("mine")
    with closing(open_desk(out)) as desk:
        for sheet, text in enumerate(("a secret", "a story")):
            desk.correct(sheet, desk.lines(sheet)[0].seen, text, None)
        desk.save(0, "srt")
    digest = file_digest(corpus / "agnes.wav")

    without_lines(out / CORRECTIONS / "journal.jsonl", f'"place": ["{digest}')
    without_lines(out / "transcripts.jsonl", "agnes.wav")
    for file in [*out.rglob("agnes.*"), corpus / "agnes.wav"]:
        file.unlink()
    auricle.delete_profile(profiles, "agnes")
    stock.transcribe(rows[1], **options)

    left = b"".join(
        os.fsencode(path.name) + (path.read_bytes() if path.is_file() else b"")
        for path in tmp_path.rglob("*")
    )
    assert [word for word in ("agnes", "secret", digest[:24]) if word.encode() in left] == []
    assert [card.speaker for card in auricle.list_profiles(profiles)] == ["boris"]
    with closing(open_desk(out)) as desk:
        assert [line.row.label for line in desk.lines(0)] == ["a story"]
