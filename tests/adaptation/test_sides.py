import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from auricle import AuricleError, Corpus, Recipe, check, read_corpus
from auricle.adaptation.sides import divide
from auricle.corpus.jsonl import to_jsonl


def sides(corpus, dev=None, labelled=None, earlier=(), trained=(), seed=0):
    dev = None if dev is None else Corpus(tuple(dev))
    copies = check(corpus, dev or ()).copies
    return divide(Corpus(tuple(corpus)), dev, copies, labelled, earlier, trained, seed)


def speakers(utterances):
    return {utterance.speaker for utterance in utterances}


def test_a_tenth_is_labelled_with_the_roles_balanced(shared):
    corpus = read_corpus(shared / "speech/speechocean762/train")
    result = sides(corpus, labelled=0.1)
    assert [len(speakers(side)) for side in (result.labelled, result.dev, result.unlabelled)] == [
        10,
        2,
        113,
    ]
    assert sum(row.role == "child" for row in [*result.labelled, *result.dev]) == 120


@pytest.mark.parametrize("seed", range(4))
def test_held_out_speakers_are_whole_and_stay_the_same(utterances, seed):
    corpus = [replace(row, text=None) if row.id.endswith("1") else row for row in utterances]
    first = sides(corpus[:18], seed=seed)
    assert not speakers(first.dev) & speakers([*first.labelled, *first.unlabelled])
    assert sides(corpus, earlier=first.dev_speakers, seed=seed + 1).dev == first.dev


def test_visits_of_one_participant_stay_together(utterances):
    names = {"s01": "001-0", "s02": "001-1", "s03": "002-0"}
    corpus = [replace(row, speaker=names[row.speaker]) for row in utterances[:18]]
    held = {frozenset(speakers(sides(corpus, seed=seed).dev)) for seed in range(8)}
    assert held == {frozenset({"001-0", "001-1"}), frozenset({"002-0"})}
    with pytest.raises(AuricleError, match="001-1"):
        sides(corpus[:6], dev=corpus[6:12])


def test_one_name_in_two_manifests_is_kept_off_one_side(utterances, tmp_path):
    for name, rows in (("labelled", utterances[:18:6]), ("more", utterances[1:18:6])):
        own = [
            replace(row, audio=shutil.copy(row.audio, tmp_path / f"{row.id}.opus")) for row in rows
        ]
        own = [replace(row, text=row.text if name == "labelled" else None) for row in own]
        (tmp_path / f"{name}.jsonl").write_bytes(to_jsonl(own, tmp_path))
    corpus = read_corpus(tmp_path / "labelled.jsonl", tmp_path / "more.jsonl")
    result = sides(corpus)
    assert len(speakers(corpus)) == 6
    assert [len(side) for side in (result.labelled, result.dev, result.unlabelled)] == [2, 1, 2]
    with pytest.raises(AuricleError, match="s01"):
        sides(corpus, dev=utterances[2:4])


def test_a_copy_of_dev_speech_is_not_trained_on(utterances, tmp_path):
    dev = utterances[-6:]
    twin = shutil.copy(dev[0].audio, tmp_path / "twin.opus")
    copies = [replace(row, id=f"x{row.id}", audio=twin, speaker="x", text=None) for row in dev]
    assert not sides([*utterances[:6], *copies], dev=dev).unlabelled


def test_the_starting_models_speakers_are_never_dev(utterances):
    assert speakers(sides(utterances[:18], trained=["s01", "s03"]).dev) == {"s02"}
    with pytest.raises(AuricleError, match="s11"):
        sides(utterances[:18], dev=utterances[-6:], trained=["s11"])


def test_one_labelled_speaker_is_trained_on_and_leaves_no_dev(utterances):
    result = sides(utterances[:6])
    assert (result.labelled, result.dev) == (utterances[:6], [])


def test_a_list_of_speakers_as_notepad_saves_it(utterances, write):
    result = sides(utterances, labelled=write("a.txt", "\ufeffs01 \r\n\r\ns10\r\n"))
    assert speakers([*result.labelled, *result.dev]) == {"s01", "s10"}
    with pytest.raises(AuricleError, match="s99"):
        sides(utterances, labelled=write("b.txt", "s01\ns99\n"))


def test_a_recipe_file_changes_only_what_it_names(write):
    recipe = Recipe.load(
        write("a.toml", '\ufeffbase = "paper"\r\nkeep = 0.6\r\n[supervised]\r\nepochs = 7\r\n')
    )
    paper = Recipe.load("paper")
    assert (recipe.keep, recipe.supervised.epochs) == (0.6, 7)
    assert recipe.replace(keep=paper.keep, supervised={"epochs": paper.supervised.epochs}) == paper


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("kep = 1", "kep is not a key"),
        ("supervised.learning_rate = 0", "over 0"),
        ("keep = 80", "keep: "),
        ("base = []", "one of"),
        ("keep = ", "line 1|end of"),
        ("supervised.speeds = [0]", "speeds"),
    ],
)
def test_a_fault_in_a_recipe_is_named(write, content, message):
    with pytest.raises(AuricleError, match=message):
        Recipe.load(write("a.toml", content))


def test_no_unnamed_voice_of_a_dev_participants_recordings_is_trained_on(utterances, tmp_path):
    def visit(name, row, **changes):
        audio = Path(shutil.copy(row.audio, tmp_path / f"{name}.opus"))
        return replace(row, id=name, audio=audio, **changes)

    dev = [visit("001-0", utterances[-1], speaker="001")]
    other_visit = visit("001-1", utterances[6], speaker="001-1/S1")
    gap = replace(dev[0], id="gap", start=60, end=None, speaker="001-0/S2", text=None)
    result = sides([*utterances[:6], other_visit, gap], dev=dev)
    assert (result.labelled, result.unlabelled) == (utterances[:6], [])


def test_a_dev_participant_under_another_speaker_name_is_not_trained_on(utterances):
    def as_p7(rows):
        return [replace(row, columns={"participant": "P7"}) for row in rows]

    result = sides([*as_p7(utterances[:6]), *utterances[6:12]], dev=as_p7(utterances[-6:]))
    assert speakers(result.labelled) == {"s02"}
