import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from auricle import AuricleError
from auricle.store.corrections import JOURNAL, Change, Correction, Journal, Place


def add(journal, start, text="words"):
    place = Place("recording", start, start + 1)
    correction = Correction(place=place, file="a.wav", purpose="queue", text=text)
    with journal.held():
        return journal.add(Change(corrections=[correction]))


def texts(folder):
    return [each.text for each in Journal(folder).of("recording")]


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    def write(writer):
        journal = Journal(tmp_path / "c")
        for n in range(10):
            add(journal, 10 * writer + n, f"{writer} {n}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert sorted(texts(tmp_path / "c")) == [f"{w} {n}" for w in range(4) for n in range(10)]
    if os.name == "posix":
        assert not any(
            path.stat().st_mode & 0o077 for path in (tmp_path / "c", tmp_path / "c" / JOURNAL)
        )


def test_undoing_brings_back_the_correction_before(tmp_path):
    journal = Journal(tmp_path)
    add(journal, 0, "first")
    second = add(journal, 0, "第二")
    assert texts(tmp_path) == ["第二"]
    with journal.held():
        journal.add(Change(undoes=second.id))
    assert texts(tmp_path) == ["first"]


@pytest.mark.parametrize(("cut", "left"), [(1, ["a", "b", "c"]), (9, ["a", "c"])])
def test_a_write_that_was_cut_off_costs_only_itself(tmp_path, cut, left):
    add(Journal(tmp_path), 0, "a"), add(Journal(tmp_path), 1, "b")
    (tmp_path / JOURNAL).write_bytes((tmp_path / JOURNAL).read_bytes()[:-cut])
    add(Journal(tmp_path), 2, "c")
    assert texts(tmp_path) == left


def test_a_journal_that_is_replaced_while_open_is_not_cut(tmp_path):
    mine, theirs = Journal(tmp_path / "mine"), Journal(tmp_path / "theirs")
    add(mine, 0, "a"), add(theirs, 1, "b" * 99), add(theirs, 2, "c")
    (tmp_path / "theirs" / JOURNAL).replace(tmp_path / "mine" / JOURNAL)
    add(mine, 3, "d")
    assert texts(tmp_path / "mine") == ["b" * 99, "c", "d"]


@pytest.mark.parametrize(
    ("line", "message"), [('{"format": 3}', "newer Auricle"), ("{oops", r"jsonl:2 is damaged")]
)
def test_what_cannot_be_read_is_refused(tmp_path, line, message):
    add(Journal(tmp_path), 0)
    with (tmp_path / JOURNAL).open("a") as file:
        file.write(line + "\n")
    with pytest.raises(AuricleError, match=message):
        Journal(tmp_path)


def test_what_format_1_wrote_still_opens(tmp_path):
    (tmp_path / JOURNAL).write_text(
        '{"format": 1, "id": "a", "time": 1.5, "dev": ["recording"], "corrections": [{"place": '
        '["recording", 0.2, 4.2, null, 0], "file": "a.wav", "purpose": "dev", "text": "old"}]}\n'
    )
    add(Journal(tmp_path), 5, "new")
    assert (texts(tmp_path), Journal(tmp_path).dev) == (["old", "new"], {"recording"})
