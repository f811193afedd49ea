import json
from dataclasses import replace

import numpy as np
import pytest

from auricle import Utterance, check, read_corpus, split
from auricle.corpus.copies import find_copies
from auricle.corpus.gaps import with_untranscribed
from auricle.corpus.jsonl import to_jsonl
from auricle.corpus.participants import known_as
from auricle.corpus.recordings import stated_role
from auricle.corpus.transcripts.captions import to_srt
from auricle.corpus.transcripts.elan import to_eaf
from auricle.corpus.transcripts.marks import model_mark
from auricle.corpus.transcripts.nist_writing import to_ctm, to_stm, to_trn
from auricle.corpus.transcripts.plain import to_txt
from auricle.corpus.transcripts.transcript import Transcript

SRT = "1\n00:00:00,000 --> 00:00:01,000\nyes\n"


@pytest.fixture
def again(tmp_path, write):
    """Utterances as they come back from JSON Lines."""
    return lambda utterances: read_corpus(
        write(".again/a.jsonl", to_jsonl(utterances, tmp_path / ".again"))
    )


def test_par_in_two_files_is_two_people(tmp_path, write, chat, again):
    for name in ("north/a", "north/b", "south/a"):
        chat(f"{name}.cha")
        write(f"{name}.wav", "")
    chat("south/lost.cha")
    for sources, speakers in (
        ([tmp_path], ["north/a", "north/b", "south/a", "south/lost"]),
        ([tmp_path / "north", tmp_path / "south"], ["north/a", "b", "south/a", "lost"]),
    ):
        corpus = read_corpus(sources)
        assert [u.speaker for u in corpus[1::2]] == [f"{name}/PAR" for name in speakers]
        assert [u.id for u in corpus[1::2]] == [f"{name}-0002" for name in speakers]
        assert [u.columns.get("recording") for u in corpus[1::2]] == [None] * 3 + speakers[3:]
        assert {known_as(u) for u in (*corpus, *again(corpus))} == {None}
        assert again(corpus) == read_corpus(corpus) == corpus

    table = write("people.csv", "recording,participant,investigator\nnorth/a,p1,anna\nb,p1,anna\n")
    corpus = read_corpus(tmp_path / "north", recordings=table)
    assert [known_as(u) for u in corpus] == [u.speaker for u in corpus] == ["anna", "p1"] * 2


@pytest.mark.parametrize("speaker", ["x/a/S1", "a.wav/S1", "x/a-0001000-0060000/S1"])
def test_a_cluster_is_local_and_its_role_is_not_stated(tmp_path, again, speaker):
    cluster = Utterance("a", tmp_path / "a.wav", 0, 1, speaker, "participant", role_guessed=True)
    assert [(known_as(u), stated_role(u)) for u in again([cluster])] == [(None, None)]
    assert known_as(replace(cluster, speaker="north/0001")) == "north/0001"


@pytest.mark.parametrize("name", ["007", "NA", "../x", "=1+1"])
def test_odd_speaker_names_are_kept(tmp_path, write, again, name):
    write("a.wav", "")
    write("a.vtt", f"WEBVTT\n\n00:00.000 --> 00:01.000\n<v {name}>yes\n")
    write("b.stm", f"b 1 {name} 0 1 yes\n")
    corpus = again(read_corpus(tmp_path))
    assert [(u.speaker, known_as(u)) for u in corpus] == [(f"a/{name}", None), (name, name)]


@pytest.mark.parametrize("speaker", ["x/a/S1", "a/S1", "S1"])
def test_the_recordings_name_is_not_put_in_front_twice(tmp_path, write, speaker):
    write("x/a.wav", "")
    write("x/a.vtt", f"WEBVTT\n\n00:00.000 --> 00:01.000\n<v {speaker}>yes\n")
    assert [u.speaker for u in read_corpus(tmp_path)] == ["x/a/S1"]


def test_pitt_through_the_command_line(cli, tmp_path, chat, wav):
    for n in range(1, 13):
        folder = "Control" if n % 2 else "Dementia"
        for name in (f"cookie/{n:03}-0", f"cookie/{n:03}-1", f"fluency/{n:03}-0"):
            chat(f"Pitt/{folder}/{name}.cha", media=name[-5:])
            wav(f"Pitt-media/{folder}/{name}.wav")
        wav(f"Pitt-media/{folder}/recall/{n:03}-2.wav")
        wav(f"Pitt-media/{folder}/cookie/0wav/{n:03}-0c.wav")
    result = cli("check", "Pitt", "Pitt-media", "--json", cwd=tmp_path)
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["labelled"], summary["utterances"]) == (0, 72, 96)
    (problem,) = summary["problems"]
    assert "without a transcript, which are unlabelled speech (24)" in problem["message"]

    assert cli("split", "Pitt", "Pitt-media", "--out", "out", cwd=tmp_path).returncode == 0
    sides = [read_corpus(tmp_path / f"out/{side}.jsonl") for side in ("train", "dev", "test")]
    assert [len({u.audio.name[:3] for u in side}) for side in sides] == [10, 1, 1]
    assert {u.speaker for u in sides[1] if u.role == "participant"} == {sides[1][0].audio.name[:3]}


def test_visits_in_separate_arguments_are_one_participant(tmp_path, write, chat):
    corpus = read_corpus(chat("cookie/001-0.cha"), chat("fluency/001-0.cha"), chat("x/001-1.cha"))
    assert ([u.speaker for u in corpus[1::2]], corpus.problems) == (["001"] * 3, ())
    assert len({u.speaker for u in corpus}) == 4
    table = write("people.csv", "recording,participant\n001-1,other\n")
    assert read_corpus(tmp_path / "x", recordings=table)[1].speaker == "other"


def test_clustered_visits_and_transcripts_without_media_stay_whole(tmp_path, write, chat):
    for n in range(5):
        chat(f"in/{n:03}-0.cha")
    rows = [{"audio": f"{n:03}-1.wav", "speaker": f"{n:03}-1/S1"} for n in range(5)]
    write("in/more.jsonl", rows)
    sides = split(tmp_path / "in", out=tmp_path / "out").sides.values()
    assert [(len(side), len({u.id[:3] for u in side})) for side in sides] == [(9, 3), *[(3, 1)] * 2]


def test_a_denoised_copy_is_listed_and_is_not_the_original(tmp_path, chat, wav, speech):
    noise = np.random.default_rng(0).normal(0, 0.003, len(speech))
    chat("transcripts/001-0.cha")
    original = wav("media/001-0.wav", speech + noise)
    copies = [wav("denoised/001-0.wav", speech / 2), wav("denoised/001-0c.wav", speech / 3)]
    summary = check(tmp_path / "denoised", tmp_path / "media", tmp_path / "transcripts")
    assert {u.audio for u in summary.usable if u.label} == {original}
    assert summary.copies == dict.fromkeys(copies, original)
    one, other = check(tmp_path / "transcripts"), check(tmp_path / "denoised")
    assert find_copies({**one.lengths, **other.lengths}) == summary.copies


@pytest.fixture
def output(tmp_path, write, chat, wav):
    """A recording, and beside it the folder that transcribing it gave."""
    audio = wav("tapes/cookie/a.wav", seconds=3)
    rows = tuple(
        Utterance(f"cookie/a-000{n}", audio, n, n + 1, "cookie/a/S1", "participant", text, "model")
        for n, text in ((1, "the boy"), (2, "a stall"))
    )
    write("out/transcripts.jsonl", to_jsonl(rows, tmp_path / "out"))
    write("out/measures.csv", "recording,speaker,words,fillers\ncookie/a,cookie/a/S1,4,0\n")
    writers = {"srt": to_srt, "eaf": to_eaf, "stm": to_stm, "ctm": to_ctm, "trn": to_trn}
    for suffix, writer in (writers | {"txt": to_txt}).items():
        write(f"out/cookie/a.{suffix}", writer(Transcript(rows, "../../tapes/cookie/a.wav", 3)))
    path = chat("out/cookie/a.cha", *(("PAR", u.text, u.start, u.end) for u in rows))
    mark = f"@Comment:\t{model_mark(u.text for u in rows)}\n*PAR"
    path.write_text(path.read_text().replace("*PAR", mark, 1))
    return rows


def test_our_own_output_counts_once_and_is_unlabelled(tmp_path, output):
    for sources in ([tmp_path], [tmp_path / "out"], [tmp_path / "tapes", tmp_path / "out"]):
        summary = check(sources)
        assert (tuple(summary.usable), summary.labelled, summary.problems) == (output, 0, ())


@pytest.mark.parametrize("suffix", ["cha", "eaf", "stm"])
def test_the_file_that_was_corrected_wins(tmp_path, output, suffix):
    path = tmp_path / f"out/cookie/a.{suffix}"
    path.write_text(path.read_text().replace("stall", "stool"))
    for source in (tmp_path, tmp_path / "out"):
        corpus = read_corpus(source)
        assert ([u.label for u in corpus], corpus.problems) == ([None, "a stool"], ())
        assert {u.audio for u in corpus} == {output[0].audio}


def test_a_persons_untimed_text_beats_the_models_output(tmp_path, write, output):
    write("tapes/cookie/a.txt", "PAR: the boy\n")
    assert [(u.label, u.untimed) for u in read_corpus(tmp_path)] == [("the boy", True)]


@pytest.mark.parametrize("media", ["a.wav", "notes.md"])
def test_between_people_timed_and_then_richer_wins_with_a_warning(tmp_path, write, chat, media):
    write(media, "")
    write("a.srt", SRT)
    for times, winner, loser in (((0, 1), "a.cha", "a.srt"), ((), "a.srt", "a.cha")):
        chat("a.cha", ("PAR", "no", *times))
        corpus = read_corpus(tmp_path)
        assert [u.origin.file.name for u in corpus] == [winner]
        assert [(p.origin.file.name, p.is_error) for p in corpus.problems] == [(loser, False)]


def test_turns_serve_until_there_is_a_transcript(tmp_path, write, wav):
    lengths = {wav(f"{name}.wav"): 100 for name in "ab"}
    write("all.rttm", "".join(f"SPEAKER {n} 1 0 1 <NA> <NA> S0 <NA> <NA>\n" for n in "ab"))
    write("b.srt", SRT)
    corpus = with_untranscribed(read_corpus(tmp_path), lengths)
    assert [(u.id[:6], u.speaker, u.text, u.bare) for u in corpus] == [
        ("a-0001", "a/S0", None, False),
        ("b-0001", None, "yes", False),
        ("b-0001", None, None, True),
    ]
    assert corpus.problems == ()


def test_an_empty_or_broken_transcript_leaves_its_recording_bare(tmp_path, write):
    write("a.cha", "@UTF8\n@Begin\n@Participants:\tPAR Participant\n@End\n")
    write("b.eaf", "<ANNOTATION_DOCUMENT")
    for name in "ab":
        write(f"{name}.wav", "")
    corpus = read_corpus(tmp_path)
    assert [(u.id, u.bare) for u in corpus] == [("a", True), ("b", True)]
    problems = {p.origin.file.name: p.is_error for p in corpus.problems}
    assert problems == {"a.cha": False, "b.eaf": True}


def test_trn_keeps_its_ids_and_takes_no_audio(tmp_path, write):
    write("a.trn", "yes (p1-7)\n")
    write("a.wav", "")
    assert [(u.id, u.bare) for u in read_corpus(tmp_path)] == [("p1-7", False), ("a", True)]


def test_untimed_text_is_bounded_by_its_neighbours(tmp_path, chat, wav):
    wav("a.wav", seconds=60)
    times = [(), (2, 4), (), (), (50, 52), (), (51, 60), ()]
    chat("a.cha", *(("PAR", "yes", *span) for span in times))
    summary = check(tmp_path)
    bounds = [(u.start, u.end) for u in summary.usable if u.untimed]
    assert bounds == [(None, 2), (4, 50), (4, 50), (50, 60), (51, None)]
    assert (summary.utterances, summary.seconds, summary.problems) == (8, 61, ())


def test_untranscribed_stretches(tmp_path, write, chat, wav):
    for name in ("a", "b", "c"):
        wav(f"in/{name}.wav", seconds=140, rate=1000)
        lines = ("PAR", "yes", 30, 31), ("INV", "yes", 60, 61), ("PAR", "yes", 100, 101)
        chat(f"in/{name}.cha", *lines)
    wav("in/d.wav", seconds=140, rate=1000)
    write("in/d.jsonl", [{"id": "d", "audio": "d.wav", "end": 1}])
    table = write("people.csv", "recording,participant,dx\na,1,AD\nb,2,AD\nc,3,AD\nd,4,AD\n")
    summary = check(tmp_path / "in", recordings=table)
    (problem,) = summary.problems
    assert (summary.utterances, problem.message[:24]) == (10, "0:05:24 is untranscribed")

    corpus = with_untranscribed(summary.usable, summary.lengths)
    assert [(u.start, u.bare) for u in corpus[:6]] == [
        *((0, True), (30, False), (60, False), (61, True), (100, False), (101, True))
    ]
    assert (len(corpus), corpus[5].end, corpus[5].speaker) == (19, 140, None)
    assert corpus[5].columns == {"participant": "1", "dx": "AD"}
    assert with_untranscribed(corpus, summary.lengths) == corpus

    result = split(tmp_path / "in", out=tmp_path / "in/splits", recordings=table)
    written = read_corpus(tmp_path / "in/splits")
    assert {u.id: (u, u.bare) for u in written} == {u.id: (u, u.bare) for u in corpus}
    repeated = split(tmp_path / "in", out=tmp_path / "in/splits", recordings=table)
    assert repeated.sides == result.sides


def test_the_call(cli, shared):
    for source in ("speech/call", "speech/call/call.cha"):
        summary = json.loads(cli("check", shared / source, "--json").stdout)
        assert 20 < summary.pop("seconds") < 22
        assert summary == {"utterances": 17, "labelled": 17, "speakers": 2, "problems": []}


def test_every_real_transcript_is_read(cli, shared):
    result = cli("check", shared / "formats", "--json")
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["utterances"] > 500) == (0, True)
    files = [
        f for f in (shared / "formats").rglob("*") if f.suffix in (".cha", ".eaf", ".TextGrid")
    ]
    problems = summary["problems"]
    read = {p["file"] for p in problems if "only for scoring" in p["message"]}
    without_speech = {"headers-media-notrans.cha", "bobby_phones_elan.TextGrid"}
    assert {f.name for f in files if str(f) not in read} <= without_speech
