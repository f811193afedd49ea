from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auricle import AuricleError, Utterance, check, read_corpus, split
from auricle.corpus.split import choose_speakers


def interviews(count, roles=("participant", "investigator")):
    """Two visits each, all with one investigator."""
    return [
        Utterance(f"{n}-{visit}-{who}", Path(f"/none/{n}-{visit}.wav"), 0, 1, who, role, "yes")
        for n in range(count)
        for visit in range(2)
        for who, role in zip((f"p{n}", "anna"), roles, strict=True)
    ]


def values(result, key):
    return [{key(u) for u in side} for side in result.sides.values()]


def are_disjoint(sets):
    return sum(map(len, sets)) == len(set().union(*sets))


def test_the_command_splits_a_real_corpus(cli, shared, tmp_path):
    source = shared / "speech/speechocean762/dev"
    assert cli("split", source, "--out", tmp_path, "--stratify", "Role").returncode == 0
    sides = [read_corpus(tmp_path / f"{name}.jsonl") for name in ("train", "dev", "test")]
    assert {u.id: u for side in sides for u in side} == {u.id: u for u in read_corpus(source)}
    assert are_disjoint([{u.speaker for u in side} for side in sides])
    assert all({u.role for u in side} == {"child", "adult"} for side in sides)


@pytest.mark.parametrize("roles", [("participant", "investigator"), (None, None)])
def test_one_investigator_does_not_collapse_the_split(tmp_path, roles):
    result = split(interviews(20, roles), out=tmp_path)
    assert [len(side) for side in result.sides.values()] == [64, 8, 8]
    assert are_disjoint([names - {"anna"} for names in values(result, lambda u: u.speaker)])
    assert are_disjoint(values(result, lambda u: u.audio))
    (problem,) = result.problems
    assert "anna is taken to be an investigator" in problem.message


def test_an_investigators_clips_go_with_their_participant(tmp_path, write):
    rows = "".join(f"{n}p.wav,p{n},p{n},,x\n{n}i.wav,anna,p{n},investigator,x\n" for n in range(5))
    result = split(write("a.csv", "audio,speaker,participant,role,text\n" + rows), out=tmp_path)
    assert are_disjoint(values(result, lambda u: u.columns["participant"]))


def test_repeat_visits_stay_together(tmp_path, write):
    rows = [{"audio": f"{n:03}-{visit}.mp3", "text": "x"} for n in range(20) for visit in range(3)]
    result = split(write("pitt.jsonl", rows), out=tmp_path / "out")
    assert are_disjoint(values(result, lambda u: u.audio.name[:3]))


def test_a_copy_goes_with_its_original(tmp_path, write, wav):
    for name in "abc":
        write(f"in/backup/{name}.wav", wav(f"in/{name}.wav").read_bytes())
    write("in/list.csv", "audio,speaker,text\na.wav,a,x\nb.wav,b,x\nc.wav,c,x\n")
    result = split(tmp_path / "in", out=tmp_path / "out")
    assert are_disjoint(values(result, lambda u: u.audio.name))
    assert sum(u.bare for u in read_corpus(tmp_path / "out")) == 3


def test_every_side_gets_labelled_speech(tmp_path):
    corpus = [Utterance(str(n), speaker=str(n), text="x" if n < 3 else None) for n in range(50)]
    result = split(corpus, out=tmp_path)
    assert values(result, lambda u: u.label) == [{"x", None}, {"x"}, {"x"}]
    with pytest.raises(AuricleError, match="labelled speech, but the corpus has 2"):
        split(corpus[1:], out=tmp_path)


def test_the_same_split_repeats_and_another_overwrites_nothing(tmp_path):
    first = split(interviews(20), out=tmp_path)
    assert split(interviews(20), out=tmp_path) == first
    (tmp_path / "train.jsonl").unlink()
    with pytest.raises(AuricleError, match="holds something else"):
        split(interviews(20), out=tmp_path, seed=1)
    assert not (tmp_path / "train.jsonl").exists()


def test_an_unknown_column_is_explained(tmp_path):
    with pytest.raises(AuricleError, match="cannot stratify by diagnosis"):
        split(interviews(5), out=tmp_path, stratify="diagnosis")


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 1000), st.randoms(use_true_random=True))
def test_chosen_speakers_are_balanced_whatever_the_order(seed, random):
    corpus = [Utterance(str(n), speaker=str(n), role="ab"[n < 25]) for n in range(125)]
    chosen = choose_speakers(corpus, 0.1, seed)
    assert Counter(u.role for u in corpus if u.person in chosen) == {"a": 6, "b": 6}
    assert chosen != choose_speakers(corpus, 0.1, seed + 1)
    random.shuffle(corpus)
    assert choose_speakers(corpus, 0.1, seed) == chosen
    assert len(choose_speakers(corpus, 0.001, seed)) == 1
    assert len(choose_speakers(corpus, 1, seed)) == 125


def test_nothing_of_the_users_is_replaced(tmp_path, write):
    own = write("own/dev.jsonl", [{"id": "mine", "text": "yes"}])
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/test.jsonl").symlink_to(tmp_path / "unmounted/test.jsonl")
    before = own.read_bytes(), sorted(tmp_path.rglob("*"))
    for out in (own, own.parent, tmp_path / "linked"):
        with pytest.raises(AuricleError, match=r"holds something else|is a file"):
            split(interviews(5), out=out)
    assert (own.read_bytes(), sorted(tmp_path.rglob("*"))) == before


def test_a_mistyped_name_stays_on_its_side_and_check_names_it(tmp_path):
    names = [spelt for n in range(10) for spelt in (f"P {n}", f"p {n}.", f"Ｐ\xa0{n}")]
    corpus = [Utterance(str(n), speaker=name, text="x") for n, name in enumerate(names)]
    assert are_disjoint(values(split(corpus, out=tmp_path), lambda u: int(u.id) // 3))
    assert any("'P 0' and 'p 0.' count as two" in p.message for p in check(corpus).problems)
