"""Several processes against one. Mostly this process leads, and one other helps it."""

import logging
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import pytest
import torch

from auricle import AuricleError, Recogniser, adapt, list_profiles
from auricle.adaptation import feature_store, work
from auricle.cluster.link import Link
from auricle.cluster.team import deal, helped_by, require_shared, spread
from auricle.corpus.audio import read_audio
from auricle.corpus.jsonl import to_jsonl
from auricle.recognition import reading, transcription
from auricle.speakers.qformer import QFormerDesign
from auricle.store.run import read_delivery
from auricle.training.adapter import Adapter
from auricle.training.batches import Example, plan
from auricle.training.loop import train
from auricle.training.optimiser import Optimiser
from auricle.training.settings import OnlineTraining, Training
from auricle.whisper import model
from auricle.whisper.tensors import load_note, load_tensor

# bfloat16 and int8 magnify rounding by more than these comparisons allow for.
PROGRAM = """
import os, torch
from auricle.cli import main
from auricle.training import loop
from auricle.whisper import model
model.choose_dtype = lambda device: torch.float32
model.gains_from_packing = lambda device: False
{}
main()
"""
DIES_IN_TRAINING = """
from auricle.adaptation import work
work.DECODED_AT_ONCE, loop.CHECKPOINT_EVERY_SECONDS, rate = 1, 0, loop._rate
loop._rate = lambda step, steps: (
    os._exit(9) if (os.environ["RANK"], step) == ("1", 1) else rate(step, steps)
)
"""
RECIPE = """
selection = "softmax"
confidence_inputs = "few"
beam = 1
subsets = 1
extra_rounds = 0
strength = 1
lora_rank = 2
deliver = "last"
supervised = { epochs = 1, min_steps = 0, batch_seconds = 8 }
self_training = { epochs = 0.5, min_steps = 0, batch_seconds = 12 }
test_time = { epochs = 1 }
"""


def environments(count):
    """As torchrun sets them."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    common = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "TORCHELASTIC_RUN_ID": "test"}
    common |= {"WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count}
    ranks = [common | {"RANK": rank, "LOCAL_RANK": rank} for rank in range(count)]
    return [{name: str(value) for name, value in each.items()} for each in ranks]


@contextmanager
def started(environment, *arguments, changes=""):
    command = [sys.executable, "-c", PROGRAM.format(changes), *map(str, arguments)]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **output) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def pair():
    """Within `with pair():`, work is shared with a second process."""
    own, other = environments(2)
    with pytest.MonkeyPatch.context() as patch, started(other) as helper:
        patch.setattr(model, "choose_dtype", lambda device: torch.float32)
        patch.setattr(model, "gains_from_packing", lambda device: False)
        with pytest.MonkeyPatch.context() as joining:
            for name, value in own.items():
                joining.setenv(name, value)
            link = Link()
        yield partial(helped_by, link)
        link.broadcast(1)
        link.close()
        assert (helper.communicate()[0], helper.returncode) == ("", 1)


@pytest.fixture(scope="module")
def recogniser(pair):
    return Recogniser.load("openai/whisper-tiny", device="cpu")


@pytest.fixture
def examples(recogniser, features):
    """Speaker c has one utterance, so only one process hears them, and only in one step."""
    encode = recogniser.model.vocabulary.encode
    return [
        Example(heard[:80].clone, 80, speaker, "en", encode(text)[: 2 + number])
        for number, (speaker, (text, heard)) in enumerate(
            zip("ababc", features.items(), strict=False)
        )
    ]


def difference(one, other):
    one, other = (torch.cat([part.flatten() for part in each.values()]) for each in (one, other))
    return float((one - other).norm() / one.norm())


@pytest.fixture
def train_both_ways(pair, monkeypatch):
    """Checks each step's gradients, since Adam hides their scale and magnifies their rounding."""
    steps, descend = [], Optimiser.descend

    def watch(self, gradients):
        steps.append({number: each.clone() for number, each in enumerate(gradients.values())})
        descend(self, gradients)

    def train_both_ways(*arguments):
        one, count = train(*arguments, [0]), len(steps)
        with pair():
            two = train(*arguments, [0])
        for both in zip(steps[:count], steps[count:], strict=True):
            assert difference(*both) < 0.01
        return one, two

    monkeypatch.setattr(Optimiser, "descend", watch)
    return train_both_ways


def test_two_processes_take_the_steps_of_one(train_both_ways, recogniser, examples):
    tiny = recogniser.model
    start = Adapter(tiny.network.fresh_lora(2, 0)).with_prompts(tiny)
    settings = Training(batch_seconds=2, joining=0, offset_dropout=0.2, token_masking=0.3)
    assert sorted(map(len, plan(examples, settings, [0]))) == [1, 2, 2]
    one, two = train_both_ways(tiny, start, examples, settings)
    for name in "abc":
        assert difference(*({name: each.prompts.offset(name)} for each in (one, two))) < 0.05


def test_the_online_network_has_the_same_dropout_and_losses(train_both_ways, recogniser, examples):
    start = Adapter().with_online(recogniser.model, QFormerDesign(fusion="audio", width=8), 0)
    settings = OnlineTraining(batch_seconds=2)
    one, two = train_both_ways(recogniser.model, start, examples[:4], settings)
    assert difference(one.online.weights, two.online.weights) < 0.001


@pytest.mark.parametrize(("place", "message"), [(0, "^[^:]*gone"), (1, "^In process 1, on .*gone")])
def test_an_error_in_either_process_stops_both(
    pair, recogniser, examples, tmp_path, place, message
):
    (tmp_path / "gone").write_bytes(b"damaged")
    settings = Training(joining=0)
    [rows] = plan(examples[:2], settings, [0])
    damaged = replace(rows[place].examples[0], features=partial(load_tensor, tmp_path / "gone", ""))
    both = [damaged if each is rows[place].examples[0] else each for each in examples[:2]]
    with pair(), pytest.raises(AuricleError, match=message):
        train(
            recogniser.model,
            Adapter(recogniser.model.network.fresh_lora(2, 0)),
            both,
            settings,
            [0],
        )


def test_a_missing_file_and_a_helpers_warning_reach_the_leader(pair, tmp_path, caplog):
    with pair():
        with pytest.raises(AuricleError, match="Every machine must see"):
            require_shared([tmp_path / "absent"])
        warn = logging.getLogger("auricle").warning
        list(spread(warn, ["first %.0s", "second %.0s"], lambda _: None))
    assert caplog.messages == ["first ", "second "]


def test_tasks_that_share_a_speaker_stay_together_and_in_order():
    assert deal(["a", "b", "c", "ca", "", "b"], 3) == [[0, 2, 3], [1, 5], [4]]


@pytest.mark.parametrize("mode", ["online", "batch"])
def test_two_processes_transcribe_as_one_does(
    pair, recogniser, utterances, wav, write, tmp_path, monkeypatch, mode
):
    monkeypatch.setattr(transcription, "SECONDS_AT_ONCE", 0.1)  # Each recording is a group.
    adapter = Adapter().with_prompts(recogniser.model, deep=True)
    adapter = adapter.with_online(recogniser.model, QFormerDesign(width=8), 0)
    adapter.online.weights["output.weight"].normal_(0, 0.1, generator=torch.manual_seed(0))
    # Dealt in turn, b's second visit would not go to the process that heard the first.
    rows = [
        replace(u, audio=wav(f"{u.id}.wav", read_audio(u.audio, u.start, u.start + 1.2)))
        for u in utterances[:3]
    ]
    rows = [
        replace(u, start=None, end=None, text=None, speaker=s)
        for u, s in zip(rows, "abb", strict=True)
    ]

    def transcribe(name):
        options = {"out": tmp_path / name, "profiles": tmp_path / f"{name}-profiles"}
        replace(recogniser, adapter=adapter).transcribe(rows, adapt=mode, beam=1, **options)
        profiles = {
            file.relative_to(options["profiles"]): file.read_bytes()
            for file in options["profiles"].glob("*/*")
        }
        return (tmp_path / name / "transcripts.jsonl").read_text(), profiles

    one = transcribe("one")
    heard = []
    read = reading.read_clips
    monkeypatch.setattr(
        reading, "read_clips", lambda own, bands: heard.extend(own) or read(own, bands)
    )
    monkeypatch.setattr(transcription, "leaves_cores_free", lambda _: mode == "online")
    with pair():
        assert transcribe("two") == one
    assert sorted(u.id for u in heard) == [u.id for u in rows[1:]]
    assert [len(card.heard) for card in list_profiles(tmp_path / "two-profiles")] == [1, 2]


def test_a_run_that_loses_one_of_three_processes_is_finished_by_two_as_by_one(
    pair, utterances, write, tmp_path, monkeypatch
):
    monkeypatch.setattr(work, "DECODED_AT_ONCE", 1)
    monkeypatch.setattr(feature_store, "BYTES_AT_ONCE", 1)
    labelled, unlabelled = utterances[:2] + utterances[6:8], utterances[12:14]
    rows = [*labelled, *(replace(u, text=None) for u in unlabelled)]
    corpus = write("train.jsonl", to_jsonl(rows, tmp_path))
    options = {"dev": write("dev.jsonl", to_jsonl(utterances[18::6], tmp_path)), "device": "cpu"}
    options |= {"model": "openai/whisper-tiny", "recipe": write("recipe.toml", RECIPE)}
    options |= {"language": "en", "out": tmp_path / "several"}

    flags = [f"--{name}={value}" for name, value in options.items()]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(started(each, "adapt", corpus, *flags, changes=DIES_IN_TRAINING))
            for each in environments(3)
        ]
        said = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [2, 9, 2]
    assert said[0].count("Error: Another process was killed") == 1
    assert said[1:] == ["", ""]
    [checkpoint] = options["out"].glob("stages/train-*.partial/checkpoint.safetensors")
    assert load_note(checkpoint) == 1

    with pair():
        several = adapt(corpus, **options)
    assert checkpoint.parent.with_suffix("").exists()
    one = adapt(corpus, **options | {"out": tmp_path / "one"})
    assert several.findings.rounds == one.findings.rounds
    assert read_delivery(several.path).request == read_delivery(one.path).request
    assert (one.path / "stages" / checkpoint.parent.stem).exists()
    first, second = (
        Adapter.load(r.path / read_delivery(r.path).adapter).lora for r in (one, several)
    )
    changes = ({n: w for n, w in lora.items() if n.endswith(".up")} for lora in (first, second))
    assert difference(*changes) < 0.05


def test_other_commands_refuse_torchrun_once(sample):
    launcher = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    command = [sys.executable, "-m", *launcher, "-m", "auricle", "check", sample / "dev.jsonl"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.count("Only adapt and transcribe run under torchrun") == 1
