"""Whatever a format can say is read back, for the formats that other programs write for us."""

import csv
import io
import re
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from auricle import Utterance, read_corpus
from auricle.corpus.fields import parse_seconds
from auricle.corpus.numerals import NUMERAL, chinese_readings, english_readings
from auricle.corpus.transcripts.chat import read_chat
from auricle.corpus.transcripts.chat_revising import revise_chat
from auricle.corpus.transcripts.nist import read_rttm

quick = settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
names = st.sampled_from(["007", "NA", "../x", "=1+1", "陳太", "a,b;c", "é"])
texts = st.text("ab 好,;|\"'\\\u2028", min_size=1, max_size=8).map(lambda text: f"a{text}b")
endings = st.sampled_from(["\n", "\r\n", "\r"])


@st.composite
def utterances(draw, texts=texts):
    rows = []
    for number in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, 10**5)) / 4
        end = start + draw(st.integers(1, 100)) / 4
        rows.append(Utterance(f"u{number}", None, start, end, draw(names), text=draw(texts)))
    return rows


def table(rows, delimiter, ending, quoting=csv.QUOTE_MINIMAL):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(rows)
    return file.getvalue()


@quick
@given(utterances(), st.sampled_from(",;\t|"), endings, st.sampled_from([0, csv.QUOTE_ALL]))
def test_tables(write, rows, delimiter, ending, quoting):
    cells = [("id", "start", "end", "speaker", "text")]
    cells += [(u.id, u.start, u.end, u.speaker, u.text) for u in rows]
    corpus = read_corpus(write("a.csv", table(cells, delimiter, ending, quoting)))
    assert (list(corpus), corpus.problems) == (rows, ())


@quick
@given(utterances(), endings)
def test_kaldi_folders(tmp_path, write, rows, ending):
    write("wav.scp", f"r a b.wav{ending}")
    write("segments", "".join(f"{u.id} r {u.start} {u.end}{ending}" for u in rows))
    write("text", "".join(f"{u.id}\t{u.text}{ending}" for u in reversed(rows)))
    write("utt2spk", "".join(f"{u.id} {u.speaker}{ending}" for u in rows))
    corpus = read_corpus(tmp_path)
    assert list(corpus) == [replace(u, audio=tmp_path / "a b.wav") for u in rows]
    assert corpus.problems == ()


@quick
@given(utterances(), st.booleans())
def test_common_voice(tmp_path, write, rows, is_quoted):
    cells = [("client_id", "path", "sentence"), *((u.speaker, f"{u.id}.mp3", u.text) for u in rows)]
    clips = [write(f"clips/{u.id}.mp3", "") for u in rows]
    text = table(cells, "\t", "\n") if is_quoted else "\n".join(map("\t".join, cells))
    corpus = read_corpus(write("validated.tsv", text))
    assert [(u.audio, u.speaker, u.text) for u in corpus] == [
        (clip, u.speaker, u.text) for clip, u in zip(clips, rows, strict=True)
    ]


@quick
@given(utterances(), st.sampled_from(["a", "a b", "錄音"]))
def test_rttm(write, rows, name):
    lines = (
        f"SPEAKER {name} 1 {u.start} {u.end - u.start} <NA> <NA> {u.speaker} <NA> <NA>\n"
        for u in rows
    )
    [read] = read_rttm(write("a.rttm", "".join(lines)))
    turns = [replace(u, id="", text=None) for u in sorted(rows, key=lambda u: u.start)]
    assert (read.media, list(read.utterances), read.problems) == (name, turns, ())


@quick
@given(st.lists(st.tuples(names, texts), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_the_table_of_recordings(tmp_path, write, people, delimiter):
    given = [Utterance(str(n), tmp_path / f"x/{n}.wav") for n in range(len(people))]
    cells = [("Recording", "Participant", "group")]
    cells += [(f"x\\{n}.MP3", *person) for n, person in enumerate(people)]
    corpus = read_corpus(given, recordings=write("a.csv", table(cells, delimiter, "\r\n")))
    assert ([(u.speaker, u.columns["group"]) for u in corpus], corpus.problems) == (people, ())


@quick
@given(st.integers(0, 10**8))
def test_times_however_they_are_written(ms):
    minutes, seconds = ms // 60_000, f"{ms % 60_000 / 1000:06.3f}"
    for text in (
        *(f"{ms / 1000}", f"{ms / 1000:,.3f}", f"{ms / 1000:.4f}".replace(".", ",")),
        *(f"{minutes}:{seconds}", f"{minutes // 60}:{minutes % 60:02}:{seconds}"),
    ):
        assert parse_seconds(text, "start") == pytest.approx(ms / 1000, abs=1e-9)


@quick
@given(st.lists(st.sampled_from([*"0012599,.:$£% ", "000", "9" * 400, "st", "th", "'s"])))
def test_any_numeral_has_readings_without_digits(pieces):
    for numeral in re.findall(NUMERAL, "".join(pieces), re.VERBOSE):
        for readings in (english_readings(numeral), chinese_readings(numeral)):
            assert readings
            assert all(reading and not re.search(r"\d", reading) for reading in readings)


CODED = ["the", "boy", "<the boy> [//]", "&-uh", "goed [: went]", "(.)", "(be)cause", "no [x 2]"]


@quick
@given(
    st.lists(st.sampled_from(CODED), min_size=1, max_size=5),
    st.lists(st.sampled_from(["the", "boy", "uh", "fr-", "no", "goed"]), min_size=1, max_size=5),
)
def test_a_revised_chat_file_has_the_new_words_and_all_else_as_it_was(chat, write, coded, words):
    path = chat("a.cha", ("PAR", " ".join(coded), 0, 1), ("INV", "<go on> [!]", 1, 2))
    first, second = read_chat(path)[0].utterances
    assert revise_chat(path, [first, second]) == path.read_text(encoding="utf-8")
    rows = (replace(first, text=" ".join(words)), second)
    revised = revise_chat(path, rows)
    assert read_chat(write("b.cha", revised))[0].utterances == rows
    assert "<go on> [!]" in revised
