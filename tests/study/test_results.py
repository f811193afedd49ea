import csv
import io
import random
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from auricle import Corpus, Utterance, score
from auricle.adaptation.intake import Intake
from auricle.study.outcome import Outcome
from auricle.study.plan import Method, Study, System
from auricle.study.publish import publish
from auricle.study.results import Runs, summarise
from auricle.study.speech import Speech

WORDS = ["the", "boy", "is", "on", "a", "stool", "and", "water", "runs", "over"]
TEXT = "=1+1 | <b>$x^$</b> 5% \\input{a}_"


@pytest.fixture(scope="module")
def said():
    draw = random.Random(0)
    return [
        Utterance(
            str(n),
            speaker=f"s{n % 12}",
            role=["participant", TEXT][n % 2],
            text=" ".join(draw.choices(WORDS, k=9)),
        )
        for n in range(120)
    ]


def garbled(said, share, seed):
    draw = random.Random(seed)
    return [" ".join("um" if draw.random() < share else w for w in u.text.split()) for u in said]


def results_of(said, texts, swept=(), **keys):
    """`texts` holds each system's name, and its transcripts for each seed."""
    points = swept or [None] * len(texts)
    systems = [
        System(name=name, method=Method(), seeds=range(len(own)), swept=point)
        for (name, own), point in zip(texts, points, strict=True)
    ]
    corpus = {"train": Path(), "dev": Path(), "language": "en"}
    nothing = dict.fromkeys(["model", "first_pass", "delivered"], "") | {"input_errors": 0}
    nothing |= {"rounds": [], "ranks": [], "problems": [], "voices": None, "parameters": None}
    runs = [
        Runs({n: Outcome(texts={"dev": t}, hours=1, **nothing) for n, t in enumerate(own)})
        for _, own in texts
    ]
    speech = Speech(Intake(Corpus(()), [], {}, []), {"dev": said}, "en", {}, "")
    return summarise(Study(title=TEXT, corpus=corpus, systems=systems, **keys), speech, runs)


def test_one_seed_gives_the_figures_of_score(said):
    first, second = garbled(said, 0.3, 1), garbled(said, 0.26, 2)
    row = results_of(said, [("a", [first]), ("b", [second])], baseline="a").rows[1]
    heard = [
        [Utterance(u.id, text=text) for u, text in zip(said, texts, strict=True)]
        for texts in (second, first)
    ]
    expected = score(said, *heard)
    assert row.score("dev").error_rate == pytest.approx(expected.systems[0].error_rate)
    assert row.score("dev").interval == pytest.approx(expected.systems[0].interval)
    assert row.score("dev").p_value == pytest.approx(expected.comparisons[0].p_value)
    by_role = expected.systems[0].by_role[TEXT]
    assert row.score("dev", TEXT).error_rate == pytest.approx(by_role)


def test_seeds_that_repeat_one_another_add_no_significance(said):
    first, second = garbled(said, 0.3, 1), garbled(said, 0.27, 2)
    once, thrice = (
        results_of(said, [("a", [first] * n), ("b", [second] * n)], baseline="a").rows[1]
        for n in (1, 3)
    )
    assert thrice.score("dev").p_value == pytest.approx(once.score("dev").p_value)
    assert thrice.score("dev").interval == pytest.approx(once.score("dev").interval)


def test_gains_are_against_the_same_point_of_a_sweep(said):
    def wrong(count):
        return [[" ".join(["um"] * count + u.text.split()[count:]) for u in said]]

    texts = [("a", wrong(6)), ("a", wrong(4)), ("b", wrong(3)), ("b", wrong(3)), ("c", wrong(2))]
    keys = {"baseline": "a", "gap": ("a", "c"), "sweep": {"keep": [0.1, 0.3]}}
    rows = results_of(said, texts, [0.1, 0.3, 0.1, 0.3, None], **keys).rows
    scores = [row.score("dev") for row in rows[2:4]]
    assert [each.fewer_errors for each in scores] == pytest.approx([50, 25])
    assert [each.gap_closed for each in scores] == pytest.approx([75, 50])
    assert all(each.is_significant for each in scores)


@pytest.mark.parametrize("keys", [{}, {"swept": [1, 2, None], "sweep": {"beam": [1, 2]}}])
def test_names_stay_text_in_every_format(said, tmp_path, chromium, keys):
    shares = {TEXT: 0.3, "better": 0.1, "worse": 0.6}
    texts = [(name, [garbled(said, share, 0)]) for name, share in shares.items()]
    (tmp_path / "voices.png").touch()
    publish(results_of(said, texts, baseline=TEXT, **keys), tmp_path)
    assert not (tmp_path / "voices.png").exists()

    def read(suffix):
        return (tmp_path / f"errors.{suffix}").read_text("utf-8-sig")

    assert next(csv.DictReader(io.StringIO(read("csv"))))["system"] == "\t" + TEXT
    assert r"| =1+1 \| \<b\>\$x^\$\</b\> 5% \\input{a}\_ |" in read("md")
    assert r"5\% \textbackslash{}input\{a\}\_ &" in read("tex")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert page.inner_text("h1") == page.inner_text("tr.chosen td") == TEXT
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
        if not keys:
            assert "*" in page.inner_text("tr:has-text('better')")
            assert "†" in page.inner_text("tr:has-text('worse')")
