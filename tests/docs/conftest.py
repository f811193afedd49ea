"""A very small lab, with the files that the pages' examples name."""

import shutil
import wave
from dataclasses import replace

import pytest

import auricle
from auricle.corpus.audio import SAMPLE_RATE, read_audio
from auricle.corpus.gaps import by_recording
from auricle.corpus.jsonl import to_jsonl
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.transcripts.writers import WRITERS

TINY = "openai/whisper-tiny"
ONE_PASS = {"epochs": 1, "min_steps": 0, "speeds": [1.0]}
QUICK = {
    "selection": "softmax",
    "subsets": 1,
    "extra_rounds": 0,
    "second_opinion": 0,
    "speaker_prompts": False,
    "beam": 1,
    "deliver": "last",
    "supervised": ONE_PASS,
    "self_training": ONE_PASS,
    "online_training": ONE_PASS,
}


@pytest.fixture(scope="module")
def small():
    """Every model on the hub is whisper-tiny, and every named recipe is quick."""
    from auricle.adaptation.recipe import NAMED
    from auricle.whisper import checkpoint

    folder = checkpoint.find_checkpoint(TINY).folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoint, "_download", lambda *_: folder)
        for name, recipe in NAMED.items():
            patch.setitem(NAMED, name, recipe.replace(**QUICK))
        yield


@pytest.fixture(scope="module")
def lab(tmp_path_factory, sample, small):
    """Each recording is one sentence. `run` has been adapted to `interviews`."""
    lab = tmp_path_factory.mktemp("lab")
    spoken = by_recording(auricle.read_corpus(*sorted(sample.glob("*.jsonl"))))
    briefest = {
        audio.stem: min(rows, key=lambda row: row.end - row.start + 9 * (len(row.text or "") < 20))
        for audio, rows in spoken.items()
    }

    def write(name, content):
        (lab / name).parent.mkdir(parents=True, exist_ok=True)
        (lab / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def record(name, speaker, *transcripts):
        row = briefest[speaker]
        samples = read_audio(row.audio, row.start, row.end)
        write(name, b"")
        with wave.open(str(lab / name), "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
        row = replace(row, audio=lab / name, start=0.0, end=len(samples) / SAMPLE_RATE)
        for each in transcripts:
            _, to_text = WRITERS[each.rpartition(".")[2].lower()]
            write(each, to_text(Transcript((replace(row, speaker="PAR"),), row.audio.name)))
        return row

    for name, speaker, suffix in (
        ("p01", "s01", "cha"),
        ("p02", "s02", "TextGrid"),
        ("p017", "s03", "eaf"),
    ):
        record(f"interviews/{name}.wav", speaker, f"interviews/{name}.{suffix}")
        path = f"Control/cookie/{name[1:]:0>3}-0"
        record(f"Pitt-media/{path}.wav", speaker, f"Pitt/{path}.cha")
    for chat in lab.glob("Pitt/*/*/*.cha"):
        chat.write_bytes(chat.read_bytes().replace(b"|PAR|||||", b"|PAR|||Control||"))
    record("interviews/Zoë (visit 1).WAV", "s04")
    write("people.csv", "recording,participant,diagnosis\np01,p01,AD\np02,p02,AD\np017,p017,AD\n")
    record("new/p12.wav", "s12", "corrected/p12.cha")
    record("visit.wav", "s13")
    record("interview.wav", "s14", "reference.stm", "interview.ctm")
    write("visit1.csv", "audio,speaker\nvisit.wav,p017\n")
    write("visit2.csv", "audio,speaker\ninterview.wav,p017\n")

    for corpus in "pitt", "speechocean762":
        for side, speakers in ("train", ["s01", "s02"]), ("dev", ["s10"]), ("eval", ["s11"]):
            rows = [record(f"{corpus}/{side}/{speaker}.wav", speaker) for speaker in speakers]
            write(f"{corpus}/{side}/rows.jsonl", to_jsonl(rows, lab / corpus / side))
    rows = [replace(briefest[name], columns={"diagnosis": "AD"}) for name in ("s12", "s13")]
    write("test.jsonl", to_jsonl(rows, lab))
    write("stock/rows.jsonl", to_jsonl([replace(u, text="the") for u in rows], lab / "stock"))
    write("adapted/rows.jsonl", to_jsonl(rows, lab / "adapted"))

    auricle.adapt(lab / "interviews", out=lab / "run", online=True)
    shutil.copytree(lab / "run", lab / "runs/clinic")
    return lab
