"""What `adapt` makes of corrections, up to the point where it would train."""

import random
from itertools import accumulate, pairwise
from pathlib import Path

import pytest

from auricle import AuricleError, Corpus, Utterance, Word
from auricle.adaptation.overlay import wording
from auricle.adaptation.queue_order import spread_over_speakers
from auricle.adaptation.reviewed import Reviewed
from auricle.adaptation.sides import divide
from auricle.corpus.retiming import retimed
from auricle.store.corrections import Change, Correction, Corrections, Place


def row(name, start=None, end=None, text=None, **fields):
    fields = {"speaker": name} | fields
    return Utterance(f"{name}-{start}", Path(f"{name}.wav"), start, end, text=text, **fields)


def said(name, start, end, text, purpose="queue", **fields):
    fields = {"speaker": name, "purpose": purpose} | fields
    return Correction(place=Place(name, start, end), file=f"{name}.wav", text=text, **fields)


def sides(rows, *corrections, dev=None, sample=(), visible=None, earlier=(), trained=()):
    changes = [Change(corrections=[each], time=n) for n, each in enumerate(corrections)]
    audio = {u.audio for u in (*rows, *(dev or ()))}
    reviewed = Reviewed(
        Corrections([*changes, Change(dev=list(sample))]),
        {path: path.stem for path in audio},
        dict.fromkeys(audio, 100),
    )
    return divide(
        Corpus(tuple(rows)), dev and Corpus(dev), {}, visible, earlier, trained, 0, reviewed
    )


def spans(rows):
    return sorted((u.audio.stem, u.start, u.end) for u in rows)


LABELLED = [row("a", 0, 2, "one"), row("b", 0, 2, "two")]
DEV = (row("d", 0, 2, "dev"),)


@pytest.mark.parametrize("seed", range(20))
def test_corrections_are_labels_once_however_the_speech_is_cut_now(seed):
    chance = random.Random(seed)

    def cuts():
        return list(pairwise(accumulate(chance.randint(1, 9) for _ in range(10))))

    texts = ["right words", "[unintelligible]", "a [unintelligible] b", ""]
    made = [said("c", *span, chance.choice(texts)) for span in chance.sample(cuts(), 4)]
    now = cuts()
    found = sides([*LABELLED, *(row("c", *span) for span in now)], *made, dev=DEV)

    def seconds(rows):
        return sorted(t for u in rows if u.speaker == "c" for t in range(int(u.start), int(u.end)))

    corrected = {t: each.text for each in made for t in range(*map(int, each.place[1:3]))}
    assert seconds(found.labelled) == sorted(t for t in corrected if corrected[t] == texts[0])
    assert seconds(found.unlabelled) == [
        t for t in range(now[0][0], now[-1][1]) if t not in corrected
    ]
    assert {u.text for u in found.labelled if u.speaker == "c"} <= {texts[0]}


def test_a_correction_leaves_an_overlapping_speaker_alone():
    rows = [*LABELLED, row("c", 0, 5), row("c", 2, 4, speaker="other")]
    found = sides(rows, said("c", 0, 5.01, "mine"), dev=DEV)
    assert spans(found.unlabelled) == [("c", 2, 4)]


def test_a_bare_recording_is_still_cut_around_its_corrections():
    bare = Utterance("clinic/c", Path("c.wav"), bare=True)
    local = {"speaker": "S1", "is_local": True}
    made = said("c", 1, 3, "hi", **local), said("c", 5, 7, "[unintelligible]", **local)
    found = sides([*LABELLED, bare], *made, dev=DEV)
    assert found.unlabelled == [bare]
    assert (found.labelled[-1].speaker, found.labelled[-1].label) == ("clinic/c/S1", "hi")
    assert spans(found.set_aside) == [("c", 5, 7)]


def test_a_transcript_that_was_changed_later_wins():
    def label(text, **fields):
        found = sides([row("a", 0, 2, text)], said("a", 0, 2, "fixed", **fields), dev=DEV)
        return [u.label for u in found.labelled]

    assert label("later work") == ["later work"]
    assert label("3 cats", replaces=[wording("Three cats.")]) == ["fixed"]


def test_corrections_count_where_other_text_is_hidden(write):
    rows = [*LABELLED, row("b", 2, 4, "hidden")]
    found = sides(rows, said("b", 0, 2, "heard"), dev=DEV, visible=write("speakers.txt", "a"))
    assert [u.label for u in found.labelled] == ["one", "heard"]
    assert spans(found.unlabelled) == [("b", 2, 4)]


def test_doubtful_speech_is_never_dev():
    others = [row(f"q{n}", 0, 2) for n in range(20)]
    made = [said(u.speaker, 0, 2, "doubted") for u in others]
    found = sides([LABELLED[0], row("a", 2, 4), *others], *made, said("a", 2, 4, "doubted"))
    assert [u.label for u in found.dev] == ["one"]
    assert {u.speaker for u in found.labelled} == {u.speaker for u in others}


def test_the_dev_sample_is_held_out_also_where_it_is_unfinished():
    rows = [row(name, start, start + 2) for name in "abcd" for start in (0, 2)]
    made = said("a", 0, 2, "fair", "dev"), said("c", 0, 2, "doubted")
    found = sides(rows, *made, sample="ab")
    assert (spans(found.dev), spans(found.labelled)) == ([("a", 0, 2)], [("c", 0, 2)])
    assert {u.speaker for u in found.unlabelled} == {"c", "d"}
    with_dev = sides(rows, *made, sample="ab", dev=(row("e", 0, 2, "dev"),))
    assert {u.speaker for u in (*with_dev.labelled, *with_dev.unlabelled)} == {"c", "d"}
    for only, lacking in zip(made, ("queue", "dev sample"), strict=True):
        with pytest.raises(AuricleError, match=f"the {lacking} has none"):
            sides(rows, only, sample="ab")


def test_speech_that_is_given_to_a_dev_speaker_is_not_trained_on():
    found = sides([*LABELLED, row("c", 0, 2)], said("c", 0, 2, "theirs", speaker="d"), dev=DEV)
    assert [u.label for u in found.labelled] == ["one", "two"]


@pytest.mark.parametrize("held", "abc")
def test_dev_stays_fixed_when_its_speaker_is_renamed(held):
    rows = [row(name, 0, 2, "text", speaker=f"{name}/S1") for name in "abc"]
    renamed = said(held, 0, 2, None, "recording", speaker="Mary", is_local=True)
    assert [u.speaker for u in sides(rows, renamed, earlier=[f"{held}/S1"]).dev] == [f"{held}/Mary"]


@pytest.mark.parametrize("unheard", "abc")
def test_dev_is_never_an_unnamed_speaker_whom_the_starting_model_has_heard(unheard):
    rows = [row(name, 0, 2, "text", speaker=f"{name}/S1") for name in "abc"]
    assert spans(sides(rows, trained=set("abc") - {unheard}).dev) == [(unheard, 0, 2)]


def test_speakers_take_turns_in_the_queue():
    doubts, speakers = [0.9, 0.8, 0.7, 0.1, 0.3, 0.2], "aaabbc"
    assert spread_over_speakers(doubts, speakers) == [0, 4, 5, 1, 3, 2]


def test_words_that_stay_keep_their_times():
    words = Word("a", 0, 1, 0.9), Word("stall", 1, 3, 0.2), Word("fell", 4, 5, 0.9)
    timed = retimed(words, "A big stool uh fell.")
    assert (timed[0], timed[-1]) == (Word("A", 0, 1), Word("fell.", 4, 5))
    assert (timed[1].start, timed[3].end) == (1, 3)
    assert [w.start for w in retimed((Word("我", 0, 1), Word("去", 2, 3)), "我唔去")] == [0, 1, 2]


def test_a_correction_of_untimed_text_that_has_moved_is_not_dropped_unsaid(caplog):
    sides(
        [*LABELLED, row("c", 0, 9, "text", untimed=True)],
        said("c", 0, 5, "x", untimed=True),
        dev=DEV,
    )
    assert "give way to a transcript's later text: 1" in caplog.text
