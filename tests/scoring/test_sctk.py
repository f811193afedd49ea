"""Counts and significance against NIST's own tools."""

import random
import re
import shutil
import subprocess

import pytest

from auricle import score
from auricle.corpus.utterance import Utterance
from auricle.scoring.align import Alignment, Errors
from auricle.scoring.significance import mapsswe

pytestmark = pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk on the PATH")

ENGLISH = [a + b for a in "bcfglnprstvw" for b in ("ad", "ell", "ig", "op", "un")]
CHINESE = list("我你他的是在有人大小上下中天地山水火木日月好不了去看吃走手口心女子白田石")


def garbled(words, vocabulary, chance, rng):
    heard = []
    for word in [*words, None]:
        if rng.random() < chance:
            heard.append(rng.choice(vocabulary))
        if word and rng.random() > chance:
            heard.append(rng.choice(vocabulary) if rng.random() < chance else word)
    return heard


def random_texts(vocabulary, separator, seed):
    rng = random.Random(seed)
    said = [rng.choices(vocabulary, k=rng.randint(0, 14)) for _ in range(150)]
    a, b = ([garbled(words, vocabulary, p, rng) for words in said] for p in (0.05, 0.055))
    return [[separator.join(words) for words in texts] for texts in (said, a, b)]


def run_sctk(folder, texts, options=""):
    """sclite's alignments of two systems, and sc_stats's segments, Z and p."""

    def sctk(arguments, given=b""):
        command = ["sctk", *arguments.split()]
        subprocess.run(command, cwd=folder, input=given, capture_output=True, check=True)

    for name, lines in zip(("ref", "a", "b"), texts, strict=True):
        rows = "".join(f"{text} (s-{number:04})\n" for number, text in enumerate(lines))
        (folder / f"{name}.trn").write_text(rows, encoding="utf-8")
    for name in "ab":
        sctk(f"sclite -r ref.trn trn -h {name}.trn trn {name} -i spu_id -o sgml {options}")
    sgml = [(folder / f"{name}.trn.sgml").read_bytes() for name in "ab"]
    for report in ("-v", "-u"):
        sctk(f"sc_stats -p -t mapsswe {report} -n out", b"".join(sgml))
    details = (folder / "out.stats.mapsswe").read_text("latin-1")
    segments, z = re.search(r"# segs: (\d+).*Z Stat: (\S+)\)", details).groups()
    p = re.search(r"MP .*?(\d\.\d{3})", (folder / "out.stats.unified").read_text("latin-1"))[1]
    return [read_alignments(each.decode()) for each in sgml], int(segments), float(z), float(p)


def read_alignments(sgml):
    alignments = []
    for path in re.findall(r"<PATH .*?>(.*?)</PATH>", sgml, re.DOTALL):
        steps = [step.split(",") for step in path.strip().split(":") if step]
        reference = tuple(step[1] for step in steps if step[0] != "I")
        alignments.append(Alignment(reference, "".join(step[0] for step in steps)))
    return alignments


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("vocabulary", "separator", "options"),
    [(ENGLISH, " ", ""), (CHINESE, "", "-e utf-8 -c NOASCII")],
    ids=["english", "chinese"],
)
def test_scores_match_sctk(tmp_path, vocabulary, separator, options, seed):
    texts = random_texts(vocabulary, separator, seed)
    alignments, segments, z, p = run_sctk(tmp_path, texts, options)
    scores = score(*([Utterance(str(n), text=t) for n, t in enumerate(each)] for each in texts))

    for system, theirs in zip(scores.systems, alignments, strict=True):
        assert system.errors == sum((each.errors for each in theirs), Errors())
    (test,) = scores.comparisons
    assert test.segments == segments
    assert test.z == pytest.approx(z, abs=0.001)
    # sc_stats looks p up in a table whose steps in Z are 0.01.
    assert test.p_value == pytest.approx(p, abs=0.009)


def test_segments_match_sctk_on_its_own_alignments_of_very_repetitive_text(tmp_path):
    alignments, segments, z, _ = run_sctk(tmp_path, random_texts(ENGLISH[:3], " ", seed=0))
    test = mapsswe(*alignments)
    assert (test.segments, test.z) == (segments, pytest.approx(z, abs=0.001))
