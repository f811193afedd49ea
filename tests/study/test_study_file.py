from pathlib import Path

import pytest

from auricle import AuricleError, Recipe
from auricle.study.study_file import load_study

STUDIES = Path(__file__).parents[2] / "studies"
CORPUS = '[corpus]\ntrain = "a"\ndev = "b"\nlanguage = "en"\n'
ONE = '[[system]]\nname = "a"\n'


@pytest.fixture
def shipped(monkeypatch, tmp_path):
    monkeypatch.setenv("AURICLE_TEST_DATA", str(tmp_path))
    return lambda name, **changes: load_study(STUDIES / f"{name}.toml", changes)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("pseudo-labelling-table-1", 9),
        ("pseudo-labelling-table-2", 24),
        ("pseudo-labelling-table-3", 3),
        ("pseudo-labelling-figure-2", 13),
        ("online-table-1", 9),
        ("online-table-2", 15),
        ("online-figure-3", 17),
    ],
)
def test_each_of_the_papers_systems_is_a_method_of_its_own(shipped, name, count):
    study = shipped(f"papers/{name}", model="openai/whisper-medium", train="pitt")
    methods = [system.method for system in study.systems if system.method]
    assert len(set(methods)) == len(methods) == count
    assert {method.model for method in methods} == {"openai/whisper-medium"}
    assert study.corpus.train == Path("pitt")


def test_the_default_recipes_studies_compare_like_with_like(shipped):
    gain, ablation, base = (
        {each.name: each.method for each in shipped(f"default/{name}").systems}
        for name in ("gain", "ablation", "base")
    )
    assert gain["default"] == ablation["default"]
    assert gain["default"].recipe == Recipe(deliver="last")
    assert len(set(ablation.values())) == len(ablation)
    for name in ("default", "tuned baseline"):
        assert base[name] == gain[name].model_copy(update={"model": "openai/whisper-base"})


def test_the_papers_tables_agree_on_the_systems_that_they_share(shipped):
    def methods(name):
        return {each.name: each.method for each in shipped(f"papers/{name}").systems}

    first, second = methods("pseudo-labelling-table-1"), methods("pseudo-labelling-table-2")
    assert first["9"].recipe == Recipe.load("paper")
    for ours, theirs in {"2": "1", "3": "2", "4": "8", "6": "9", "8": "10", "9": "11"}.items():
        assert first[ours] == second[theirs].model_copy(update={"speakers_seed": None})
    first, second = methods("online-table-1"), methods("online-table-2")
    assert (first["8"], first["9"]) == (second["8"], second["11"])


def test_a_system_takes_its_keys_from_all_then_like_then_itself(write):
    write("recipes/mine.toml", 'base = "paper"\nkeep = 0.4')
    text = """
    [all]
    seeds = [3]
    supervised = { epochs = 7, min_steps = 1 }
    [sweep]
    beam = [1, 2]
    [[system]]
    name = 1
    about = "first"
    recipe = "recipes/mine.toml"
    supervised.epochs = 9
    [[system]]
    name = 2
    like = 1
    beam = 4
    """
    *swept, second = load_study(write("s.toml", CORPUS + text)).systems
    assert [(s.name, s.swept, s.method.recipe.beam) for s in swept] == [("1", 1, 1), ("1", 2, 2)]
    expected = Recipe.load("paper").replace(keep=0.4, supervised={"epochs": 9, "min_steps": 1})
    assert second.method.recipe == expected.replace(beam=4)
    assert (second.about, second.seeds, second.swept) == ("", (3,), None)


def test_a_nested_key_can_be_swept_and_the_stock_model_has_the_beam(write):
    text = "[all]\nbeam = 2\nseeds = 4\n[sweep]\nsupervised.epochs = [3, 5]\n"
    text += ONE + '[[system]]\nname = "b"\nrecipe = "stock"'
    first, second, stock, _ = load_study(write("s.toml", CORPUS + text)).systems
    assert [each.method.recipe.supervised.epochs for each in (first, second)] == [3, 5]
    assert (stock.method.beam, stock.seeds) == (2, (4,))


def test_another_dev_set_is_not_scored_beside_the_files_eval_set(shipped):
    assert list(shipped("papers/online-table-1", train="a", dev="b").corpus.tests) == ["dev"]


def test_paths_are_relative_to_the_file_that_gives_them(write, tmp_path):
    write("common/setup.toml", CORPUS)
    text = f'\ufeffinclude = "../common/setup.toml"\ncorpus.eval = "c"\n{ONE}'
    corpus = load_study(write("own/s.toml", text.replace("\n", "\r\n"))).corpus
    assert [path.resolve() for path in corpus.tests.values()] == [
        tmp_path / "common/b",
        tmp_path / "own/c",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CORPUS, r"at least one \[\[system\]\]"),
        (ONE, "corpus"),
        (CORPUS + ONE + "kep = 0.8", "system a: kep is not a key"),
        (CORPUS + ONE + "labelled_speakers = 10", "system a: labelled_speakers"),
        (CORPUS + ONE + ONE, "same name"),
        (CORPUS + ONE + 'like = "b"', "no earlier system"),
        (CORPUS + ONE + 'recipe = "papr"', "neither a file nor one of"),
        (CORPUS + ONE + 'embedding = "ecapa"', 'needs adapt = "online"'),
        (CORPUS + ONE + "seeds = [1, 1]", "given twice"),
        (CORPUS + "[[system]]\nkeep = 1", "number 1 has no name"),
        ('baseline = "b"\n' + CORPUS + ONE, "has the name 'b'"),
        ('include = "s.toml"\n' + CORPUS + ONE, "cannot include"),
        (CORPUS.replace('"a"', '"$NOWHERE/a"') + ONE, r"\$NOWHERE, and that variable is not set"),
        (CORPUS + "[[system]\n", "line 5"),
        (CORPUS + "[[systems]]\nname = 1", "spelt so"),
        (CORPUS.replace('"a"', r'"data\train"') + ONE, "single quotes"),
        (CORPUS.replace('"a"', r'"C:\Users"') + ONE, "single quotes"),
        (CORPUS + 'eval = ""\n' + ONE, "is no path"),
        (CORPUS + ONE + "cited = true\npapr.Pitt = 1", "papr is not a key"),
        (CORPUS + ONE + 'cited = "false"', "without quotes"),
        (CORPUS + ONE + 'cited = true\n[[system]]\nname = 2\nlike = "a"', "that is run"),
        (CORPUS + ONE + "adaptation_share = 0.5", "adaptation_share needs"),
    ],
)
def test_a_mistake_is_named(write, text, message):
    with pytest.raises(AuricleError, match=message) as caught:
        load_study(write("s.toml", text))
    assert "s.toml" in str(caught.value)
