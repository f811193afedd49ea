"""Seconds from the end of an utterance to its text, with several streams open to `auricle serve`.

Each stream is one speaker after another, sent in real time over the WebSocket. An utterance ends
with its last sound, which is found beforehand in its whole recording. Its text has come when the
last of it has, since the server may cut it at a pause. The clients share the server's machine.
"""

import asyncio
import bisect
import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from common import corpus_folder, parser, report
from websockets.asyncio.client import connect

from auricle import read_corpus, score
from auricle.corpus.audio import SAMPLE_RATE, read_audio
from auricle.recognition.cutting import find_pauses
from auricle.recognition.speech import scan
from auricle.server.fields import DEFAULT_PAUSE_SECONDS
from auricle.server.settings import DEFAULT_LIVE_BEAM
from auricle.whisper.features import FRAMES_PER_SECOND

CHUNK = SAMPLE_RATE // 25
TOKEN = "benchmark-of-live-speech"


@dataclass
class Stream:
    samples: np.ndarray
    utterances: list = field(default_factory=list)
    starts: list = field(default_factory=list)
    ends: list = field(default_factory=list)

    def add(self, utterance, gap):
        sound, start = read_audio(utterance.audio), len(self.samples) / SAMPLE_RATE
        last = np.flatnonzero(~find_pauses(scan([sound])))[-1]
        self.utterances.append(utterance)
        self.starts.append(start)
        self.ends.append(start + (last + 1) / FRAMES_PER_SECOND)
        self.samples = np.concatenate([self.samples, sound, silence(gap)])


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def make_streams(corpus, count, seconds, gap):
    rng, utterances = random.Random(0), read_corpus(corpus_folder(corpus))
    speakers = sorted({utterance.speaker for utterance in utterances})
    rng.shuffle(speakers)
    streams = [Stream(silence(rng.uniform(0, 4))) for _ in range(count)]
    for number, stream in enumerate(streams):
        for utterance in (u for s in speakers[number::count] for u in utterances if u.speaker == s):
            if len(stream.samples) < seconds * SAMPLE_RATE:
                stream.add(utterance, gap)
    return streams


async def speak(url, samples, **fields):
    """Each utterance that came back, with the seconds into the stream at which it did."""
    content = (samples.clip(-1, 1) * 32767).astype("<i2")
    query = urlencode({"token": TOKEN, "language": "en", **fields})
    async with connect(f"ws{url[4:]}/v1/audio/stream?{query}", proxy=None) as socket:
        await socket.recv()
        began = time.perf_counter()

        async def send():
            for start in range(0, len(content), CHUNK):
                await asyncio.sleep(began + (start + CHUNK) / SAMPLE_RATE - time.perf_counter())
                await socket.send(content[start : start + CHUNK].tobytes())
            await socket.send(json.dumps({"type": "end"}))

        sending = asyncio.create_task(send())
        messages = [(time.perf_counter() - began, json.loads(each)) async for each in socket]
        await sending
    return messages[:-1]


async def speak_together(url, streams, pause):
    await speak(url, streams[0].samples[: round(streams[0].ends[0] * SAMPLE_RATE)])  # To warm up.
    return await asyncio.gather(
        *(speak(url, s.samples, speaker=n, pause=pause) for n, s in enumerate(streams))
    )


@contextmanager
def server(model, beam, streams):
    command = [sys.executable, "-m", "auricle", "serve", "--model", model, "--port", "0"]
    command += ["--device", "cpu", "--live-beam", str(beam), "--max-streams", str(streams)]
    environment = os.environ | {"AURICLE_TOKEN": TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stdout.readline().strip() or sys.exit("The server did not start.")
        finally:
            process.send_signal(signal.SIGINT)


def measure(streams, answers):
    delays, heard = [], []
    for stream, messages in zip(streams, answers, strict=True):
        texts, arrivals = [""] * len(stream.utterances), {}
        for arrival, said in messages:
            index = max(bisect.bisect(stream.starts, (said["start"] + said["end"]) / 2) - 1, 0)
            texts[index] += f" {said['text']}"
            arrivals[index] = arrival
        delays += [arrival - stream.ends[index] for index, arrival in arrivals.items()]
        heard += [replace(u, text=text) for u, text in zip(stream.utterances, texts, strict=True)]
    [system] = score([u for stream in streams for u in stream.utterances], heard).systems
    return {
        "utterances": len(heard),
        "without_text": len(heard) - len(delays),
        **{f"p{n}": round(float(np.percentile(delays, n)), 2) for n in (50, 95)},
        "wer": round(system.error_rate, 1),
    }


def cases(options):
    for count in options.streams:
        streams = make_streams(options.corpus, count, options.seconds, options.gap)
        for model in options.models:
            for beam in options.beams:
                name = model if Path(model).is_dir() else f"openai/whisper-{model}"
                with server(name, beam, count) as url:
                    answers = asyncio.run(speak_together(url, streams, options.pause))
                case = f"{model}, {count} streams, beam {beam}"
                yield {"case": case, **measure(streams, answers)}


if __name__ == "__main__":
    arguments = parser(f"{__doc__} A model can also be a run's folder.", ["base"])
    arguments.add_argument("--streams", type=int, nargs="+", default=[8])
    arguments.add_argument("--beams", type=int, nargs="+", default=[DEFAULT_LIVE_BEAM])
    arguments.add_argument("--corpus", choices=["dev", "eval"], default="eval")
    arguments.add_argument("--seconds", type=float, default=55, help="of each stream")
    arguments.add_argument("--gap", type=float, default=0.5, help="seconds between recordings")
    arguments.add_argument("--pause", type=float, default=DEFAULT_PAUSE_SECONDS)
    options = arguments.parse_args()
    report(cases(options), options.json)
