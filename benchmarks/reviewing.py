"""The review page's requests, on a short interview and on one ten times as long."""

import json
import statistics
import subprocess
import sys
import time

import httpx2
from assembly import SCENES, assemble
from commands import repeat
from common import row, scratch, timed

from auricle import read_corpus
from auricle.corpus.gaps import by_recording


def write_interview(rows, times, folder):
    """The interview so many times over, as a model's transcript."""
    seconds = 60 * repeat(rows[0].audio, folder / "long.wav", times) / times
    lines = [
        {"start": u.start + n * seconds, "end": u.end + n * seconds, "speaker": u.speaker}
        | {"audio": "long.wav", "text": u.text, "source": "model"}
        for n in range(times)
        for u in rows
    ]
    (folder / "long.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def requests(link, started):
    address, token = link.split("/?token=")
    headers = {"Authorization": f"Bearer {token}"}
    with httpx2.Client(base_url=f"{address}/api", headers=headers, timeout=None) as client:

        def ask(method, path, **body):
            return client.request(method, path, json=body or None).raise_for_status()

        ask("GET", "/desk")
        lines = ask("GET", "/sheets/0").json()["lines"]
        yield f"from the command to its {len(lines)} lines", time.perf_counter() - started
        last = lines[-9:]
        clips = [timed(ask, "GET", f"/sheets/0/clips/{line['key']}")[0] for line in last]
        yield "the first clip, near the end", clips[0]
        yield "a later clip", statistics.median(clips[1:])
        seen = [[line["key"], line["version"]] for line in last]
        saves = [timed(ask, "POST", "/sheets/0/correct", line=each, text="no")[0] for each in seen]
        yield "a correction", statistics.median(saves)


def reviewing(options):
    reference = read_corpus(assemble("eval", SCENES["two"], options.out / "eval-two"))
    rows = next(iter(by_recording(reference).values()))
    for times in (3, 30):
        with scratch() as folder:
            write_interview(rows, times, folder)
            command = [sys.executable, "-m", "auricle", "review", folder]
            started = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
                try:
                    link = server.stdout.readline().strip()
                    yield from (row(f"review, {case}", s) for case, s in requests(link, started))
                finally:
                    server.terminate()
