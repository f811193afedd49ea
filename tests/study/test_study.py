import csv
import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import av
import pytest

from auricle import AuricleError, Recogniser, adapt, read_corpus, run_study, score
from auricle.corpus.jsonl import to_jsonl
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


def test_killed_jobs_go_on_to_the_same_results(project, study_file, cli, tmp_path):
    file, out = study_file("killed", SUPERVISED), tmp_path / "broken"
    command = ["study", file, "--out", out, "--jobs", 2, "--threads", 1]
    process = subprocess.Popen(
        [sys.executable, "-m", "auricle", *map(str, command)], stdout=subprocess.PIPE
    )
    while process.poll() is None and not stages(out, "train"):
        time.sleep(0.02)
    process.send_signal(signal.SIGKILL)
    process.communicate()  # This returns only once the jobs, which share the pipe, are gone too.
    assert not (out / "results").exists()

    resumed = cli(*command)
    unbroken = cli("study", file, "--out", tmp_path / "unbroken", "--threads", 1)
    assert resumed.returncode == unbroken.returncode == 0
    assert resumed.stdout.split("Report")[0] == unbroken.stdout.split("Report")[0]
    (trained,) = {frozenset(stages(folder, "train")) for folder in (out, tmp_path / "unbroken")}
    for name in trained:
        weights = f"stages/{name}/adapter.safetensors"
        assert (out / weights).read_bytes() == (tmp_path / "unbroken" / weights).read_bytes()


def test_a_system_that_fails_leaves_the_others(finished, project, study_file, cli):
    text = SUPERVISED + '[[system]]\nname = "b"\nlike = "a"\nsupervised.learning_rate = 1e30'
    result = cli("study", study_file("failing", text), "--out", project / "out")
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


def test_a_damaged_recording_is_named_and_not_scored(finished, project, study_file, cli, wav):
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
    file = study_file("damaged", 'show = []\n[[system]]\nname = "stock"\nrecipe = "stock"')
    for _ in range(2):
        result = cli("study", file, "--out", project / "out", "--eval", manifest)
        assert result.returncode == 1
        assert "cut.flac" in result.stderr
    (row,) = json.loads((project / "out/results/damaged/results.json").read_bytes())["rows"]
    assert row["scores"][-1]["error_rate"] == finished.results.rows[0].score("eval").error_rate


def test_a_folder_of_other_files_is_left_alone(project, study_file):
    with pytest.raises(AuricleError, match="holds no study"):
        run_study(study_file("elsewhere", SUPERVISED), out=project / "speech")
    assert len(list((project / "speech").iterdir())) == 3
