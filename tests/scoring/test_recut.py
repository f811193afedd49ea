"""Whole recordings against a reference that is cut differently."""

import random
import re
import shutil
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest

from auricle import Corpus, score
from auricle.corpus.read import read_corpus
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.transcripts.writers import WRITERS
from auricle.corpus.utterance import Utterance, Word
from auricle.errors import AuricleError
from auricle.scoring.align import Errors, count_errors

AUDIO = Path("/nowhere/call.wav")
VOCABULARY = [a + b + c for a in "bcfglnprstvw" for b in "aeiou" for c in ("d", "ll", "g", "p")]


def numbered(rows):
    return [replace(row, id=f"call-{number:04}") for number, row in enumerate(rows, 1)]


def said(*rows, **fields):
    """From (start, end, speaker, text)."""
    return numbered(Utterance("", AUDIO, *row[:3], text=row[3], **fields) for row in rows)


def spread(start, end, text):
    step = (end - start) / max(len(words := text.split()), 1)
    return [Word(w, start + n * step, start + (n + 1) * step, 0.9) for n, w in enumerate(words)]


def heard(*groups, times="words", speakers=None):
    """A row for each group of words, with the times of its words, of itself only, or none."""
    rows = numbered(
        Utterance(
            "",
            AUDIO,
            words[0].start,
            words[-1].end,
            speaker,
            text=" ".join(word.word for word in words),
            words=tuple(words) if times == "words" else None,
        )
        for words, speaker in zip(groups, speakers or [None] * len(groups), strict=True)
    )
    return rows if times else [replace(r, start=None, end=None, untimed=True) for r in rows]


def cut(words, rng, chance=0.1):
    groups = [[]]
    for word in words:
        groups += [[]] * bool(groups[-1] and rng.random() < chance)
        groups[-1].append(word)
    return groups


def interview(seed, turns=40, gaps=(0, 0.2, 3), chance=0.08):
    """A reference, and the words of a hypothesis that has errors of every kind."""
    rng = random.Random(seed)
    rows, words, now = [], [], 1.0
    for _ in range(turns):
        text = rng.choices(VOCABULARY, k=rng.randint(1, 19))
        end = now + 0.35 * len(text)
        garbled = []
        for word in text:
            if rng.random() > chance:
                garbled.append(rng.choice(VOCABULARY) if rng.random() < chance else word)
            if rng.random() < chance:
                garbled.append(rng.choice(VOCABULARY))
        rows.append((now, end, rng.choice("AB"), " ".join(text)))
        words += spread(now, end, " ".join(garbled))
        now = end + rng.choice(gaps)
    return said(*rows), sorted(words, key=lambda word: word.start)


def system(reference, hypothesis):
    return score(reference, hypothesis).systems[0]


def cost(errors):
    return 3 * errors.total + errors.substitutions


any_times = pytest.mark.parametrize("times", ["words", "rows", None])


@any_times
@pytest.mark.parametrize("seed", range(8))
def test_recutting_a_hypothesis_never_changes_its_errors(seed, times):
    reference, words = interview(seed, chance=0.2)
    rng = random.Random(seed)
    cuts = [heard(*cut(words, rng, chance), times=times) for chance in (0, 0.1, 1)]
    scores = score(reference, *cuts)
    (errors,) = {each.errors for each in scores.systems}
    assert all(sum(each.by["speaker"].values(), Errors()) == errors for each in scores.systems)
    assert all(test.p_value > 0.3 for test in scores.comparisons)
    if times != "words":
        whole = count_errors(" ".join(row.text for row in reference), cuts[0][0].text)
        assert cost(errors) == cost(whole)


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk on the PATH")
@pytest.mark.parametrize("seed", range(4))
def test_counts_match_sclite_on_stm_and_ctm(tmp_path, seed):
    reference, words = interview(seed, turns=150, gaps=(1.5, 4))
    reference[7] = replace(reference[7], text="xxx")
    texts = [row.text.replace("xxx", "IGNORE_TIME_SEGMENT_IN_SCORING") for row in reference]
    (tmp_path / "ref.stm").write_text(
        "".join(
            f"call 1 {row.speaker} {row.start:.3f} {row.end:.3f} {text}\n"
            for row, text in zip(reference, texts, strict=True)
        )
    )
    (tmp_path / "hyp.ctm").write_text(
        "".join(f"call 1 {w.start:.3f} {w.end - w.start:.3f} {w.word}\n" for w in words)
    )
    command = ["sctk", "sclite", "-r", "ref.stm", "stm", "-h", "hyp.ctm", "ctm", "-o", "rsum"]
    report = subprocess.check_output([*command, "stdout"], cwd=tmp_path, text=True)
    ours = system(reference, heard(*cut(words, random.Random(seed))))
    for speaker, errors in ours.by["speaker"].items():
        line = re.search(rf"\| {speaker.lower()} +\|(.*)", report)[1]
        _, length, _, wrong, deleted, inserted, *_ = map(int, re.findall(r"\d+", line))
        assert errors == Errors(wrong, inserted, deleted, length)


def test_the_same_id_for_another_stretch_does_not_pair():
    reference = said((0, 2, "A", "a b"), (2, 4, "B", "c d"))
    found = system(reference, heard(spread(0, 1, "a"), spread(1, 4, "b c d"), times="rows"))
    assert (found.errors, found.recut, found.missing, found.extra) == (Errors(length=4), 1, 0, 0)


def test_ids_without_times_pair_only_with_a_manifest_of_the_same_ids():
    manifest = said((0, 2, "A", "a b"), (2, 4, "B", "c d"))
    transcript = Corpus(tuple(replace(row, from_transcript=True) for row in manifest))
    two, three = (
        numbered(Utterance("", text=t) for t in ts) for ts in (["a", "b c d"], ["a", "b", "c d"])
    )
    assert system(manifest, two).errors.total == 2
    for sides in (transcript, two), (manifest, three), (three, manifest):
        assert system(*sides).errors.total == 0


@pytest.mark.parametrize("form", WRITERS)
def test_a_real_call_cut_anew_has_no_errors_in_any_format(shared, write, form):
    reference = read_corpus(shared / "speech/call")
    words = [word for row in reference for word in spread(row.start, row.end, row.text)]
    rows = heard(*cut(sorted(words, key=lambda word: word.start), random.Random(0), 0.2))
    suffix, writer = WRITERS[form]
    path = write(f"call{suffix}", writer(Transcript(tuple(rows), "call.wav", 70)))
    assert system(reference, path).errors == Errors(length=len(words))


def test_rows_of_a_longer_manifest_are_extra_rather_than_insertions():
    manifest = said((0, 2, "A", "a b"), (2, 4, "B", "c d"), (4, 6, "A", "e"))
    found = system(manifest[::2], manifest)
    assert (found.error_rate, found.extra, found.speaker_accuracy) == (0, 1, None)


@pytest.mark.parametrize("times", ["words", "rows"])
def test_words_outside_any_utterance_are_insertions_of_the_nearest(times):
    reference = said((0, 2, "A", "a b"), (20, 22, "B", "c d"))
    groups = spread(0, 1, "a"), spread(15, 16, "c"), spread(21, 22, "d")
    assert system(reference, heard(*groups, times=times)).by["speaker"] == {
        "A": Errors(deletions=1, length=2),
        "B": Errors(insertions=1, deletions=1, length=2),
    }


def test_a_word_timed_a_little_late_is_still_right():
    reference = said((0, 2, "A", "a b"), (2, 4, "B", "c d"))
    assert system(reference, heard(spread(0.8, 4.8, "a b c d"))).error_rate == 0


@pytest.mark.parametrize("times", ["words", "rows"])
def test_times_tell_whose_word_was_missed(times):
    reference = said((0, 1, "A", "yes"), (1, 2, "B", "yes"))
    for start, missed in ((0.1, "B"), (1.1, "A")):
        found = system(reference, heard(spread(start, start + 0.5, "yes"), times=times))
        assert found.by_speaker == {"A": 0, "B": 0, missed: 100}


@any_times
@pytest.mark.parametrize("seed", range(5))
def test_overlapping_speech_is_right_in_any_order(seed, times):
    rng = random.Random(seed)
    rows = []
    for speaker in "ABC"[: 2 + seed % 2]:
        now = 0
        while now < 60:
            start, length = now + rng.uniform(0, 5), rng.randint(1, 12)
            now = start + 0.4 * length
            rows.append((start, now, speaker, " ".join(rng.choices(VOCABULARY[:30], k=length))))
    by_row = [spread(start, end, text) for start, end, _, text in sorted(rows)]
    mixed = sorted((word for words in by_row for word in words), key=lambda word: word.start)
    assert system(said(*rows), heard(*cut(mixed, rng), times=times)).error_rate == 0
    assert system(said(*rows), heard(*by_row, times=times)).error_rate == 0


def test_an_untimed_insertion_goes_with_the_rest_of_its_row():
    reference = said((0, 3, "A", "a b"), (1, 2, "C", "c"), (3, 4, "A", "d"), (4, 6, "B", "e f"))
    groups = spread(0, 4, "a c b d"), spread(4, 6, "um e uh f")
    assert system(reference, heard(*groups, times=None)).by_speaker == {"A": 0, "B": 100, "C": 0}


def test_order_counts_where_nothing_overlaps():
    reference = said((0, 1, "A", "yes"), (1, 2, "B", "no"))
    assert system(reference, heard(spread(0, 2, "no yes"))).errors.total == 2


def test_a_row_may_span_another_speakers_turn():
    reference = said((0, 2, "A", "a b"), (2, 3, "B", "mhm"), (3, 9, "A", "c d e f"))
    groups = spread(0, 9, "a b c d e f"), spread(2, 3, "mm-hmm")
    found = system(reference, heard(*groups, times="rows", speakers="12"))
    assert (found.error_rate, found.speaker_accuracy) == (0, 100)


def test_a_numeral_may_span_two_utterances():
    reference = said((0, 1, "A", "three two"), (1, 2, "A", "two seven"))
    assert system(reference, heard(spread(0, 2, "3227"))).errors == Errors(length=4)


@any_times
@pytest.mark.parametrize("change", [{"text": "c xxx"}, {"text": None}, {"source": "model"}])
def test_words_in_the_time_of_a_reference_that_is_left_out_are_left_out(change, times):
    reference = said((0, 2, "A", "a b"), (2, 5, "B", "c d"), (5, 7, "A", "e f"))
    reference[1] = replace(reference[1], **change)
    scores = score(reference, heard(spread(0, 7, "a b c x y e z"), times=times))
    (found,) = scores.systems
    assert (found.errors, found.left_out_units) == (Errors(substitutions=1, length=4), 3)
    assert sum("left out" in note for note in scores.notes) == 2


def test_speech_over_a_reference_that_is_left_out_is_still_scored():
    reference = said((0, 4, "A", "a b c d"), (1, 3, "B", "xxx"))
    assert system(reference, heard(spread(0, 3.9, "a b x c d"))).errors == Errors(length=4)


@pytest.mark.parametrize("times", ["words", "rows"])
@pytest.mark.parametrize(("gap", "inserted", "uncovered"), [(29, 6, 0), (31, 0, 6)])
def test_a_long_stretch_without_reference_is_untranscribed(gap, inserted, uncovered, times):
    reference = said((gap, gap + 2, "A", "a b"), (2 * gap + 2, 2 * gap + 4, "A", "c d"))
    groups = [spread(row.start, row.end, row.text) for row in reference]
    groups += [spread(end - 4, end - 0.5, "x y") for end in (gap, 2 * gap + 2, 3 * gap + 4)]
    scores = score(reference, renamed(groups, times))
    (found,) = scores.systems
    assert (found.errors, found.uncovered_units) == (Errors(0, inserted, 0, 4), uncovered)
    assert any("30 s" in note and "6" in note for note in scores.notes) == bool(uncovered)


def renamed(groups, times):
    return [replace(row, id=f"other-{row.id}") for row in heard(*groups, times=times)]


@any_times
def test_an_untimed_reference_is_aligned_by_its_text(times):
    texts = ("A", "a b"), ("B", "c xxx d"), ("A", "e f g")
    reference = said(*((None, None, *each) for each in texts), untimed=True)
    groups = spread(50, 53, "a b c"), spread(100, 106, "x y d e f h")
    found = system(reference, heard(*groups, times=times))
    assert (found.errors, found.left_out_units) == (Errors(substitutions=1, length=5), 4)


def test_an_untimed_row_keeps_its_place_and_its_bounds():
    reference = said((0, 2, "A", "a b"), (2, 60, "B", "c d"), (2, 60, "A", "e"), (60, 61, "B", "f"))
    reference[1:3] = [replace(row, untimed=True) for row in reference[1:3]]
    for middle, errors in (("c d e", 0), ("e c d", 2)):
        words = spread(0, 2, "a b") + spread(40, 43, middle) + spread(60, 61, "f")
        assert system(reference, heard(words)).errors.total == errors


def test_confidences_are_judged_across_cuts():
    words = [Word("a", 0, 1, 0.9), Word("x", 1, 2, 0.2), Word("c", 2, 3), Word("y", 9, 10, 0.1)]
    quality = system(said((0, 2, "A", "a b"), (2, 3, "B", "c")), heard(words)).confidence
    assert (quality.words, quality.auc) == (3, 1)


def test_chinese_is_shared_out_by_character():
    reference = said((0, 2, "A", "你好嗎"), (2, 4, "B", "我book咗"))
    (row,) = heard(spread(0, 4, "你好 吗我 book 了"))
    found = system(reference, [replace(row, text="你好吗？我book了")])
    assert found.by["speaker"] == {"A": Errors(length=3), "B": Errors(1, length=3)}
    assert found.confidence.words == 4


def test_speakers_are_mapped_one_to_one_in_each_recording():
    reference = said((0, 4, "A", "a b c d"), (4, 6, "B", "e f"))
    groups = spread(0, 3, "a b x"), spread(3, 6, "d e f"), spread(9, 10, "y")
    assert system(reference, heard(*groups, speakers="121")).speaker_accuracy == 100 * 5 / 6
    assert system(reference, heard(*groups, speakers="111")).speaker_accuracy == 100 * 4 / 6
    assert system(reference, heard(*groups)).speaker_accuracy is None
    unnamed = [replace(row, speaker=None) for row in reference]
    assert system(unnamed, heard(*groups, speakers="121")).speaker_accuracy is None

    def second(rows):
        return [replace(row, id=f"b{row.id}", audio=Path("b.wav")) for row in rows]

    both = heard(*groups, speakers="121") + second(heard(*groups, speakers="212"))
    assert system(reference + second(reference), both).speaker_accuracy == 100 * 5 / 6


def recording(place, text, end):
    """With a suffix, the place is audio. Otherwise it is only a name."""
    audio, columns = (Path(place), {}) if "." in place else (None, {"recording": place})
    return Utterance(f"{place}{end}", audio, 0, end, text=text, columns=columns)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["cookie/001-0", "fluency/001-0"], ["/a/cookie/001-0.mp3", "/a/Fluency/001-0.wav"]),
        (["/a/cookie/1.mp3", "/a/fluency/1.mp3"], ["/b/cookie/1.mp3", "/b/fluency/1.mp3"]),
        (["cookie/001-0", "cookie/002-0"], ["001-0", "002-0"]),
    ],
)
def test_recordings_match_by_name(ours, theirs):
    reference = [recording(place, text, 5) for place, text in zip(ours, "ab", strict=True)]
    hypothesis = [recording(place, text, 4) for place, text in zip(theirs, "ab", strict=True)]
    assert system(reference, hypothesis[::-1]).error_rate == 0


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["001-0"], ["/a/cookie/001-0.mp3", "/a/fluency/001-0.mp3"]),
        (["cookie/001-0", "fluency/001-0"], ["001-0"]),
        (["cookie/001-0"], ["/a/fluency/001-0.mp3"]),
        (["01-0"], ["/a/001-0.mp3"]),
    ],
)
def test_recordings_are_never_matched_by_guess(ours, theirs):
    with pytest.raises(AuricleError, match="pairs"):
        score([recording(p, "a", 5) for p in ours], [recording(p, "a", 4) for p in theirs])


def test_two_files_of_one_name_match_only_if_one_is_a_copy(write):
    ours, copy, other = (str(write(f"{n}/1.wav", data)) for n, data in enumerate("aab"))
    assert system([recording(ours, "a", 5)], [recording(copy, "a", 4)]).error_rate == 0
    with pytest.raises(AuricleError, match=r"2/1\.wav"):
        score([recording(ours, "a", 5)], [recording(other, "a", 4)])


@pytest.mark.parametrize("case", ["words", "rows", "one text"])
def test_three_hours_take_seconds(case):
    reference, words = interview(0, turns=3000, gaps=(-0.3, 0, 0.5))
    hypothesis = heard(*cut(words, random.Random(0)), times=case)
    if case == "one text":
        reference = said((None, None, "A", "in 1990 " + " ".join(row.text for row in reference)))
        hypothesis = heard(*cut(words, random.Random(0)), times=None)
    began = time.process_time()
    assert 15 < system(reference, hypothesis).error_rate < 25
    assert time.process_time() - began < 20
