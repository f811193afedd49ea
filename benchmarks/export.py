"""A run's error rate in Auricle, and that of its exports in their own libraries.

Every system hears the same utterances, and the same assembled interviews of about three minutes.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from assembly import Scene, assemble
from common import report, sample
from faster_whisper import WhisperModel
from transformers import pipeline

from auricle import Recogniser, export_model, read_corpus, score
from auricle.corpus.audio import read_audio
from auricle.corpus.gaps import by_recording
from auricle.scoring.align import Errors, count_errors


def in_faster_whisper(folder, compute_type="float32", **settings):
    model = WhisperModel(
        str(folder), "cpu", compute_type=compute_type, cpu_threads=torch.get_num_threads()
    )
    return lambda samples: " ".join(
        segment.text for segment in model.transcribe(samples, language="en", **settings)[0]
    )


def in_transformers(folder):
    recognise = pipeline("automatic-speech-recognition", str(folder), device="cpu")
    return lambda samples: recognise(samples)["text"]


SYSTEMS = {
    "faster-whisper": ("ctranslate2", in_faster_whisper, {}),
    "faster-whisper-int8": ("ctranslate2", in_faster_whisper, {"compute_type": "int8"}),
    "faster-whisper-clips": ("ctranslate2", in_faster_whisper, {"without_timestamps": True}),
    "transformers": ("transformers", in_transformers, {}),
}


def cases(options, folder):
    utterances = sample(options.side, options.utterances)
    assembled = read_corpus(assemble(options.side, Scene(quiet_share=0), folder / "interviews"))
    interviews = dict(list(by_recording(assembled).items())[: options.interviews])
    recogniser = Recogniser.load(options.run, device="cpu")
    ours = recogniser.transcribe(utterances, adapt="none")

    def row(case, heard, hear_whole):
        result = score(utterances, ours, heard)
        before, after = (system.error_rate for system in result.systems)
        whole = Errors()
        for audio, rows in interviews.items() if hear_whole else ():
            whole += count_errors(" ".join(u.text for u in rows), hear_whole(audio), "en")
        return {
            "case": case,
            "wer": round(after, 1),
            "difference": round(after - before, 1),
            "p_value": round(result.comparisons[0].p_value, 2),
            "interviews_wer": round(whole.rate, 1) if whole.length else None,
            "interviews_deleted": f"{whole.deletions} of {whole.length}" if whole.length else None,
        }

    yield row(
        "auricle",
        ours,
        lambda audio: " ".join(u.text for u in recogniser.transcribe(audio, adapt="none")),
    )
    for name in options.systems:
        target, load, settings = SYSTEMS[name]
        if not (folder / target).exists():
            export_model(options.run, to=target, out=folder / target)
        hear = load(folder / target, **settings)
        heard = [replace(u, text=hear(read_audio(u.audio))) for u in utterances]
        is_for_clips = name.endswith("clips")
        yield row(name, heard, None if is_for_clips else lambda a, hear=hear: hear(read_audio(a)))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("run", type=Path, help="a run that was adapted to English")
    arguments.add_argument("--json", action="store_true", help="print JSON instead of a table")
    arguments.add_argument("--side", choices=["dev", "eval"], default="dev")
    arguments.add_argument("--utterances", type=int, default=500)
    arguments.add_argument("--interviews", type=int, default=4)
    arguments.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    options = arguments.parse_args()
    with TemporaryDirectory() as scratch:
        report(cases(options, Path(scratch)), options.json)
