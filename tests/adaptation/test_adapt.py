import json
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from auricle import AuricleError, Recipe, Recogniser, Utterance, Word, adapt, read_corpus, score
from auricle.adaptation.work import ADAPTER
from auricle.corpus.audio import read_audio
from auricle.scoring.align import count_errors
from auricle.store.run import read_delivery
from auricle.training.adapter import Adapter
from auricle.whisper.tensors import load_tensors, save_tensors

ROUNDING = 3
"""Two of the dev speakers' 74 words, since a run keeps its features in half precision."""


@pytest.fixture
def copy(run, tmp_path):
    """The finished run, moved, for a test that goes on with it."""
    return shutil.copytree(run.path, tmp_path / "moved")


@pytest.fixture(scope="module")
def train(project):
    return read_corpus(project / "train.jsonl")


def models(run):
    return {path.parent.name: path.read_bytes() for path in run.glob(f"stages/train-*/{ADAPTER}")}


def command(project, out):
    arguments = ["adapt", project / "train.jsonl", "--out", out, "--dev", project / "dev.jsonl"]
    arguments += ["--model", "openai/whisper-tiny", "--recipe", project / "quick.toml"]
    return [*arguments, "--labelled-speakers", project / "speakers.txt"]


def test_a_run_delivers_the_model_that_it_reports(run, project, copy):
    findings = run.findings
    assert [each.name for each in findings.rounds] == [
        "stock",
        "supervised",
        "round 1",
        "round 2",
        "final",
    ]
    assert [each.pseudo_labels for each in findings.rounds] == [0, 0, 3, 6, 6]
    assert (findings.language, findings.ranks_of) == ("en", "unlabelled")
    heard = Recogniser.load(copy).transcribe(project / "dev.jsonl", adapt="none")
    (system,) = score(project / "dev.jsonl", heard).systems
    assert system.error_rate == pytest.approx(findings.delivered_round.error_rate, abs=ROUNDING)
    files = [path for path in copy.rglob("*") if path.is_file() and path.stat().st_size]
    assert {path.suffix for path in files} == {".json", ".safetensors", ".html"}


def test_the_final_model_is_a_weakened_average_and_score_says_whom_it_heard(run, utterances):
    assert run.findings.delivered == "final"
    lora, name = Recogniser.load(run).adapter.lora, "encoder.0.self_qkv.up"
    weights = [Adapter.load(path).lora[name] for path in run.path.glob(f"stages/train-*/{ADAPTER}")]
    share = Recipe().strength / 2
    assert any(lora[name].allclose(share * (a + b), atol=1e-7) for a, b in combinations(weights, 2))
    rows = utterances[::6]
    (system,) = score(rows, Recogniser.load(run).transcribe(rows)).systems
    assert list(system.trained_on_speakers) == ["s01", "s02", "s03"]


def test_a_finished_run_returns_without_loading_torch(project, copy):
    before = {path: path.stat().st_mtime_ns for path in copy.rglob("*")}
    python = [sys.executable, "-X", "importtime", "-m", "auricle"]
    result = subprocess.run(
        [*python, *command(project, copy)], capture_output=True, text=True, check=True
    )
    assert "delivered" in result.stdout
    assert " torch\n" not in result.stderr
    assert {path: path.stat().st_mtime_ns for path in copy.rglob("*")} == before


def test_a_lost_report_is_written_again(run, copy, options, train):
    (copy / "report.json").unlink()
    assert adapt(train, out=copy, **options).findings == run.findings


def test_style_order_and_hidden_text_do_not_change_the_model(run, copy, options, train):
    def restyle(row):
        return replace(row, text="wrong words" if row.speaker == "s03" else f"{row.text.upper()}?!")

    again = adapt([restyle(row) for row in reversed(train)], out=copy, **options)
    assert models(copy) == models(run.path)
    assert again.findings.rounds[-1].label_error_rate > 90


def test_the_stock_model_is_delivered_if_nothing_beats_it(copy, options, train):
    nonsense = [replace(row, text="rhubarb rhubarb") for row in train]
    harmful = options["recipe"].replace(
        keep=0, speaker_prompts=False, supervised={"epochs": 4}, deliver="best"
    )
    findings = adapt(nonsense, out=copy, **options | {"recipe": harmful}).findings
    assert findings.rounds[1].error_rate > findings.rounds[0].error_rate
    assert findings.delivered == "stock"
    assert not Recogniser.load(copy).adapter.lora


def test_bad_input_does_not_cost_the_earlier_model(run, copy, options, train, tmp_path):
    lost = [
        replace(row, audio=tmp_path / "gone.wav") if row.speaker == "s01" else row for row in train
    ]
    for corpus, message in (
        (lost, "is unchanged"),
        ([replace(row, source="model") for row in train], "No utterance has"),
    ):
        with pytest.raises(AuricleError, match=message):
            adapt(corpus, out=copy, **options | {"labelled_speakers": None})
        assert read_delivery(copy) == read_delivery(run.path)


@pytest.mark.parametrize(
    ("name", "changes", "pools"),
    [
        ("baseline", {}, [6]),
        ("baseline", {"selection": "random", "keep": 0.5}, [3]),
        ("paper", {"subsets": 3, "keep": 2 / 3, "speaker_relabel": True}, [2, 4]),
    ],
)
def test_the_papers_systems_are_recipes(copy, options, train, name, changes, pools):
    quick = options["recipe"].model_dump(
        include={"supervised", "self_training", "beam", "confidence_inputs"}
    )
    findings = adapt(
        train, out=copy, **options | {"recipe": Recipe.load(name).replace(**quick, **changes)}
    ).findings
    assert [each.pseudo_labels for each in findings.rounds[2:]] == pools
    assert findings.delivered == findings.rounds[-1].name


def test_a_run_can_start_from_another(run, options, train, tmp_path):
    recipe = options["recipe"].replace(keep=0, speaker_prompts=False)
    later = adapt(train, out=tmp_path / "later", **options | {"model": run, "recipe": recipe})
    assert later.findings.rounds[0].error_rate == run.findings.delivered_round.error_rate


def test_what_does_not_fit_is_cut_or_named(options, train, sentences, wav, write, tmp_path):
    pause = np.zeros(8 * 16_000)
    texts = list(sentences)[:4]
    long = wav(
        "long.wav", np.concatenate([part for text in texts for part in (sentences[text], pause)])
    )
    starts = np.cumsum([0.5, *(len(sentences[text]) / 16_000 + 8 for text in texts)])
    words = tuple(
        Word(w, s, s + 1, 1) for text, s in zip(texts, starts, strict=False) for w in text.split()
    )
    odd = [
        Utterance("timed", long, speaker="s01", text=" ".join(texts), words=words),
        Utterance("untimed", long, 0.1, speaker="s01", text=" ".join(texts)),
        replace(train[0], id="wordy", text="word " * 500),
        Utterance("silent", wav("silent.wav", pause), speaker="s01", text="hello"),
        Utterance("broken", write("broken.wav", b"RIFF"), speaker="s01", text="hello"),
        *read_corpus(wav("bare.wav", read_audio(long)[:200_000])),
    ]
    recipe = options["recipe"].replace(keep=0, speaker_prompts=False, supervised={"epochs": 0.2})
    run = adapt(
        [*train[:2], *odd],
        out=tmp_path / "run",
        **options | {"recipe": recipe, "labelled_speakers": None},
    )
    assert run.input_errors == 1
    assert run.findings.speech["labelled"].utterances == 2 + 4 + 4
    assert run.findings.speech["unlabelled"].utterances == 2
    problems = "\n".join(run.findings.problems)
    for fault in ("wordy is left out", "silent is left out", "broken.wav"):
        assert fault in problems

    # As many errors as before, but another one.
    other = replace(train[1], audio=tmp_path / "gone.wav")
    with pytest.raises(AuricleError, match="is unchanged"):
        adapt([train[0], other], out=run.path, **options)


def test_one_word_turns_do_not_teach_the_model_to_stop_early(
    stock, sample, sentences, options, wav, tmp_path
):
    heard = stock.transcribe(read_corpus(sample / "train.jsonl")[:50], language="en")
    turns = [
        Utterance(f"{row.id}-{n}", row.audio, word.start, word.end, row.speaker, text=word.word)
        for row in heard
        for n, word in enumerate(row.words)
        if word.confidence > 0.6 and word.end - word.start > 0.25
    ]
    assert len(turns) > 100
    recipe = Recipe.load("supervised").replace(
        confidence_inputs="few", supervised={"batch_seconds": 10, "min_steps": 50}
    )
    run = adapt(
        turns, out=tmp_path / "run", **options | {"recipe": recipe, "labelled_speakers": None}
    )
    rows = [
        Utterance(str(n), wav(f"{n}.wav", samples)) for n, samples in enumerate(sentences.values())
    ]
    said = " ".join(row.text for row in Recogniser.load(run).transcribe(rows))
    assert count_errors(" ".join(sentences), said).deletions <= 2


@pytest.mark.parametrize("network", ["summary", "qformer"])
def test_the_online_network_is_a_second_step_on_pseudo_labels_too(
    copy, options, train, project, network
):
    recipe = options["recipe"].replace(
        online={"network": network, "deep": network == "summary"},
        online_training={"min_steps": 0, "prompt_weight": 0.02, "speaker_weight": 0.1},
    )
    earlier = models(copy)
    run = adapt(train, out=copy, online=True, **options | {"recipe": recipe})
    assert earlier.items() < models(copy).items()
    assert [each.mode for each in run.findings.modes] == ["batch", "online"]
    recogniser = Recogniser.load(run)
    assert not recogniser.adapter.prompts.rows
    for mode, result in (("none", run.findings.delivered_round), ("online", run.findings.modes[1])):
        heard = recogniser.transcribe(project / "dev.jsonl", adapt=mode)
        (system,) = score(project / "dev.jsonl", heard).systems
        assert system.error_rate == pytest.approx(result.error_rate, abs=ROUNDING)
    helped = run.findings.modes[1].error_rate < run.findings.delivered_round.error_rate
    assert (recogniser.delivery.adaptation == "online") == helped
    assert recogniser.transcribe(project / "dev.jsonl", adapt="batch")


def test_a_run_of_format_1_still_opens(copy, project):
    before = Recogniser.load(copy).transcribe(project / "dev.jsonl")
    record = json.loads((copy / "run.json").read_text())
    del record["delivery"]["test_time"]
    (copy / "run.json").write_text(json.dumps(record | {"format": 1}))
    adapter = copy / record["delivery"]["adapter"]
    save_tensors(adapter, load_tensors(adapter)[0], [])
    assert Recogniser.load(copy).transcribe(project / "dev.jsonl") == before
