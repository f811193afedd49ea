import shutil
import subprocess
import sys

import pytest

from auricle import AuricleError, Utterance, read_corpus


def ids(corpus):
    return [utterance.id for utterance in corpus]


def test_recordings_are_named_by_their_path_in_the_folder(tmp_path, write):
    for name in ("cookie/001-0.mp3", "fluency/001-0.MP3", "a.wav", "a.mp4", "._a.wav", "notes.md"):
        write(name, "")
    (tmp_path / "cookie/loop").symlink_to(tmp_path)
    corpus = read_corpus(tmp_path)
    assert ids(corpus) == ["a.mp4", "a.wav", "cookie/001-0", "fluency/001-0"]
    assert all(u.bare and u.audio.is_absolute() for u in corpus)


def test_described_audio_is_not_also_bare(tmp_path, write):
    for name in ("audio/a.wav", "audio/b.wav", "run/run.json", "run/c.wav"):
        write(name, "")
    for name in ("study/study.json", "study/stages/d.wav", "study/results/errors.csv"):
        write(name, "")
    write("lists/a.jsonl", [{"id": "one", "audio": "../audio/a.wav", "text": "yes"}])
    corpus = read_corpus(tmp_path)
    assert ([(u.id, u.bare) for u in corpus], corpus.problems) == (
        [("one", False), ("audio/b", True)],
        (),
    )


def test_audio_with_another_extension_or_case_is_found_but_never_guessed(write):
    found = write("Talk.MP3", "")
    write("two.mp3", "")
    write("two.flac", "")
    corpus = read_corpus(write("a.csv", "id,audio\na,talk.wav\nb,Talk\nc,two.wav\n"))
    assert [u.audio for u in corpus] == [found, found, found.with_name("two.wav")]


def test_default_ids_do_not_depend_on_where_the_corpus_is(tmp_path, write):
    write("here/a.csv", "audio,start,end\nx/1.wav,,\ny/1.wav,,\nx/2.wav,1.5,2\n")
    shutil.copytree(tmp_path / "here", tmp_path / "over/there")
    for folder in ("here", "over/there"):
        assert ids(read_corpus(tmp_path / folder)) == ["x/1", "y/1", "2-0001500-0002000"]


def test_one_name_in_two_corpora_is_two_people(tmp_path, write):
    for name in ("north", "south"):
        rows = [{"id": "u", "audio": "u.wav", "speaker": "0001"}, {"id": name, "speaker": name}]
        write(f"{name}/data.jsonl", rows)
    for sources in ([tmp_path], [tmp_path / "north", tmp_path / "south"]):
        corpus = read_corpus(sources)
        assert [u.speaker for u in corpus] == ["north/0001", "north", "south/0001", "south"]
        assert ids(corpus) == ["north/data/u", "north", "south/data/u", "south"]
        assert [p.is_error for p in corpus.problems] == [False]
        assert read_corpus(corpus) == corpus

    table = write("table.csv", "recording,participant\nnorth/u,p1\nsouth/u.wav,p1\n")
    corpus = read_corpus(tmp_path, recordings=table)
    assert [u.speaker for u in corpus if u.audio] == ["p1", "p1"]


def test_a_shared_recording_makes_one_person(write):
    row = {"audio": "a.wav", "speaker": "p"}
    one, two = write("1.jsonl", [row | {"end": 1}]), write("2.jsonl", [row | {"start": 1}])
    corpus = read_corpus(one, two)
    assert ([u.speaker for u in corpus], corpus.problems) == (["p", "p"], ())


def test_an_utterance_in_two_files_counts_once_with_its_label(tmp_path, write):
    row = {"id": "a", "audio": "a.wav"}
    write("1.jsonl", [row | {"text": "yeah", "source": "model"}])
    write("2.jsonl", [row | {"text": "yes"}])
    write("3.jsonl", [row | {"text": "no"}])
    corpus = read_corpus(tmp_path)
    assert [u.label for u in corpus] == ["yes"]
    problems = {(p.origin.file.name, p.is_error) for p in corpus.problems}
    assert problems == {("2.jsonl", False), ("3.jsonl", True)}


def test_the_recordings_table_names_people_and_adds_columns(write):
    rows = "".join(
        f"{r}-{who},{r}.wav,{who}\n" for r in ("001-0", "002-0") for who in ("PAR", "INV")
    )
    manifest = write("a.csv", f"id,audio,speaker\n{rows}x,003-0.wav,PAR\n")
    table = "Recording;Participant;Investigator;dx\n001-0;001;anna;AD\n002-0;002;anna;HC\ntypo;9\n"
    corpus = read_corpus(manifest, recordings=write("table.csv", table))
    assert [(u.speaker, u.role, u.columns.get("dx")) for u in corpus] == [
        ("001", "participant", "AD"),
        ("anna", "investigator", "AD"),
        ("002", "participant", "HC"),
        ("anna", "investigator", "HC"),
        ("PAR", None, None),
    ]
    missing, unused = corpus.problems
    assert "003-0.wav" in missing.message
    assert unused.origin.line == 4


@pytest.mark.parametrize("glob", ["denoised", "denoised/*", "**/denoised/**", "*noise*", "b.*"])
def test_exclude_drops_files_and_the_rows_that_name_them(tmp_path, write, glob):
    write("noise/a.wav", "")
    write("noise/denoised/b.wav", "")
    manifest = write("noise/list.csv", "audio\na.wav\ndenoised/b.wav\n")
    for source in (manifest, manifest.parent, read_corpus(manifest)):
        corpus = read_corpus(source, exclude=[glob])
        assert (ids(corpus), corpus.problems) == (["a"], ())


def test_what_goes_unread_is_named(tmp_path, write):
    write("a.wav", "")
    write("a.xlsx", "")
    write("people.csv", "name,age\nanna,71\n")
    corpus = read_corpus(tmp_path, tmp_path / "missing", exclude=["typo"])
    problems = {(p.origin.file.name, p.is_error) for p in corpus.problems}
    assert problems == {
        ("a.xlsx", False),
        ("people.csv", False),
        ("missing", True),
        ("typo", False),
    }


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(AuricleError, match="holds no recordings or transcripts"):
        read_corpus(tmp_path)


def test_sources_mix(write):
    read = read_corpus(write("a.jsonl", '{"id": "a"}\nbad\n'))
    corpus = read_corpus([read, Utterance("b")], str(write("c.wav", "")))
    assert (ids(corpus), corpus.problems) == (["a", "b", "c"], read.problems)


def test_reading_text_loads_no_heavy_library():
    code = "import sys, auricle.corpus.read; sys.exit(bool({'av', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
