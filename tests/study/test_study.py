import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import av
import psutil
import pytest

from auricle import AuricleError, Recogniser, adapt, prune, read_corpus, run_study, score
from auricle.corpus.jsonl import to_jsonl
from auricle.files import file_digest
from auricle.study.study_file import load_study

SYSTEMS = """
baseline = "stock"
show = ["speed", "ranks", "voices"]

[[system]]
name = "stock"
recipe = "stock"

[[system]]
name = "supervised"
recipe = "supervised"
seeds = [0, 1]

[[system]]
name = "rounds"
recipe = "paper"
selection = "softmax"
subsets = 2
keep = 1
adapt = "batch"

[[system]]
name = "online"
recipe = "paper-online"
adapt = "online"
adaptation_share = 0.5

[[system]]
name = "corrected"
recipe = "supervised"
adapt = "corrected"
residual_adapter = true

[[system]]
name = "cited"
cited = true
paper.Pitt = 24.68
"""
SUPERVISED = 'show = []\n[[system]]\nname = "a"\nrecipe = "supervised"\nseeds = [0, 1]\n'
STOCK = 'show = []\n[[system]]\nname = "stock"\nrecipe = "stock"'


def started(*arguments):
    command, pipe = [sys.executable, "-m", "auricle", *map(str, arguments)], subprocess.PIPE
    # Tests that are run as a background job would hand on its deafness to Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(
            command, stdout=pipe, stderr=pipe, text=True, start_new_session=True
        )
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="module")
def finished(project, study_file):
    (run,) = run_study(study_file("systems", SYSTEMS), out=project / "out")
    return run


def rows(run):
    return {row.system.name: row for row in run.results.rows}


def stages(folder, kind):
    return {path.name for path in (folder / "stages").glob(f"{kind}-*")}


def test_a_system_scores_what_adapt_transcribe_and_score_give(finished, project, tmp_path):
    method, speech = load_study(project / "systems.toml").systems[1].method, project / "speech"
    options = {"dev": speech / "dev.jsonl", "model": method.model, "recipe": method.recipe}
    run = adapt(speech / "train.jsonl", out=tmp_path, labelled_speakers=0.67, seed=1, **options)
    assert stages(tmp_path, "train") <= stages(project / "out", "train")
    heard = Recogniser.load(run).transcribe(speech / "test.jsonl")
    expected = score(speech / "test.jsonl", heard).systems[0].error_rate
    assert rows(finished)["supervised"].score("eval").by_seed[1] == pytest.approx(expected)


def test_it_writes_each_table_and_figure(finished):
    names = {path.name for path in finished.folder.iterdir()}
    tables = {f"{n}.{s}" for n in ("errors", "ranks", "voices") for s in ("md", "csv", "tex")}
    figures = {f"{n}.{s}" for n in ("errors", "voices") for s in ("png", "pdf")}
    assert names == {*tables, *figures, "report.html", "results.json"}
    with (finished.folder / "errors.csv").open(encoding="utf-8-sig") as file:
        records = {(each["system"], each["test"]): each for each in csv.DictReader(file)}
    assert records["cited", ""]["paper_Pitt"] == "24.68"
    assert records["rounds", "eval"]["parameters_a_speaker"] == str(4 * 384)
    assert records["corrected", "eval"]["parameters_a_speaker"] == str(514 * 384)
    assert float(records["online", "dev"]["real_time_factor"]) > 0
    assert 0 < rows(finished)["online"].voices.within < 1
    assert rows(finished)["rounds"].hours > rows(finished)["supervised"].hours > 0


def test_a_new_study_trains_only_what_is_new(finished, project, study_file):
    before = stages(project / "out", "train")
    text = """
    show = []
    [[system]]
    name = "the first of the rounds"
    recipe = "paper"
    selection = "softmax"
    subsets = 2
    keep = 0.5
    [[system]]
    name = "control"
    recipe = "paper-online"
    adapt = "control"
    """
    (run,) = run_study(study_file("more", text), out=project / "out")
    assert all(row.score("eval") for row in run.results.rows)
    assert stages(project / "out", "train") == before


def test_a_finished_study_needs_no_torch_even_if_its_rows_move(finished, project, tmp_path):
    moved = tmp_path / "eval.jsonl"
    moved.write_bytes(to_jsonl(read_corpus(project / "speech/test.jsonl")[::-1], tmp_path))
    before = (finished.folder / "errors.md").read_bytes()
    code = (
        "import auricle, sys; auricle.run_study(sys.argv[1], out=sys.argv[2], eval=sys.argv[3]); "
        "assert 'torch' not in sys.modules"
    )
    arguments = project / "systems.toml", project / "out", moved
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    assert (finished.folder / "errors.md").read_bytes() == before


def test_killed_jobs_go_on_to_the_same_results(finished, project, study_file, tmp_path):
    file, out = study_file("killed", SUPERVISED), tmp_path / "broken"
    process = started("study", file, "--out", out, "--jobs", 2, "--threads", 1)
    while process.poll() is None and not stages(out, "train"):
        time.sleep(0.02)
    process.kill()
    process.communicate()  # This returns only once the jobs, which share the pipe, are gone too.
    assert not (out / "results").exists()
    with pytest.raises(AuricleError, match="has not finished"):
        prune(out)

    (resumed,) = run_study(file, out=out)
    for test in ("dev", "eval"):
        expected = rows(finished)["supervised"].score(test).by_seed
        assert rows(resumed)["a"].score(test).by_seed == expected
    assert len(stages(out, "train")) == 2
    for name in stages(out, "train"):
        weights = f"stages/{name}/adapter.safetensors"
        assert (out / weights).read_bytes() == (project / "out" / weights).read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
def test_ctrl_c_while_the_jobs_start_is_quiet(study_file, tmp_path):
    def is_importing(child):
        return "spawn_main" in " ".join(child.cmdline()) and sum(child.cpu_times()[:2]) > 0.05

    process = started("study", study_file("stopped", SUPERVISED), "--out", tmp_path, "--jobs", 2)
    while process.poll() is None:
        if sum(map(is_importing, psutil.Process(process.pid).children())) == 2:
            break
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate()[1].strip() == "2 of 2 trials are still to run"
    assert process.returncode == 130


def test_a_damaged_outcome_is_made_again(finished, project, study_file, tmp_path):
    out = shutil.copytree(project / "out", tmp_path / "moved")
    for file in out.glob("stages/outcome-*/result.json"):
        file.write_text(file.read_text().replace(" the ", " tha "))
    (run,) = run_study(study_file("stock", STOCK), out=out)
    assert rows(run)["stock"].score("eval") == rows(finished)["stock"].score("eval")


def test_nothing_of_a_withdrawn_participant_is_left(project, study_file, write, tmp_path):
    def files(folder):
        found = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}

    train, dev = (read_corpus(project / f"speech/{name}.jsonl") for name in ("train", "dev"))
    corpora = {"train": write("train.jsonl", to_jsonl(train[::4], tmp_path))}
    corpora["dev"] = write("dev.jsonl", to_jsonl(dev[::4], tmp_path))
    text = 'show = []\n[[system]]\nname = "a"\nrecipe = "supervised"\nlabelled_speakers = 1'
    one, other, out = study_file("one", text), study_file("other", STOCK), tmp_path / "out"
    run_study(one, other, out=out, **corpora)
    before = files(out)
    assert prune(out).stages == 0
    assert files(out).keys() == before.keys()

    write("train.jsonl", to_jsonl(train[4::4], tmp_path))
    write("dev.jsonl", to_jsonl(dev[4::4], tmp_path))
    run_study(one, out=out, **corpora)
    with pytest.raises(AuricleError, match="since been removed: other"):
        prune(out)
    shutil.rmtree(out / "results/other")
    write("out/results/one/.half.auricle.tmp", train[0].speaker)
    prune(out)
    run_study(one, out=tmp_path / "never", **corpora)
    assert files(out).keys() == files(tmp_path / "never").keys()
    marks = [mark.encode() for u in (train[0], dev[0]) for mark in (u.text, file_digest(u.audio))]
    assert any(mark in held for mark in marks for held in before.values())
    assert not any(mark in held for mark in marks for held in files(out).values())

    prune(out, everything=True)
    left = stages(out, "*")
    run_study(one, out=out, **corpora)
    assert stages(out, "*") == left
    assert len(left) == 2


def test_a_system_that_fails_leaves_the_others(finished, project, study_file, command):
    text = SUPERVISED + '[[system]]\nname = "b"\nlike = "a"\nsupervised.learning_rate = 1e30'
    result = command("study", study_file("failing", text), "--out", project / "out")
    assert result.returncode == 1
    assert "diverged" in result.stderr
    good, bad = json.loads((project / "out/results/failing/results.json").read_bytes())["rows"]
    assert good["scores"]
    assert "diverged" in bad["failure"]


@pytest.mark.parametrize(("name", "sides"), [("train", "training"), ("dev", "dev")])
def test_eval_speakers_must_be_new(project, study_file, tmp_path, name, sides):
    with pytest.raises(AuricleError, match=f"in both the {sides} and the eval speech"):
        run_study(
            study_file("leak", SUPERVISED), out=tmp_path, eval=project / f"speech/{name}.jsonl"
        )


@pytest.mark.parametrize("tie", ["recording", "participant"])
def test_another_name_does_not_make_a_participant_new(project, study_file, tmp_path, tie):
    train, test = (list(read_corpus(project / f"speech/{n}.jsonl")) for n in ("train", "test"))
    if tie == "recording":
        test.append(replace(train.pop(), speaker="new"))
    else:
        for side in (train, test):
            side[0] = replace(side[0], columns={"participant": "P7"})
    for name, side in (("train", train), ("eval", test)):
        (tmp_path / f"{name}.jsonl").write_bytes(to_jsonl(side, tmp_path))
    corpora = {name: tmp_path / f"{name}.jsonl" for name in ("train", "eval")}
    with pytest.raises(AuricleError, match="in both the training and the eval speech"):
        run_study(study_file("tied", SUPERVISED), out=tmp_path / "out", **corpora)


def test_a_damaged_recording_is_named_and_not_scored(finished, project, study_file, command, wav):
    rows = list(read_corpus(project / "speech/test.jsonl"))
    whole = wav("whole.wav", seconds=9)
    flac = whole.with_name("cut.flac")
    with av.open(flac, "w") as file:
        stream = file.add_stream("flac", 16_000, layout="mono")
        for frame in av.open(whole).decode():
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    flac.write_bytes(flac.read_bytes()[: flac.stat().st_size // 3])
    rows.append(replace(rows[0], id="cut", audio=flac, start=6, end=8, speaker="new"))
    (manifest := flac.with_name("eval.jsonl")).write_bytes(to_jsonl(rows, flac.parent))
    file = study_file("damaged", STOCK)
    for _ in range(2):
        result = command("study", file, "--out", project / "out", "--eval", manifest)
        assert result.returncode == 1
        assert "cut.flac" in result.stderr
    (row,) = json.loads((project / "out/results/damaged/results.json").read_bytes())["rows"]
    assert row["scores"][-1]["error_rate"] == finished.results.rows[0].score("eval").error_rate


@pytest.mark.parametrize("out", ["mine", "mine/new/..", "other"])
def test_a_folder_of_other_files_is_left_alone(study_file, write, tmp_path, out):
    mine = [write("mine/results/elsewhere/errors.csv", "id,text\n")]
    mine += [write("other/study.json", '{"format": 1, "segments": []}')]
    before = set(tmp_path.rglob("*")), [path.read_bytes() for path in mine]
    with pytest.raises(AuricleError, match="holds no study"):
        run_study(study_file("elsewhere", SUPERVISED), out=tmp_path / out)
    assert (set(tmp_path.rglob("*")), [path.read_bytes() for path in mine]) == before
