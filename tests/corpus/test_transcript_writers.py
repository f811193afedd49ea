"""What is written reads back, and other programs accept it."""

import re
import shutil
import subprocess
from dataclasses import replace

import av
import pympi
import pytest
import webvtt
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree
from praatio import textgrid as praatio

from auricle.corpus.formats import TRANSCRIPT_READERS
from auricle.corpus.transcripts import captions, elan, plain
from auricle.corpus.transcripts.marks import is_mark
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.transcripts.writers import WRITERS
from auricle.corpus.utterance import Utterance, Word

FORMATS = [form for form in WRITERS if form != "cha"]
NAMES = [None, "S1", "../x", "a b", "<b>", "-->", "陳太", "phones", "a - words", 'say "a"', "007"]
NAMES += ["unknown", "a;;b", "x: y", "Date", "a@b", "a (overlap 2)", "a_x0020_", "&amp;", "NOTE"]
TOKENS = ["the", "The", "uh,", "fr-", "don't", "10:30", "Note:", "<i>", "&lt;", "-->", '"so"', "好"]
TOKENS += [
    "[00:01]",
    "1",
    "{\\an8}",
    "-",
    "a;;b",
    "(so)",
    "Transcript",
    "呀，",
    "PAR:",
    "\\N",
    ">>",
]
quick = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program} on the PATH")


def heard(start, speaker, role, text, words=None):
    words = [
        Word(word, start + n / 2, start + n / 2 + 0.25, 0.75)
        for n, word in enumerate(words or text.split())
    ]
    return Utterance(
        f"a-{start}",
        start=start,
        end=start + max(1, len(words)) / 2,
        speaker=speaker,
        role=role,
        role_guessed=speaker == "S1",
        text=text,
        source="model",
        words=tuple(words),
    )


INTERVIEW = Transcript(
    (
        heard(1, "INV", "investigator", "What's happening?"),
        heard(3, "S1", "participant", "The the uh bo- boy fell."),
        heard(7, "<b> -->", "nurse", "Fish & chips"),
        heard(9, None, None, ""),
    ),
    media="../tapes/陳 #1 100%.wav",
    seconds=12,
)
CANTONESE = replace(
    INTERVIEW,
    utterances=(heard(1, "陳太", None, "我哋去 shopping。", ["我", "哋", "去", "shopping。"]),),
)


@st.composite
def rows(draw):
    tokens = draw(st.lists(st.sampled_from(TOKENS), max_size=4))
    size = 2 * len(tokens) + 2
    times = [
        t / 4 for t in sorted(draw(st.lists(st.integers(0, 12), min_size=size, max_size=size)))
    ]
    start, end = draw(st.sampled_from([(times[0], times[-1]), (None, None)]))
    role = draw(st.sampled_from([None, "participant", "investigator", "the nurse"]))
    words = tuple(map(Word, tokens, times[1::2], times[2::2], strict=False))
    return Utterance(
        "",
        start=start,
        end=end,
        speaker=draw(st.sampled_from(NAMES)),
        role=role,
        role_guessed=bool(role) and draw(st.booleans()),
        text=" ".join(tokens),
        source="model",
        words=words if draw(st.booleans()) else None,
    )


transcripts = st.lists(rows(), min_size=1, max_size=5).map(lambda r: Transcript(tuple(r), "a", 3))


@pytest.fixture
def save(write):
    def save(transcript, form):
        return write(f"a.{form}", WRITERS[form][1](transcript))

    return save


def read(path):
    [transcript] = TRANSCRIPT_READERS[path.suffix](path)
    assert not transcript.problems
    return transcript


def run(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("form", FORMATS)
@quick
@given(transcripts)
def test_anything_reads_back_as_the_models(save, form, transcript):
    def essence(u):
        text = u.text
        if form in ("stm", "trn"):
            text = re.sub(r"\W", "", text.replace("[00:01]", ""))
        return repr(text if form == "trn" else (u.speaker, u.role, u.role_guessed, text))

    back = read(save(transcript, form)).utterances
    assert all(u.source == "model" for u in back)
    if form != "ctm":
        assert sorted(map(essence, back)) == sorted(map(essence, transcript.utterances))
    if form in ("textgrid", "eaf"):
        counts = [sorted(len(u.words or ()) for u in us) for us in (back, transcript.utterances)]
        assert counts[0] == counts[1]


@pytest.mark.parametrize("form", ["textgrid", "eaf", "vtt", "srt", "stm", "ctm"])
@pytest.mark.parametrize("transcript", [INTERVIEW, CANTONESE])
def test_times_read_back(save, form, transcript):
    def spans(items):
        return [(each.start, each.end) for each in items]

    back = read(save(transcript, form))
    if form != "ctm":
        assert spans(back.utterances) == spans(transcript.utterances)
    if form not in ("srt", "stm"):
        ours, theirs = (
            [w for u in t.utterances for w in u.words or () if w.word != "&"]
            for t in (transcript, back)
        )
        assert spans(theirs) == spans(ours)
    if form == "eaf":
        assert back.media == transcript.media
    if form in ("stm", "ctm"):
        assert back.media == "陳 #1 100%"


@pytest.mark.parametrize("form", FORMATS)
def test_what_counts_as_a_label(save, form):
    path = save(INTERVIEW, form)
    path.write_text(path.read_text("utf-8").replace("boy", "girl"), "utf-8")
    labels = [u.label for u in read(path).utterances if u.label]
    assert len(labels) == (form in ("textgrid", "eaf", "vtt", "stm"))

    people = replace(CANTONESE, utterances=(replace(CANTONESE.utterances[0], source=None),))
    path = save(people, form)
    assert not is_mark(path.read_text("utf-8"))
    assert read(path).utterances[0].label.startswith("我哋去 shopping")


@pytest.mark.parametrize("form", FORMATS)
def test_untranscribed_words_stay_so(save, form):
    transcript = Transcript((Utterance("a-1", text="the [inaudible 00:12] fell"),), "a.wav", 2)
    assert [u.label for u in read(save(transcript, form)).utterances] == [None]


@pytest.mark.parametrize("form", ["textgrid", "eaf", "vtt", "stm"])
def test_a_recording_without_speech(save, form):
    assert read(save(Transcript((), "a.wav", 2), form)).utterances == ()


def test_deleting_tiers(save):
    def labels_without(*names):
        grid = praatio.openTextgrid(str(path := save(CANTONESE, "textgrid")), False)
        for name in names:
            grid.removeTier(name)
        grid.save(str(path), "short_textgrid", includeBlankSpaces=True)
        return [u.label for u in read(path).utterances]

    assert labels_without("Auricle note") == ["我哋去 shopping。"]
    assert labels_without("陳太") == [None]


def test_a_guessed_role_is_shown_as_one():
    assert plain.to_txt(replace(INTERVIEW, utterances=INTERVIEW.utterances[:2])).startswith(
        "INV: What's happening?\nS1 (participant?): The the uh bo- boy fell.\n["
    )


@quick
@given(transcripts)
def test_strict_parsers_accept_anything(save, transcript):
    grid = praatio.openTextgrid(str(save(transcript, "textgrid")), True, reportingMode="error")
    assert grid.validate("error")
    assert len(pympi.Eaf(save(transcript, "eaf")).tiers) == len(grid.tiers)
    count = len(transcript.utterances)
    assert len(webvtt.read(str(save(transcript, "vtt")))) == count
    assert len(webvtt.from_srt(str(save(transcript, "srt")))) == count + 1
    for cue in captions.to_vtt(transcript).split("\n\n")[1:-2]:
        start, end, *inside = re.findall(r"\d\d:\d\d:\d\d\.\d{3}", cue)
        assert [start, *inside, end] == sorted({start, *inside, end})


@quick
@given(transcripts)
def test_elan_files_fit_the_schema(shared, transcript):
    schema = etree.XMLSchema(file=shared / "formats/elan/EAFv3.0.xsd")
    schema.assertValid(etree.XML(elan.to_eaf(replace(transcript, media=INTERVIEW.media)).encode()))


@pytest.mark.parametrize("form", ["vtt", "srt"])
def test_ffmpeg_shows_markup_in_text_as_text(save, form):
    transcript = Transcript((heard(1, "S1", None, "a <b> --> & c"),), "a.wav", 9)
    with av.open(str(save(transcript, form))) as file:
        stream = file.streams.subtitles[0]
        packet = next(file.demux(stream))
        assert (packet.pts * packet.time_base, packet.duration * packet.time_base) == (1, 2.5)
        shown = stream.decode(packet)[0].ass.decode().replace("\u2060", "")
        assert re.sub(r"\{\\kf\d+\}", "", shown).endswith("a <b> --> & c")  # less the words' times


@needs("praat")
def test_praat_reads_and_saves_our_textgrid(save, write):
    path = save(
        replace(INTERVIEW, utterances=INTERVIEW.utterances + CANTONESE.utterances), "textgrid"
    )
    again = path.with_name("again.textgrid")
    script = write("save.praat", f'Read from file: "{path}"\nSave as text file: "{again}"\n')
    run("praat", "--no-pref-files", "--run", script)
    assert read(again).utterances == read(path).utterances


@needs("sctk")
@pytest.mark.parametrize(
    ("transcript", "language", "words"), [(INTERVIEW, "english", 10), (CANTONESE, "mandarin", 4)]
)
def test_nist_tools_validate_and_score(save, transcript, language, words):
    stm, ctm, trn = (save(transcript, form) for form in ("stm", "ctm", "trn"))
    run("sctk", "stmValidator", "-l", language, "-i", stm)
    run("sctk", "ctmValidator", "-l", language, "-i", ctm)
    for files in (["-r", stm, "stm", "-h", ctm, "ctm"], ["-r", trn, "-h", trn, "-i", "spu_id"]):
        done = run("sctk", "sclite", *files, "-e", "utf-8", "-o", "rsum", "stdout")
        [total] = re.findall(r"\| +Sum +\|(.*)", done.stdout)
        assert re.findall(r"\d+", total)[1:6] == [str(words), str(words), "0", "0", "0"]
        assert not done.stderr
