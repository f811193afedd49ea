"""Transcribing through each interface, against faster-whisper with the same threads and beam."""

import json
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import peer
from assembly import SCENES, assemble
from common import auricle, manifest, row, run_command, sample, scratch, timed, wer
from live import TOKEN, server
from openai import OpenAI

from auricle import Recogniser, read_corpus
from auricle.corpus.audio import duration
from auricle.corpus.gaps import by_recording
from auricle.whisper.defaults import DEFAULT_BEAM

UTTERANCES = {"tiny": 400, "base": 200, "small": 100}
CLIENTS = 8


def ours_as_command(name, inputs):
    with scratch() as out:
        options = ["--model", name, "--language", "en", "--device", "cpu", "--out", out]
        seconds, gigabytes = auricle("transcribe", *inputs, *options)
        return seconds, gigabytes, read_corpus(out / "transcripts.jsonl")


def peer_as_command(name, paths, options, *flags):
    command = [sys.executable, peer.__file__, *paths, "--model", peer.converted(name, options.out)]
    command += ["--beam", DEFAULT_BEAM, "--batch", options.peer_batch, *flags]
    with scratch() as folder:
        seconds, _ = run_command([*command, "--out", folder / "texts.json"])
        return seconds, json.loads((folder / "texts.json").read_text())


def utterances(options):
    """The whole command, from its start to its files. Only ours gives word times."""
    for size in options.models or UTTERANCES:
        name = f"openai/whisper-{size}"
        Recogniser.load(name, device="cpu")  # Its first use downloads it, and prepares it.
        count = round(options.scale * UTTERANCES.get(size, 50))
        for given in (sample("eval", 1), sample(options.corpus, count)):
            seconds, gigabytes, heard = ours_as_command(name, [manifest(given, options.out)])
            theirs, said = peer_as_command(name, [u.audio for u in given], options)
            rates = wer(given, [u.text for u in heard]), wer(given, said)
            yield row(
                f"command, {size}, {len(given)} utterances", seconds, theirs, rates, gigabytes
            )


def interviews(options):
    """The whole command on two-person interviews, each scored as one text. Ours finds speakers."""
    reference = read_corpus(assemble("eval", SCENES["two"], options.out / "eval-two"))
    chosen = list(by_recording(reference).items())[: max(1, round(4 * options.scale))]
    paths = [path for path, _ in chosen]
    whole = [replace(own[0], text=" ".join(u.text for u in own)) for _, own in chosen]
    for size in options.models or ["small"]:
        name = f"openai/whisper-{size}"
        Recogniser.load(name, device="cpu")
        seconds, gigabytes, heard = ours_as_command(name, paths)
        texts = [" ".join(u.text for u in heard if u.audio.samefile(path)) for path in paths]
        theirs, said = peer_as_command(name, paths, options, "--whole")
        case = f"command, {size}, {sum(map(duration, paths)) / 60:.0f} min of interviews"
        yield row(case, seconds, theirs, (wer(whole, texts), wer(whole, said)), gigabytes)


def latency(options):
    """One utterance of about 3 s on a loaded model, from its file to its text: the median."""
    nearest = sorted(sample("eval", 200), key=lambda u: abs(duration(u.audio) - 3))
    given = nearest[: max(2, round(10 * options.scale))]
    for size in options.models or UTTERANCES:
        name = f"openai/whisper-{size}"
        ours, theirs = (
            Recogniser.load(name, device="cpu"),
            peer.load(peer.converted(name, options.out)),
        )
        calls = (
            lambda u, ours=ours: ours.transcribe([u], language="en")[0].text,
            lambda u, theirs=theirs: peer.utterances(theirs, [u.audio], DEFAULT_BEAM, 1)[0],
        )
        seconds, rates = [], []
        for call in calls:
            call(nearest[-1])
            times, texts = zip(*(timed(call, u) for u in given), strict=True)
            seconds.append(statistics.median(times))
            rates.append(wer(given, texts))
        yield row(f"Python, {size}, one utterance", *seconds, rates)


def http(options):
    """Uploads to `serve` from eight clients at once, against one Python call for them all."""
    given = sample(options.corpus, round(100 * options.scale))
    for size in options.models or ["tiny"]:
        name = f"openai/whisper-{size}"
        recogniser = Recogniser.load(name, device="cpu")
        recogniser.transcribe(given[:1], language="en")
        direct, heard = timed(recogniser.transcribe, given, language="en")
        with server(name, 1, 1) as url, ThreadPoolExecutor(CLIENTS) as pool:
            client = OpenAI(base_url=f"{url}/v1", api_key=TOKEN)

            def upload(u, client=client):
                asked = {"model": "whisper-1", "file": Path(u.audio), "language": "en"}
                return client.audio.transcriptions.create(**asked).text

            upload(given[0])
            seconds, texts = timed(lambda: list(pool.map(upload, given)))
        rates = wer(given, texts), wer(given, [u.text for u in heard])
        yield row(f"HTTP against Python, {size}, {len(given)} utterances", seconds, direct, rates)
