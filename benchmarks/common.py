"""What the benchmarks share: their speech, their clock and their output."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from auricle import read_corpus, score

CORPORA = {
    "train": "speechocean762/train",
    "dev": "speechocean762/dev",
    "eval": "speechocean762/eval",
    "common-voice": "common-voice-en",
    "cantonese": "common-voice-zh-HK",
    "call": "call",
}


def parser(description, models):
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--json", action="store_true", help="print JSON instead of a table")
    result.add_argument("--models", nargs="+", default=models, help="sizes of openai/whisper")
    return result


def corpus_folder(name):
    # Like the tests, the benchmarks read recordings that are not part of the project.
    default = Path(__file__).resolve().parents[2] / "shared"
    folder = Path(os.environ.get("AURICLE_TEST_DATA", default)) / "speech" / CORPORA[name]
    if not folder.is_dir():
        sys.exit(f"{folder} does not exist. Set AURICLE_TEST_DATA to the folder of test data.")
    return folder


def sample(name, count):
    """A seeded sample of a corpus, or all of it if it is smaller."""
    utterances = list(read_corpus(corpus_folder(name)))
    return random.Random(0).sample(utterances, min(count, len(utterances)))


def timed(work, *arguments, **options):
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


# A child's peak memory starts at its parent's, so a small process comes between.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(command):
    """Its seconds and its peak gigabytes."""
    said = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *map(str, command)])
    seconds, kibibytes = map(float, said.split())
    return seconds, round(kibibytes * 1024 / 1e9, 2)


def auricle(*arguments):
    return run_command([sys.executable, "-m", "auricle", *arguments])


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def manifest(utterances, folder):
    rows = [
        {"id": u.id, "audio": str(u.audio.resolve()), "speaker": u.speaker, "text": u.text}
        for u in utterances
    ]
    path = folder / "utterances.jsonl"
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return path


def wer(reference, texts):
    heard = [replace(u, text=text) for u, text in zip(reference, texts, strict=True)]
    return score(reference, heard).systems[0].error_rate


def row(case, seconds, other=None, rates=(None, None), gigabytes=None):
    """Our time and error rate, beside those of what it is compared with."""

    def shown(value):
        return None if value is None else float(f"{value:.3g}")

    return {
        "case": case,
        "seconds": shown(seconds),
        "other_seconds": shown(other),
        "ratio": shown(other and other / seconds),
        "wer": shown(rates[0]),
        "other_wer": shown(rates[1]),
        "gigabytes": gigabytes,
    }


def report(rows, as_json):
    """Print rows, which may come slowly, as a JSON list or as a Markdown table."""
    if as_json:
        print(json.dumps(list(rows), indent=2))
        return
    for number, each in enumerate(rows):
        if number == 0:
            print("| " + " | ".join(each) + " |\n" + "|---" * len(each) + "|")
        cells = ("" if value is None else str(value) for value in each.values())
        print("| " + " | ".join(cells) + " |", flush=True)
