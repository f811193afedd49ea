import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import rustling

from auricle import AuricleError, read_corpus
from auricle.recognition import reading, transcription
from auricle.recognition.output_names import name_recordings
from auricle.scoring.normalise import spoken_form

CALL_ME, FILM = "please call me back", "i thought the film was too long but the music was very good"
FORMATS = ["txt", "cha", "TextGrid", "eaf", "vtt", "srt", "stm", "ctm", "trn"]


@pytest.fixture
def folder(wav, sentences, tmp_path):
    wav("in/cookie/001-0.wav", sentences[CALL_ME])
    wav("in/fluency/001-0.wav", sentences[FILM])
    wav("in/silent.wav", np.zeros(16_000))
    return tmp_path / "in"


@pytest.fixture
def transcribe(stock, monkeypatch):
    """Gives the rows, and the names of the recordings that were really worked on."""

    def run(source, out, **options):
        worked, original = [], transcription.to_rows
        with monkeypatch.context() as patch:
            patch.setattr(
                transcription, "to_rows", lambda g, d: worked.append(g[0].id) or original(g, d)
            )
            rows = stock.transcribe(source, out=out, **{"language": "en", "beam": 1, **options})
        return rows, sorted(worked)

    return run


def test_the_command_writes_every_format_and_each_reads_back_as_model_text(cli, folder, tmp_path):
    out = tmp_path / "out"
    formats = [argument for name in FORMATS for argument in ("--format", name)]
    result = cli("transcribe", folder, "--model", "openai/whisper-tiny", "--out", out, *formats)
    assert (result.returncode, result.stdout) == (0, "")
    for name, text in (("cookie/001-0", CALL_ME), ("fluency/001-0", FILM)):
        for suffix in FORMATS:
            (row,) = read_corpus(out / f"{name}.{suffix}")
            assert (spoken_form(row.text), row.label) == (text, None), suffix
    for path in out.rglob("*.cha"):
        rustling.read_chat(path, strict=True)
    with (out / "measures.csv").open(encoding="utf-8-sig") as file:
        assert [row["words"] for row in csv.DictReader(file)] == ["4", "13"]
    together = read_corpus(folder, out)
    assert [row.label for row in together if not row.bare] == [None, None]
    assert not any(problem.is_error for problem in together.problems)


@pytest.mark.parametrize("place", ["out", "in/out", "in"])
def test_finished_recordings_are_skipped(transcribe, folder, tmp_path, wav, sentences, place):
    out = tmp_path / place
    first, worked = transcribe(folder, out, formats="srt")
    assert worked == ["cookie/001-0", "fluency/001-0", "silent"]
    again, worked = transcribe(folder, out, formats=["cha"])
    assert (worked, again.utterances, again.problems) == ([], first.utterances, ())
    assert (out / "cookie/001-0.cha").exists()

    wav("in/added.wav", sentences[FILM])
    wav("in/cookie/001-0.wav", sentences[FILM])
    rows, worked = transcribe(folder, out, formats=["cha"])
    assert worked == ["added", "cookie/001-0"]
    assert [spoken_form(row.text) for row in rows] == [FILM] * 3
    assert read_corpus(out / "transcripts.jsonl").utterances == rows.utterances
    # The subtitles were not asked for again, and must not go on showing the old recording's words.
    assert spoken_form(read_corpus(out / "cookie/001-0.srt")[0].text) == FILM
    assert len(transcribe(folder, out, beam=2)[1]) == 4


def test_what_was_finished_before_an_interruption_is_kept(
    transcribe, folder, tmp_path, monkeypatch
):
    original = reading.find_turns

    def stop_at_fluency(recordings, hint):
        if any("fluency" in path.parts for path in recordings):
            raise KeyboardInterrupt
        return original(recordings, hint)

    with monkeypatch.context() as patch:
        patch.setattr(transcription, "SECONDS_AT_ONCE", 1)
        patch.setattr(reading, "find_turns", stop_at_fluency)
        with pytest.raises(KeyboardInterrupt):
            transcribe(folder, tmp_path / "out")
    assert transcribe(folder, tmp_path / "out")[1] == ["fluency/001-0", "silent"]


def test_edits_survive_new_recordings_and_other_options(
    transcribe, folder, tmp_path, wav, sentences
):
    out = tmp_path / "out"
    transcribe(folder, out, formats="cha")
    manifest, chat = out / "transcripts.jsonl", out / "fluency/001-0.cha"
    first, second = manifest.read_text().splitlines()
    edited = json.dumps(json.loads(first) | {"text": "please uh call me"}, separators=",:")
    manifest.write_text(f"{edited}\n{second}\n")
    chat.write_text(corrected := chat.read_text().replace("film was", "play was", 1))

    wav("in/added.wav", sentences[FILM])
    rows, worked = transcribe(folder, out, formats="cha")
    assert (worked, [problem.is_error for problem in rows.problems]) == (["added"], [False])
    assert edited in manifest.read_text().splitlines()
    assert chat.read_text() == corrected
    assert "&-uh" in (out / "cookie/001-0.cha").read_text()
    labels = [row.label for row in read_corpus(folder, out) if row.label]
    assert sorted(map(spoken_form, labels), key=len) == [
        "please uh call me",
        FILM.replace("film", "play"),
    ]

    before = manifest.read_bytes()
    with pytest.raises(AuricleError, match="has been edited"):
        transcribe(folder, out, beam=2)
    assert manifest.read_bytes() == before


def test_a_persons_own_files_are_never_replaced(transcribe, folder, write, tmp_path):
    own = write("out/cookie/001-0.txt", "my notes")
    rows, _ = transcribe(folder, tmp_path / "out", formats="txt")
    assert [(p.origin.file, p.is_error) for p in rows.problems] == [(own, True)]
    assert own.read_text() == "my notes"
    write("mine/transcripts.jsonl", [{"audio": "a.wav", "text": "mine"}])
    with pytest.raises(AuricleError, match="not one that Auricle wrote"):
        transcribe(folder, tmp_path / "mine")


def test_earlier_recordings_stay_and_a_namesake_does_not_replace_them(transcribe, folder, tmp_path):
    out = tmp_path / "out"
    transcribe(folder / "cookie/001-0.wav", out)
    transcribe(folder / "silent.wav", out)
    with pytest.raises(AuricleError, match="the same ids"):
        transcribe(folder / "fluency/001-0.wav", out)
    assert [spoken_form(row.text) for row in read_corpus(out / "transcripts.jsonl")] == [CALL_ME]
    (folder / "cookie").rename(folder / "moved")
    transcribe(folder / "moved/001-0.wav", out)
    assert [row.audio.parent.name for row in read_corpus(out / "transcripts.jsonl")] == ["moved"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"formats": "cha"}, "give --out"), ({"formats": "docx", "out": "x"}, "no format 'docx'")],
)
def test_a_bad_format_is_named_before_any_work(stock, folder, options, message):
    with pytest.raises(AuricleError, match=message):
        stock.transcribe(folder, **options)


def test_files_mirror_the_input_and_never_collide():
    paths = [
        "a/x/talk.wav",
        "b/x/talk.wav",
        "a/y/Talk.wav",
        "a/y/talk.mp4",
        "a/y/z.wav",
        "c/far.wav",
    ]
    recordings = [Path("/data", path) for path in paths]
    names = name_recordings(recordings, {Path("/data/a"), Path("/data/b")}, ["far"])
    assert [names[path] for path in recordings] == [
        *("a/x/talk", "b/x/talk", "y/wav/Talk", "y/mp4/talk", "y/z", "wav/far")
    ]

    far = [Path("/far/Control/cookie/a.wav"), Path("/far/Control/fluency/b.wav")]
    assert list(name_recordings(far, {Path("/lists")}, []).values()) == ["cookie/a", "fluency/b"]


def test_names_are_valid_on_windows_and_differ_however_they_are_spelt():
    stems = [
        "a:b",
        "a?b",
        "CON",
        "nul.x",
        "end./z",
        "caf\udce9",
        "é",
        "e\u0301",
        "x" * 250,
        "conny",
    ]
    recordings = [Path("/data", f"{stem}.wav") for stem in stems]
    names = name_recordings(recordings, {Path("/data")}, [])
    assert [names[path] for path in recordings] == [
        *("_1/a_b", "_2/a_b", "CON_", "nul_.x", "end_/z", "caf_"),
        *("_1/é", "_2/e\u0301", "x" * 200, "conny"),
    ]


def test_a_renamed_file_still_pairs_with_its_recording(transcribe, wav, sentences, tmp_path):
    audio = wav("in/what?.wav", sentences[CALL_ME])
    transcribe(audio.parent, tmp_path / "out", formats="cha")
    edit(tmp_path / "out/what_.cha", "back", "home")
    (row,) = read_corpus(audio.parent, tmp_path / "out")
    assert (row.audio, spoken_form(row.label)) == (audio, "please call me home")


@pytest.mark.parametrize("moved", ["in", "out"])
def test_moved_recordings_keep_their_rows_and_edits(transcribe, folder, tmp_path, moved):
    out = tmp_path / "out"
    transcribe(folder, out, formats="txt")
    edit(out / "transcripts.jsonl", '"text": "[^"]*call me[^"]*"', '"text": "call her"')
    (tmp_path / "new").mkdir()
    new = (tmp_path / moved).rename(tmp_path / "new" / moved)
    folder, out = (new, out) if moved == "in" else (folder, new)
    assert transcribe(folder, out)[1] == ["silent"]
    rows = read_corpus(out / "transcripts.jsonl")
    assert [(row.label, row.audio.exists()) for row in rows] == [("call her", True), (None, True)]
    assert len(list(out.rglob("*.txt"))) == 3
    with pytest.raises(AuricleError, match="has been edited"):
        transcribe(folder, out, beam=2)


def test_the_measures_follow_an_edited_file_that_can_be_read(transcribe, folder, tmp_path):
    def counted():
        rows, _ = transcribe(folder / "cookie", tmp_path / "out", formats="cha,eaf")
        with (tmp_path / "out/measures.csv").open(encoding="utf-8-sig") as file:
            (row,) = csv.DictReader(file)
        assert not any(problem.is_error for problem in rows.problems)
        return row["fillers"], row["source"], "cannot be read" in str(rows.problems)

    assert counted() == ("0", "model", False)
    edit(tmp_path / "out/001-0.cha", "call me", "call &-uh me")
    assert counted() == ("1", "person", False)
    (tmp_path / "out/001-0.eaf").write_text("<half")
    assert counted() == ("0", "model", True)


def test_bad_audio_is_named_and_the_rest_is_done(transcribe, folder, write, sample, tmp_path):
    whole = (folder / "fluency/001-0.wav").read_bytes()
    write("in/empty.wav", b""), write("in/header.wav", whole[:44])
    write("in/cut.wav", whole[: len(whole) // 2 + 1])
    rows = [{"id": name, "audio": f"{name}.wav"} for name in ("empty", "header", "cut")]
    times = {"late": (60, 61), "over": (0, 60), "good": (0, 1)}
    rows += [
        {"id": id, "audio": "cookie/001-0.wav", "start": start, "end": end}
        for id, (start, end) in times.items()
    ]
    done, _ = transcribe(write("in/list.jsonl", rows), tmp_path / "out")
    assert [(row.id, bool(row.text)) for row in done] == [("cut", True), ("good", True)]
    said = {problem.origin.line: problem.message for problem in done.problems if problem.is_error}
    reasons = {1: "is empty", 2: "no sound", 4: "past the end", 5: "past the end"}
    assert said.keys() == reasons.keys()
    assert all(reason in said[line] for line, reason in reasons.items())


@pytest.fixture(scope="module")
def transcribed_call(shared, stock, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    shutil.copy(shared / "speech/call/call.wav", folder)
    stock.transcribe(folder, out=folder / "out", formats="cha,srt", language="en", beam=1)
    return folder


@pytest.fixture
def call(transcribed_call, tmp_path):
    """A folder that holds the call, and the model's transcripts of it."""
    return shutil.copytree(transcribed_call, tmp_path / "lab")


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert re.search(old, text)
    path.write_text(re.sub(old, new, text), "utf-8")


def test_earlier_output_among_the_recordings_does_not_settle_who_speaks(call, transcribe):
    rows, _ = transcribe(call, call / "again", speakers=1)
    assert {row.speaker for row in rows} == {"call/S1"}


def test_corrected_speakers_are_used_though_the_words_are_still_the_models(call):
    edit(call / "out/call.cha", r"\*(PAR|INV):", lambda m: {"PAR": "*INV:", "INV": "*PAR:"}[m[1]])
    edit(call / "out/call.cha", "@Comment:\tRoles guessed.*\n", "")
    first = read_corpus(call)[0]
    assert (first.role, first.role_guessed, first.label) == ("participant", False, None)


def test_an_edit_that_cannot_count_is_named_and_deleting_the_note_confirms_it(call):
    edit(call / "out/call.srt", "Elizabeth", "Eliza")
    assert any("still has the note" in problem.message for problem in read_corpus(call).problems)
    edit(call / "out/call.srt", r"\[?Auricle model text.*", "")
    corpus = read_corpus(call)
    assert all(row.label for row in corpus)
    assert not any(problem.is_error for problem in corpus.problems)


def test_cutting_a_line_or_changing_its_case_confirms_no_word(call):
    edit(call / "out/call.cha", r"(\*INV:.*) ((?i:valley national bank))", "\\1 .\n*INV:\t\\2")
    edit(call / "out/transcripts.jsonl", '"text": "My name', '"text": "my name')
    for name in ("call.cha", "transcripts.jsonl"):
        assert not any(row.label for row in read_corpus(call / "out" / name))


def test_a_moved_output_folder_keeps_its_corrections(call):
    edit(call / "out/transcripts.jsonl", '"text": "My name', '"text": "Her name')
    (call / "done").mkdir()
    (call / "out").rename(call / "done/out")
    corpus = read_corpus(call)
    assert {row.audio for row in corpus} == {call / "call.wav"}
    assert [row.label[:8] for row in corpus if row.label] == ["Her name"]


def test_recordings_of_one_stem_each_get_their_own_corrections(
    transcribe, wav, sentences, tmp_path
):
    wav("in/same.wav", sentences[CALL_ME])
    wav("in/same.w64", sentences[FILM])
    transcribe(tmp_path / "in", tmp_path / "in/out", formats="cha")
    for path in (tmp_path / "in/out").rglob("*.cha"):
        edit(path, "@Comment:\tAuricle model.*\n.*\n", "")
    labels = {row.audio.suffix: spoken_form(row.label) for row in read_corpus(tmp_path / "in")}
    assert labels == {".wav": CALL_ME, ".w64": FILM}


def test_the_measures_carry_the_table_of_recordings(transcribe, folder, write, tmp_path):
    table = write("people.csv", "recording,participant,diagnosis\ncookie/001-0,mary,=AD\n")
    transcribe(folder, tmp_path / "out", recordings=table)
    with (tmp_path / "out/measures.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert (first["participant"], first["diagnosis"]) == ("mary", "\t=AD")
