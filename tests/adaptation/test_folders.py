"""Adapting from whole recordings, with timed, untimed and no transcripts."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from auricle import Recipe, Recogniser, adapt, read_corpus, score
from auricle.corpus.audio import read_audio
from auricle.corpus.gaps import by_recording
from auricle.corpus.transcripts.chat_writing import to_chat
from auricle.corpus.transcripts.transcript import Transcript

TINY = "openai/whisper-tiny"


@pytest.fixture
def quick(project):
    """These tests are of what is trained on, not of how well."""
    less = {"supervised": {"epochs": 0.3}, "self_training": {"epochs": 0.1}, "strength": 1}
    plain = {"selection": "softmax", "second_opinion": 0, "speaker_prompts": False, "beam": 1}
    return Recipe.load(project / "quick.toml").replace(subsets=1, **less, **plain)


@pytest.fixture
def recordings(sample):
    return by_recording(read_corpus(sample / "train.jsonl", sample / "dev.jsonl"))


def test_a_folder_as_a_lab_keeps_it(recordings, write, tmp_path, quick):
    transcribed = [audio for audio, rows in recordings.items() if rows[0].text]
    timed, untimed, long, wrong, dev = transcribed
    bare = next(audio for audio in recordings if audio not in transcribed)
    (media := tmp_path / "lab/media").mkdir(parents=True)
    for audio in (timed, untimed, long, wrong, bare):
        shutil.copy(audio, media)

    def transcript(audio, suffix, text):
        write(f"lab/transcripts/{audio.stem}.{suffix}", text)

    # The transcriber stopped after five utterances, and could not make out the last.
    rows = [*recordings[timed][:4], replace(recordings[timed][4], text="the [unintelligible]")]
    transcript(timed, "cha", to_chat(Transcript(tuple(rows), timed.name)))
    lines = [f"PAR: {row.text}\n" for row in recordings[untimed]]
    transcript(untimed, "txt", "".join([*lines[:5], "INV: nobody ever said this\n", *lines[5:]]))
    whole = replace(recordings[long][0], end=recordings[long][-1].end)
    whole = replace(whole, text=" ".join(row.text for row in recordings[long]))
    transcript(long, "cha", to_chat(Transcript((whole,), long.name)))
    transcript(wrong, "txt", "Minutes of the finance committee\nQuarterly budgets were approved\n")

    options = {"dev": recordings[dev][:8], "model": TINY, "recipe": quick, "out": tmp_path / "run"}
    run = adapt(tmp_path / "lab", **options)
    placed = {
        each.file.rpartition("/")[2][:3]: each.placed / each.words for each in run.findings.aligned
    }
    assert min(placed[untimed.stem], placed[long.stem]) > 0.7
    assert placed[wrong.stem] == 0
    assert any(f"{untimed.stem}.txt:6: " in line for line in run.findings.unplaced)
    assert "Untimed text" in run.report.read_text("utf-8")
    speech = run.findings.speech
    assert (speech["labelled"].speakers, run.input_errors) == (3, 0)
    assert speech["unlabelled"].speakers >= 3
    # All of the speech is used one way or the other.
    said = sum(
        u.end - u.start for audio in (timed, untimed, long, wrong, bare) for u in recordings[audio]
    )
    assert 0.85 < (speech["labelled"].seconds + speech["unlabelled"].seconds) / said < 1.3
    assert Recogniser.load(run).transcribe(media / bare.name)[0].trained_on_speaker

    stages = sorted((run.path / "stages").iterdir())
    shutil.move(tmp_path / "lab", tmp_path / "moved")
    run.report.unlink()
    adapt(tmp_path / "moved", **options)
    assert sorted((run.path / "stages").iterdir()) == stages


def test_fillers_repetitions_and_fragments_go_from_chat_through_a_model_to_chat(
    sentences, recordings, wav, write, tmp_path
):
    filler = next(
        u for rows in recordings.values() for u in rows if (u.text or "").startswith("um")
    )
    um = read_audio(filler.audio, filler.start, filler.start + 0.6)
    said, gap = sentences["please call me back"], np.zeros(2400)
    speech = np.r_[um, gap, said[:9000], gap, said, said, np.zeros(8000)]
    line = "&-um &+ple <please call me back> [/] please call me back"
    for name in ("a", "b"):
        wav(f"lab/{name}.wav", speech * {"a": 0.9, "b": 0.5}[name])
        head = "@Begin\n@Languages:\teng\n@Participants:\tPAR Participant\n"
        write(f"lab/{name}.cha", f"{head}*PAR:\t{line} . \x150_{len(speech) // 16}\x15\n@End\n")
    recipe = Recipe.load("supervised").replace(supervised={"epochs": 40, "joining": 0})
    run = adapt(tmp_path / "lab", out=tmp_path / "run", model=TINY, recipe=recipe)

    rows = Recogniser.load(run).transcribe(
        tmp_path / "lab/a.wav", out=tmp_path / "out", formats="cha"
    )
    assert [row.text for row in rows] == ["um ple- please call me back please call me back"]
    written = (tmp_path / "out/a.cha").read_text("utf-8")
    assert all(code in written for code in ("&-um", "&+ple", "> [/]"))
    (system,) = score(tmp_path / "lab/a.cha", rows).systems
    assert [recall.rate for recall in system.verbatim.values()] == [100] * 3


def test_the_report_tracks_how_cantonese_is_written(shared, tmp_path, quick):
    clips = [
        replace(u, language=None) for u in read_corpus(shared / "speech/common-voice-zh-HK")[:36]
    ]
    run = adapt(clips, out=tmp_path / "run", model=TINY, labelled_speakers=0.7, recipe=quick)
    findings = run.findings
    assert (findings.language, findings.unit) == ("yue", "character")
    assert findings.reference_style.characters > 20
    assert all(each.dev_style.simplified_percent < 20 for each in findings.rounds)
    assert findings.rounds[-1].label_style.cantonese_per_100 > 0
    assert "Cantonese particles by round" in run.report.read_text("utf-8")
