"""What is over a limit is refused, and what is under it takes work in proportion to its size."""

import os
import subprocess
import sys
import tracemalloc

import pytest

from auricle import AuricleError, read_corpus
from auricle.corpus import limits
from auricle.corpus.transcripts import marks

GRID = '"ooTextFile" "TextGrid" 0 9 <exists> 1\n'
TIER = '"IntervalTier" "§" 0 9 1 0 1 "yes"\n'
CUE = "WEBVTT\n\n00:01.000 --> 00:02.000\n"
MAIN = "@Begin\n*PAR:\t"


@pytest.mark.parametrize(
    ("name", "most"),
    [
        *((f"a.{suffix}", limits.LIST_BYTES) for suffix in ("jsonl", "csv", "stm")),
        *((f"a.{suffix}", limits.TRANSCRIPT_BYTES) for suffix in ("cha", "TextGrid", "eaf", "vtt")),
    ],
)
def test_a_file_that_is_too_large_is_not_opened(write, name, most):
    os.truncate(path := write(name, ""), most + 1)
    with pytest.raises(AuricleError, match=f"the limit is {most // 10**6:,} MB"):
        read_corpus(path)


def test_a_line_that_is_too_long_is_not_read_to_its_end(write):
    line = '{"id": "a"}'.ljust(limits.LINE_CHARACTERS)
    path = write("a.jsonl", f"\n{line}\n")
    assert len(read_corpus(path)) == 1
    os.truncate(path, limits.LIST_BYTES)
    tracemalloc.start()
    with pytest.raises(AuricleError, match=r"a.jsonl:3: .*limit of 10,000,000 characters"):
        read_corpus(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * limits.LINE_CHARACTERS


def test_only_the_top_of_a_table_of_something_else_is_read(tmp_path, write):
    write("a.wav", "")
    os.truncate(write("gaze.csv", "x,y\n" + "1,2\n" * 100), limits.LIST_BYTES)
    assert "no column is called audio" in read_corpus(tmp_path).problems[0].message


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.cha")
    with pytest.raises(AuricleError, match="not a file"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(("more", "cause"), [(0, "holds no utterances"), (1, "nested deeper")])
def test_xml_nesting(write, more, cause):
    depth = limits.XML_DEPTH - 1 + more
    text = f"<ANNOTATION_DOCUMENT>{'<a>' * depth}{'</a>' * depth}</ANNOTATION_DOCUMENT>"
    with pytest.raises(AuricleError, match=cause):
        read_corpus(write("a.eaf", text))


def test_xml_attribute_defaults_are_refused(write):
    with pytest.raises(AuricleError, match="not safe"):
        read_corpus(write("a.eaf", '<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><a/>'))


def test_json_of_any_depth_is_read_or_named(write):
    depths = range(sys.getrecursionlimit() - 150, sys.getrecursionlimit())
    lines = [f'{{"id": "{n}", "x": {"[" * n}{"]" * n}}}\n' for n in (1, *depths)]
    corpus = read_corpus(write("a.jsonl", "".join(lines)))
    assert len(corpus) + len(corpus.problems) == len(lines)


def test_tiers(write):
    tier = '"TextTier" "notes" 0 9 0\n'
    text = GRID + TIER.replace("§", "PAR") + tier * (limits.TIERS - 1)
    assert len(read_corpus(write("a.TextGrid", text))) == 1
    with pytest.raises(AuricleError, match="1,001 tiers"):
        read_corpus(write("a.TextGrid", text + tier))


def test_times_beyond_any_recording_are_named(write):
    text = GRID + '"IntervalTier" "PAR" 0 9 2 0 1 "yes" 1 1e300 "no"\n'
    row = '{"id": "a", "source": "model", "words": [{"word": "", "start": 0, "end": 1e999}]}'
    corpus = read_corpus(write("a.TextGrid", text), write("a.jsonl", row))
    assert (len(corpus), [p.is_error for p in corpus.problems]) == (1, [True, True])


def test_repetitions_cannot_unfold_without_end(write):
    text = f"{MAIN}no [x 50] .\n*PAR:\t<<no [x 99]> [x 99]> .\n*PAR:\t{'so ' * 6000}[x 2] ."
    assert [len(u.text.split()) for u in read_corpus(write("a.cha", text))] == [50, 6001]


def test_joined_output_files_are_matched_with_their_marks_once(write, monkeypatch):
    text = "".join(f"r{n} 1 a 0 1 no {n}\n;; {marks.model_mark([f'no {n}'])}\n" for n in range(50))
    seen, fingerprint = [], marks._fingerprint
    monkeypatch.setattr(marks, "_fingerprint", lambda text: seen.append(text) or fingerprint(text))
    assert {u.source for u in read_corpus(write("all.stm", text))} == {"model"}
    assert len(seen) == 50


def test_long_runs_do_not_stall_a_reader(tmp_path, write):
    """Work that grew with the square of a run would take from minutes to hours on each."""
    runs = [
        ("cha", f"{MAIN}a §", "a\n"),
        ("cha", f"{MAIN}a §\nb\n*PAR:\ta .", ".[+"),
        ("cha", f"@Media:\ta§x\n{MAIN}a .", ", audio"),
        ("cha", f"@Media:\t§x\n{MAIN}a .", "a/"),
        ("cha", f"{MAIN}§a .\n%wor:\ta •1_2•", "xxx "),
        *(("vtt", f"{CUE}§x", run) for run in ("1", "*", "<v ", "<b ", "{\\", "<rt>")),
        *(("vtt", f"{CUE}<v a§x>a", run) for run in ("（", " (speaker, ")),
        ("vtt", f"{CUE}§<00:01.500>b", "a"),
        ("txt", "a\n\n§", "b" * 9 + "\n"),
        ("TextGrid", GRID + TIER.replace("§", "PAR") + "§", "["),
        ("trn", f"§a{'}' * 70_000} (a)", "{a/"),
    ]
    paths = [
        write(f"{number}.{suffix}", text.replace("§", run * (200_000 // len(run))))
        for number, (suffix, text, run) in enumerate(runs)
    ]
    script = "import auricle, sys; assert all(map(auricle.read_corpus, sys.argv[1:]))"
    subprocess.run([sys.executable, "-c", script, *paths], check=True, timeout=120)
