"""Short runs: decoding in each mode and exporting, and the same training in several processes."""

import sys

from common import auricle, corpus_folder, manifest, row, run_command, scratch, timed

from auricle import Recogniser, read_corpus, score

SHORT_RECIPE = """
keep = 0
deliver = "last"
supervised.min_steps = 30
online_training.min_steps = 10
"""
STUDY = """
show = []
[[system]]
name = "short"
recipe = "short.toml"
seeds = [0, 1]
"""


def of_speakers(corpus, count):
    utterances = read_corpus(corpus_folder(corpus))
    chosen = sorted({u.speaker for u in utterances})[:count]
    return [u for u in utterances if u.speaker in chosen]


def adapting(options):
    """Each mode against our own unadapted decoding, on a loaded model."""
    given = of_speakers("eval", max(1, round(10 * options.scale)))
    for size in options.models or ["tiny"]:
        with scratch() as folder:
            recipe, run = folder / "short.toml", folder / "run"
            recipe.write_text(SHORT_RECIPE)
            corpus = manifest(of_speakers("train", 6), folder)
            flags = ["--model", f"openai/whisper-{size}", "--language", "en", "--recipe", recipe]
            seconds, gigabytes = auricle("adapt", corpus, "--out", run, "--online", *flags)
            yield row(f"adapt --online, {size}, a short run", seconds, gigabytes=gigabytes)

            recogniser = Recogniser.load(run)
            recogniser.transcribe(given[:2], adapt="none")
            plain, unadapted = timed(recogniser.transcribe, given, adapt="none")
            for mode in ("online", "batch"):
                seconds, heard = timed(recogniser.transcribe, given, adapt=mode)
                rates = [system.error_rate for system in score(given, heard, unadapted).systems]
                case = f"Python, {size}, {len(given)} utterances, {mode} against none"
                yield row(case, seconds, plain, rates)

            seconds, gigabytes = auricle(
                "export", run, "--to", "ctranslate2", "--out", folder / "ct2"
            )
            yield row(f"export --to ctranslate2, {size}", seconds, gigabytes=gigabytes)


def several(options):
    """Two processes of one thread each, against one process with two."""
    with scratch() as folder:
        (folder / "short.toml").write_text(SHORT_RECIPE)
        (folder / "study.toml").write_text(STUDY)
        (folder / "dev").mkdir()
        train = manifest(of_speakers("train", 6), folder)
        flags = ["--dev", manifest(of_speakers("dev", 2), folder / "dev"), "--language", "en"]
        flags += ["--model", "openai/whisper-tiny"]

        adapt = ["adapt", train, "--recipe", folder / "short.toml", *flags]
        alone, _ = auricle(*adapt, "--out", folder / "a", "--threads", 2)
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
        both = [*torchrun, "--nproc-per-node", 2, "-m", "auricle", *adapt, "--threads", 1]
        seconds, _ = run_command([*both, "--out", folder / "b"])
        yield row("adapt under torchrun, against one process", seconds, alone)

        study = ["study", folder / "study.toml", "--train", train, *flags]
        alone, _ = auricle(*study, "--out", folder / "c", "--threads", 2)
        seconds, _ = auricle(*study, "--out", folder / "d", "--jobs", 2, "--threads", 1)
        yield row("study with two jobs, against one", seconds, alone)
        yield row("study, when all is done", auricle(*study, "--out", folder / "d")[0])
