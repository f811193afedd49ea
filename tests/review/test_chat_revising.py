import random
from dataclasses import replace

import pytest
import rustling

from auricle.corpus.transcripts.chat import read_chat
from auricle.corpus.transcripts.chat_revising import revise_chat
from auricle.corpus.transcripts.chat_rewording import reworded
from auricle.corpus.verbatim import letters


@pytest.mark.parametrize(
    ("old", "fresh", "result"),
    [
        (
            "<the boy> [//] a girl (.) fell .",
            "the toy a girl fell .",
            "<the toy> [//] a girl (.) fell .",
        ),
        (
            "he goed [: went] [*] home . [+ gram]",
            "he goed out .",
            "he goed [: went] [*] out . [+ gram]",
        ),
        ("he goed [: went] [*] home .", "he went home .", "he went home ."),
        (
            "&=laughs (be)cause cookie+jar +...",
            "cause &-uh cookie jar .",
            "&=laughs (be)cause &-uh cookie+jar +...",
        ),
        ("<the boy> [/] the boy ran .", "a the boy the boy ran .", "a <the boy> [/] the boy ran ."),
        ("<a b> [//] c d .", "c d ?", "c d ?"),
        ("so <the boy> [//] he .", "so the boy .", "so the boy ."),
        ("+< no [x 3] . \x151_9\x15", "no no .", "no no . \x151_9\x15"),
        ("[- yue] 我 (.) 今日 去 .", "我 聽日 去 .", "[- yue] 我 (.) 聽日 去 ."),
        ("yes [!] . [+ exc] \x151_9\x15", "0 .", "0 . [+ exc] \x151_9\x15"),
    ],
)
def test_codes_stay_with_their_words(old, fresh, result):
    assert reworded(old, fresh) == result


def readable(shared):
    for path in sorted((shared / "formats/chat").rglob("*.cha")):
        yield path, list(read_chat(path)[0].utterances)


def test_a_file_without_corrections_stays_as_it_is(shared):
    files = list(readable(shared))
    assert len(files) > 20
    for path, rows in files:
        assert revise_chat(path, rows).split() == path.read_text("utf-8-sig").split(), path


def test_any_correction_reads_back_and_touches_no_other_line(shared, tmp_path):
    chance, changed = random.Random(0), tmp_path / "changed.cha"
    for path, rows in readable(shared):
        english = [n for n, row in enumerate(rows) if row.language == "en"]
        for at in chance.sample(english, min(len(english), 3)):
            words = rows[at].text.split()
            first = chance.randint(0, len(words))
            words[first : first + chance.randint(0, 2)] = ["zebra", "crossing"][
                : chance.randint(0, 2)
            ]
            new = [*rows[:at], replace(rows[at], text=" ".join(words), words=None), *rows[at + 1 :]]
            changed.write_text(revise_chat(path, new), "utf-8")
            back = read_chat(changed)[0].utterances
            assert [letters(u.text) for u in back] == [letters(u.text) for u in new], path
            assert [replace(u, text="", words=None) for u in back] == [
                replace(u, text="", words=None) for u in new
            ]
            before, after = (file.read_text("utf-8-sig").split("\n*") for file in (path, changed))
            assert sum(a.split() != b.split() for a, b in zip(before, after, strict=True)) <= 1


def test_speakers_keep_their_codes_where_they_can(shared, tmp_path):
    path, changed = shared / "speech/call/call.cha", tmp_path / "call.cha"
    rows = list(read_chat(path)[0].utterances)
    rows = [replace(u, speaker="Mrs Brown") if u.speaker == "PAR" else u for u in rows]
    rows[0] = replace(rows[0], speaker="Sam", role="nurse")
    changed.write_text(revise_chat(path, rows), "utf-8")
    rustling.read_chat(changed, strict=True)
    assert set(changed.read_text().split("\n")) - set(path.read_text().split("\n")) == {
        "@Participants:\tPAR Mrs_Brown Participant, INV Investigator, SP1 Sam Nurse",
        "@ID:\teng|auricle|SP1|||||Nurse|||",
        "*SP1:\thello this is harper valley national bank . \x153720_6390\x15",
    }
