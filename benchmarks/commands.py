"""The commands that run no model, and how time and memory grow with the input."""

import random
import shutil
import statistics
import wave

from assembly import SCENES, assemble
from common import auricle, corpus_folder, manifest, row, run_command, sample, scratch
from transcribe import ours_as_command

from auricle import read_corpus

ERRORS = 0.2


def start(options):
    """`--help`, and `check` and `split` on 2,500 recordings."""
    yield row("--help", statistics.median(auricle("--help")[0] for _ in range(5)))
    seconds, gigabytes = auricle("check", corpus_folder("train"))
    yield row("check, 2500 recordings", seconds, gigabytes=gigabytes)
    with scratch() as folder:
        seconds, gigabytes = auricle("split", corpus_folder("train"), "--out", folder / "split")
    yield row("split, 2500 recordings", seconds, gigabytes=gigabytes)


def write_trn(folder, count):
    """References of real words in random order, and hypotheses with a fifth of them wrong."""
    draw = random.Random(0)
    words = [word for u in sample("train", 2500) for word in u.text.lower().split()]
    texts = [draw.choices(words, k=draw.randint(3, 15)) for _ in range(count)]

    def heard(word):
        slips = [[], draw.choices(words), [word, draw.choice(words)]]
        return draw.choice(slips) if draw.random() < ERRORS else [word]

    garbled = [[each for word in text for each in heard(word)] for text in texts]
    for name, lines in (("ref.trn", texts), ("hyp.trn", garbled)):
        (folder / name).write_text(
            "".join(f"{' '.join(text)} (s{n // 200}_{n})\n" for n, text in enumerate(lines))
        )
    return folder / "ref.trn", folder / "hyp.trn"


def scoring(options):
    """Against sclite, which neither normalises the text nor gives an interval."""
    for count in (round(share * options.scale) for share in (10_000, 100_000)):
        with scratch() as folder:
            ref, hyp = write_trn(folder, count)
            seconds, gigabytes = auricle("score", ref, hyp)
            sclite = ["sctk", "sclite", "-r", ref, "trn", "-h", hyp, "trn", "-i", "spu_id"]
            theirs = run_command([*sclite, "-o", "sum"])[0] if shutil.which("sctk") else None
        yield row(f"score, {count} utterances", seconds, theirs, gigabytes=gigabytes)


def repeat(source, target, times):
    with wave.open(str(source)) as short, wave.open(str(target), "wb") as long:
        long.setparams(short.getparams())
        frames = short.readframes(short.getnframes())
        for _ in range(times):
            long.writeframes(frames)
        return times * short.getnframes() / short.getframerate() / 60


def growth(options):
    """`transcribe` on ten times the utterances, and on an interview played ten times as often."""
    source = read_corpus(assemble("eval", SCENES["two"], options.out / "eval-two"))[0].audio
    for size in options.models or ["tiny"]:
        name = f"openai/whisper-{size}"
        for times in (1, 10):
            given = sample("train", times * round(250 * options.scale))
            seconds, gigabytes, _ = ours_as_command(name, [manifest(given, options.out)])
            yield row(f"command, {size}, {len(given)} utterances", seconds, gigabytes=gigabytes)
        for times in (1, 10):
            with scratch() as folder:
                minutes = repeat(
                    source, folder / "long.wav", times * max(1, round(6 * options.scale))
                )
                seconds, gigabytes, _ = ours_as_command(name, [folder / "long.wav"])
            yield row(
                f"command, {size}, a {minutes:.0f} min recording", seconds, gigabytes=gigabytes
            )
