"""Cutting, joining and adding utterances in a whole recording."""

import random
from contextlib import suppress

import pytest
import rustling

from auricle import AuricleError, read_corpus
from auricle.corpus.naming import shown_name
from auricle.reviewing.desk import Conflict


def cut(desk, index, words, time=None):
    line = desk.lines(0)[index]
    said = line.row.text.split()
    return desk.cut(0, line.seen, " ".join(said[:words]) + " ", " ".join(said[words:]), time)


def join(desk, index):
    pair = desk.lines(0)[index : index + 2]
    return desk.join(0, [line.seen for line in pair], [line.row.text for line in pair])


def state(rows):
    return [(u.start, u.end, shown_name(u), u.text, u.source == "model") for u in rows]


def shown(desk):
    return state(line.row for line in desk.lines(0))


def test_a_cut_confirms_nothing_and_its_parts_keep_their_words(transcribed, desk_at, correct):
    desk = desk_at(transcribed())
    before, stale = shown(desk), desk.lines(0)[1]
    changes = [cut(desk, 1, 2), correct(desk, 2, speaker="S1")]
    assert shown(desk)[1:3] == [
        (4.4, 5.2, "S2", "the boy", True),
        (5.2, 6.8, "S1", "is on a stall", True),
    ]
    assert desk.lines(0)[2].row.words == stale.row.words[2:]
    with pytest.raises(Conflict):
        desk.cut(0, stale.seen, "the", " boy", None)
    for change in reversed(changes):
        desk.undo(change)
    assert shown(desk) == before


def test_typed_chinese_is_cut_and_joined_without_spaces(transcribed, desk_at):
    desk = desk_at(transcribed([("S1", 1, 5, "我 去，"), ("S2", 5, 7, "好")]))
    desk.cut(0, desk.lines(0)[0].seen, "我唔", "去，", None)
    join(desk, 1)
    assert [line.row.text for line in desk.lines(0)] == ["我唔", "去，好"]


def test_missed_speech_is_added_in_the_gaps(transcribed, desk_at, correct):
    desk = desk_at(transcribed([("S1", 1, 3, "a b"), ("S2", 5, 7, "c d")]))
    for index, is_after in ((1, True), (0, True), (0, False)):
        desk.add(0, desk.lines(0)[index].seen, is_after)
    with pytest.raises(AuricleError, match="no gap"):
        desk.add(0, desk.lines(0)[1].seen, True)
    cut(desk, 2, 0, time=4), correct(desk, 3, "mhm")
    assert [row[0] for row in shown(desk)] == [0, 1, 3, 4, 5, 7]
    assert [row for row in shown(desk) if not row[-1]] == [(4, 5, "S1", "mhm", False)]


def test_someone_who_speaks_meanwhile_is_left_whole(transcribed, desk_at):
    desk = desk_at(transcribed([("S1", 1, 9, "a b c d"), ("S2", 4, 6, "oh yes")]))
    with pytest.raises(AuricleError, match="just those times"):
        join(desk, 0)
    cut(desk, 0, 2)
    assert [row[3] for row in shown(desk)] == ["a b", "oh yes", "c d"]


@pytest.mark.parametrize("seed", range(3))
def test_any_work_loses_no_word_and_reads_back(transcribed, desk_at, correct, seed):
    chance = random.Random(seed)
    said = [(f"S{n % 2 + 1}", 5 * n, 5 * n + 4, f"a{n} b{n} c{n} d{n}") for n in range(4)]
    out = transcribed(said)
    desk = desk_at(out)
    for _ in range(25):
        before = shown(desk)
        index, step = chance.randrange(len(before)), chance.random()
        with suppress(AuricleError):
            if step < 0.3:
                cut(desk, index, chance.randint(1, 2))
            elif step < 0.55:
                join(desk, index)
            elif step < 0.8:
                correct(desk, index, before[index][3], chance.choice(["S1", "S2"]))
        if step >= 0.8:
            desk.save(0, "jsonl")
            assert state(read_corpus(out / "transcripts.jsonl")) == before
        now = shown(desk)
        assert " ".join(row[3] for row in now) == " ".join(row[3] for row in said)
        assert shown(desk_at(out)) == now


def test_a_chat_file_keeps_its_codes_through_a_cut_and_a_join(wav, write, desk_at, correct):
    wav("talk.wav", seconds=12)
    head = (
        "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tPAR Participant\n"
        "@ID:\teng|x|PAR|||||Participant|||\n@Media:\ttalk, audio\n"
    )
    path = write(
        "talk.cha",
        head + "*PAR:\t&=laughs he goed [: went] <the boy> [//] a girl ? [+ gram] \x150_4000\x15\n"
        "%com:\tpoints\n@G:\tsink\n*PAR:\t(be)cause +... \x155000_6000\x15\n"
        "*PAR:\t+, it (.) fell ! \x157000_9000\x15\n%com:\tloud\n@End\n",
    )
    desk = desk_at(path)
    with pytest.raises(AuricleError, match="no times"):
        cut(desk, 0, 2)
    cut(desk, 0, 2, time=1.5), join(desk, 2)
    for index, line in enumerate(desk.lines(0)):
        correct(desk, index, line.row.text)
    (saved,) = desk.save(0, "cha").files
    assert saved.read_text() == head + (
        "*PAR:\t&=laughs he goed [: went] . \x150_1500\x15\n%com:\tpoints\n"
        "*PAR:\t<the boy> [//] a girl ? [+ gram] \x151500_4000\x15\n@G:\tsink\n"
        "*PAR:\t(be)cause it (.) fell ! \x155000_9000\x15\n%com:\tloud\n@End\n"
    )
    rustling.read_chat(saved, strict=True)
