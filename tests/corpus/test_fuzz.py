"""A damaged file gives a corpus, named problems or an AuricleError, and nothing else."""

import json
import re
import wave
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from random import Random

import pytest

from auricle import AuricleError, Utterance, Word, check, read_corpus
from auricle.corpus.jsonl import to_jsonl
from auricle.corpus.transcripts.chat_revising import revise_chat
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.transcripts.writers import WRITERS

WORDS = (Word("The", 0, 0.2, 0.9), Word("bo-", 0.3, 0.5, 0.8), Word("2nd.", 0.6, 1, 0.7))
ROWS = (
    Utterance("a", None, 0, 1, "S1", "participant", "The bo- 2nd.", "model", words=WORDS),
    Utterance("b", None, 0.5, 1.5, "Ann", "nurse", "uh it's $3.50 [unintelligible]"),
    Utterance("c", None, 1.5, 2, "INV", "investigator", "go on, go on?"),
)
FOLDER = {
    "a.csv": 'List\nAudio;Start (s);end;speaker;text\na.wav;0,5;0:01.5;007;"a ""b""\nc"\na;1;2;;NA',
    "a.jsonl": to_jsonl(ROWS, Path()).decode()
    + '{"audio_filepath": "a.wav", "offset": 1, "duration": 0.5, "age": [7]}\n',
    "a.rttm": "SPKR-INFO a 1\nSPEAKER a 1 0.5 1 <NA> <NA> ann <NA> <NA>\n",
    "a.tsv": 'client_id\tpath\tsentence\tage\nf00\ta.wav\t"Yes," he said\t\n',
    "people.csv": "recording,participant,investigator,group\na,001,anna,AD\nx/b.wav,002,,\n",
    "wav.scp": "a a.wav\nb sox b.wav |\n",
    "segments": "a-1 a 0 1\na-2 a 1.0 -1 A\n",
    "text": "a-1 the boy\na-2\n",
    "utt2spk": "a-1 ann\na-2 ben\n",
    "spk2role": "ann Participant\n",
    **{f"a{suffix}": to(Transcript(ROWS, "a.wav", 2)) for suffix, to in WRITERS.values()},
}
KALDI = ("wav.scp", "segments", "text", "utt2spk", "spk2role")
PIECES = [
    *"\0\t\n\r\x15\x1c\x85\u2028\u0301\ufeff \"'\\/:;,.|&+-_=*%@#~()[]{}<>•↫İß²٣：（好",
    *("-1", "0", "1e400", "1e300", "NaN", "Infinity", "9" * 30, "9" * 400, "9" * 5000, "x" * 300),
    *("\\ud800", "\\u0000", "&#0;", "&#xD800;", "%00", "%ff", "_xD800_", "_x0000_", "../", "~/"),
    *("[x 3]", "[/]", "xxx", "&+", "%wor:", "@End", "-->", "<v ", "null", "[]", "{}", '""'),
    *("C:\\", "<NA>", "(speaker)", "Auricle model text", "Unedited:", "$1,000.5", "1:00", "0th"),
]


def mutated(content, random):
    """With a few of its tokens or lines dropped, doubled, swapped or replaced, or cut short."""
    for _ in range(random.choice([1, 1, 2, 4])):
        parts = re.findall(rb"[\w.]+|\W" if random.random() < 0.8 else rb".*\n?", content) or [b""]
        at, piece = random.randrange(len(parts)), random.choice(PIECES).encode()
        if random.random() < 0.03:
            parts[at:] = [random.randbytes(random.randrange(3))]
        else:
            own, other = parts[at], random.choice(parts)
            parts[at] = random.choice([b"", own * 2, other, piece, piece, own + piece])
        content = b"".join(parts)
    return content


def use(folder, name, content):
    """Do with a file what the commands do: read it, check it, and write what it holds."""
    path = folder / name
    path.write_bytes(content)
    try:
        if name == "people.csv":
            corpus = read_corpus(folder / "a.wav", recordings=path)
        else:
            corpus = read_corpus(folder / "text" if name in KALDI else path)
    except AuricleError as error:
        assert str(folder) in str(error)  # noqa: PT017
        return
    summary = check(corpus)
    json.dumps(summary.to_json(), allow_nan=False)
    assert timedelta(seconds=summary.seconds) >= timedelta(0)
    assert all(str(problem).encode() for problem in summary.problems)
    assert all(0 <= (u.start or 0) <= (u.end or float("inf")) for u in corpus if not u.untimed)
    to_jsonl(corpus, folder)
    rows = corpus[:4]
    for _, to in WRITERS.values():
        to(Transcript(rows, "a.wav")).encode()
    if path.suffix == ".cha":
        revise_chat(path, [replace(u, text=f"{u.text[3:]} so") for u in corpus]).encode()


def prepare(folder):
    with wave.open(str(folder / "a.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(32_000))
    for name in KALDI:
        (folder / name).write_text(FOLDER[name], encoding="utf-8")


@pytest.mark.parametrize("name", FOLDER)
def test_damaged_files_of_every_format(tmp_path, name):
    prepare(tmp_path)
    random = Random(name)
    for _ in range(15):
        use(tmp_path, name, mutated(FOLDER[name].encode(), random))


def test_damaged_real_files(shared, tmp_path):
    random = Random(0)
    for path in sorted([*shared.glob("formats/**/*.cha"), *shared.glob("formats/**/*.TextGrid")]):
        if path.stat().st_size < 1300:
            use(tmp_path, path.name, mutated(path.read_bytes(), random))
