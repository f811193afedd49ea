"""A short run, and then what is done with one: decoding in each mode, and exporting."""

from common import auricle, corpus_folder, manifest, row, scratch, timed

from auricle import Recogniser, read_corpus, score

SHORT_RECIPE = """
keep = 0
deliver = "last"
supervised.min_steps = 30
online_training.min_steps = 10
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
