"""Reading captions, NIST's formats and plain text, as programs and people write them."""

import pytest

from auricle.corpus.text import UnreadableError
from auricle.corpus.transcripts.captions import read_captions
from auricle.corpus.transcripts.nist import read_ctm, read_rttm, read_stm, read_trn
from auricle.corpus.transcripts.plain import read_txt
from auricle.corpus.utterance import Word


@pytest.fixture(params=["clean", "windows"])
def save(request, write):
    if request.param == "clean":
        return lambda text: write("p01.x", text)
    return lambda text: write("p01.x", "\ufeff" + text.rstrip().replace("\n", " \r\n"))


def said(transcript):
    return [(u.speaker, u.text) for u in transcript.utterances]


def lines_of(transcript):
    return [problem.origin.line for problem in transcript.problems]


def cues(*payloads):
    return "".join(
        f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(payloads, 1)
    )


def test_vtt_markup(save):
    [transcript] = read_captions(
        save(
            "WEBVTT - a visit\nLanguage: en\n\nSTYLE\n::cue { color: red }\n\nNOTE\nby Ann\n\n"
            "0f1e/12-0\n00:05.000 --> 00:07.000 align:start\n"
            "<v.loud Lee, Ann (Interviewer)><i>salt</i> &amp;\npepper&nbsp;&lt;3</v>\n\n"
            "00:01.000 --> 00:03.000\n<v PAR>the <00:01.500><c>boy</c><00:02.000>\n\n"
            "00:08.000 --> 00:09.000\n<v A>one <v B>two\n"
        )
    )
    assert said(transcript) == [
        ("PAR", "the boy"),
        ("Lee, Ann", "salt & pepper <3"),
        ("A", "one"),
        ("B", "two"),
    ]
    first, second, shared, _ = transcript.utterances
    assert first.words == (Word("the", 1, 1.5), Word("boy", 1.5, 2))
    assert (second.role, second.words, second.origin.line) == ("investigator", None, 11)
    assert (second.untimed, shared.untimed, transcript.problems) == (False, True, ())


@pytest.mark.parametrize(
    ("payloads", "expected"),
    [
        (["Ann Lee: so", "陳太：我哋\n去飲茶"], [("Ann Lee", "so"), ("陳太", "我哋去飲茶")]),
        (["Ann (she/her): he said: no", "ok"], [("Ann (she/her)", "he said: no"), (None, "ok")]),
        (["He said: no", "at 10:30"], [(None, "He said: no"), (None, "at 10:30")]),
        (["佢話：唔好"], [(None, "佢話：唔好")]),
        (["Look: a dog", "1999", "b"], [(None, "Look: a dog"), (None, "1999"), (None, "b")]),
        (['{\\an8}<font color="red">a <unk></font>'], [(None, "a <unk>")]),
    ],
)
def test_speakers_in_captions(save, payloads, expected):
    assert said(read_captions(save(cues(*payloads)))[0]) == expected


@pytest.mark.parametrize("gap", ["\n", "\n\n\n"])
def test_captions_with_lost_or_extra_blank_lines(save, gap):
    text = cues("one", "1999", "three")
    text = text.replace("\n\n", "\n") if gap == "\n" else text.replace("\n", gap)
    [transcript] = read_captions(save(text))
    assert [u.text for u in transcript.utterances] == ["one", "1999", "three"]


def test_a_bad_cue_costs_only_itself(save):
    text = cues("one", "two", "three", "four").replace("02,900", "0x,900").replace("03,9", "01,9")
    [transcript] = read_captions(save(text))
    assert [u.text for u in transcript.utterances] == ["one", "four"]
    assert lines_of(transcript) == [6, 10]


def test_rolling_captions_say_each_line_once(save):
    text = (
        "WEBVTT\nKind: captions\n\n00:00.000 --> 00:02.000\n \nthe<00:01.000><c> boy</c>\n\n"
        "00:02.000 --> 00:02.010\nthe boy\n \n\n00:02.010 --> 00:04.000\nthe boy\nfell\n"
    )
    assert said(read_captions(save(text))[0]) == [(None, "the boy"), (None, "fell")]


def test_stm(save):
    a, b = read_stm(
        save(
            ';; LABEL "O" "Overall" "All"\n'
            "a 1 PAR 5 6.5 <o,f0,male> (uh) the(2) <sil> { boy / lad } { @ / um } (%HESITATION)\n"
            "a 1 inter_segment_gap 0 1 <o>\n"
            "a\tA\t007\t1,5\t2\t我 哋 ok\n"
            "a 1 x 3 two oops\n"
            "b 1 excluded_region 0 9 IGNORE_TIME_SEGMENT_IN_SCORING\n"
            "b 1 x 9 10 <unk> (( )) ((maybe)) ;; hard\n"
        )
    )
    assert (a.media, b.media, lines_of(a), b.problems) == ("a", "b", [5], ())
    assert said(a) == [("007", "我哋 ok"), ("PAR", "uh the boy uh")]
    assert [(u.start, u.role) for u in a.utterances] == [(1.5, None), (5, "participant")]
    assert said(b) == [(None, None), ("x", "<unk> [unintelligible] maybe")]


def test_ctm(save):
    [transcript] = read_ctm(
        save(
            "a A 1.0 0.2 the 0.9\na B 1.1 0.2 mhm\na A 1.2 0.1 <sil>\na A * * <ALT_BEGIN>\n"
            "a A 1.3 0.3 boy -6.7\na A * * <ALT>\na A 1.3 0.3 lad\na A * * <ALT_END>\n"
            "a A 4 oops\na A 5 0.5 fell NA lex INV\n"
        )
    )
    assert said(transcript) == [(None, "the boy"), (None, "mhm"), ("INV", "fell")]
    assert transcript.utterances[0].words == (Word("the", 1, 1.2, 0.9), Word("boy", 1.3, 1.6))
    assert lines_of(transcript) == [9]


def test_trn(save):
    [transcript] = read_trn(save("(uh) the boy (b-2)\n(a-1)\nno id\n<s> yes </s> (c -123)\n"))
    expected = [("b-2", "uh the boy"), ("a-1", ""), ("c", "yes")]
    assert [(u.id, u.text) for u in transcript.utterances] == expected
    assert lines_of(transcript) == [3]


def test_rttm(save):
    a, b = read_rttm(
        save(
            "SPKR-INFO a 1 <NA> <NA> <NA> unknown INV <NA>\n"
            "SPEAKER a 1 3.1 0.2 <NA> <NA> INV <NA> <NA>\n"
            "SPEAKER a 1 1 1 <NA> <NA> S0 <NA>\n"
            "SPEAKER a 1 4 -1 <NA> <NA> S0 <NA> <NA>\n"
            "SPEAKER my tape 1 0 2 <NA> <NA> S0 <NA> <NA>\n"
        )
    )
    assert [(u.start, u.end, u.speaker, u.role, u.text) for u in a.utterances] == [
        (1, 2, "S0", None, None),
        (3.1, 3.3, "INV", "investigator", None),
    ]
    assert (lines_of(a), b.media) == ([4], "my tape")


@pytest.mark.parametrize(
    "text",
    [
        "Interviewer: Tell me.\nAnn: The boy fell at 10:30.\n",
        "Cookie theft\nDate: 3 May\nParticipant: P017\nInterviewer: Dr Lee\n\n"
        "Interviewer: Tell me.\n\nAnn: The boy fell\nat 10:30.\n\n[End of interview]\n",
        "Participant: P017\n\n-----\n[00:00:01] Interviewer: Tell me.\n"
        "00:00:04 Ann:\tThe boy [00:05] fell at 10:30. #00:00:09-1#\n",
        "Interviewer  0:01\nTell me.\n\nAnn  0:04\nThe boy fell at 10:30.\n",
        "**Interviewer:**\nTell me.\n0:04\nAnn (00:04):\nThe boy fell at 10:30.\n",
    ],
)
def test_typed_interviews(save, text):
    [transcript] = read_txt(save(text))
    assert said(transcript) == [("Interviewer", "Tell me."), ("Ann", "The boy fell at 10:30.")]
    assert all(u.untimed and u.start is None for u in transcript.utterances)
    assert not any(problem.is_error for problem in transcript.problems)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("INV: Ready\nPAR: Yes\nand so\n", [("INV", "Ready"), ("PAR", "Yes"), ("PAR", "and so")]),
        ("訪問員：你好\n受訪者：佢話：好\n", [("訪問員", "你好"), ("受訪者", "佢話：好")]),
        (
            "Transcript 4\n\nso he said: no\nwell\n\nok",
            [(None, "so he said: no well"), (None, "ok")],
        ),
        ("p01\none\ntwo\n", [(None, "one"), (None, "two")]),
        ("the interview\n", [(None, "the interview")]),
    ],
)
def test_lines_of_text(save, text, expected):
    assert said(read_txt(save(text))[0]) == expected


@pytest.mark.parametrize("read", [read_captions, read_stm, read_ctm, read_trn, read_rttm])
@pytest.mark.parametrize("content", [b"", b"a shopping list\n", b"caf\xe9"])
def test_a_useless_file(write, read, content):
    with pytest.raises(UnreadableError):
        read(write("a", content))


TEAMS_CUE = "00:00:01.000 --> 00:00:02.090\n<v Ann Lee>the boy</v>\n"
ZOOM_CUE = "1\n00:00:01.000 --> 00:00:02.090\nAnn Lee: the boy\n"


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("GMT20240301-140000_Recording.transcript", f"\n{ZOOM_CUE}"),
        ("GMT20240301-140000_Recording.cc (1)", f"\n{ZOOM_CUE}"),
        ("a", f"\n0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0/12-0\n{TEAMS_CUE}"),
        ("a", f"\nNOTE recognizability:0.85\n\n{TEAMS_CUE}"),
        ("a", "\n0:0:1.0 --> 0:0:2.90\n<v Ann Lee>the boy</v>\n"),
        ("a", "Kind: captions\n\n00:01.000 --> 00:02.090\nthe<00:01.500><c> boy</c>\n"),
    ],
)
def test_automatic_captions_are_no_labels_until_they_are_checked(write, name, body):
    [machines] = read_captions(write(f"{name}.vtt", f"WEBVTT\n{body}"))
    assert [(u.text, u.label, u.end) for u in machines.utterances] == [("the boy", None, 2.09)]
    assert "NOTE checked" in machines.problems[0].message
    for top in ("WEBVTT\nNOTE checked by Ann\n", "Note checked\n\nWEBVTT\n"):
        [checked] = read_captions(write(f"{name}.vtt", top + body))
        assert ([u.label for u in checked.utterances], checked.problems) == (["the boy"], ())


@pytest.mark.parametrize("cue", [TEAMS_CUE, ZOOM_CUE])
def test_a_persons_captions_of_the_same_shape_are_labels(write, cue):
    [transcript] = read_captions(write("GMT20240301-140000_Recording.vtt", f"WEBVTT\n\n{cue}"))
    assert [u.label for u in transcript.utterances] == ["the boy"]
