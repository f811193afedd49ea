"""faster-whisper in int8, batched. As a script, it is the whole command that ours is timed against.

It imports nothing of Auricle's, so that it does not pay for that.
"""

import argparse
import bisect
import json
import os
from pathlib import Path

import av
import numpy as np
from faster_whisper import BatchedInferencePipeline, WhisperModel, decode_audio

RATE = 16_000

# faster-whisper 1.2.1 opens files with an option that av 19 no longer has.
_open = av.open
av.open = lambda *given, metadata_errors=None, **options: _open(*given, **options)


def converted(name, folder):
    """The model in its format, which a user would download ready-made."""
    from ctranslate2.converters import TransformersConverter

    path = folder / name.replace("/", "-")
    if not path.exists():
        converter = TransformersConverter(name, copy_files=["tokenizer.json"])
        converter.convert(str(path), quantization="int8")
    return path


def load(path):
    model = WhisperModel(
        str(path), device="cpu", compute_type="int8", cpu_threads=os.process_cpu_count()
    )
    return BatchedInferencePipeline(model)


def utterances(peer, paths, beam, batch):
    """It batches only within a recording, so it gets the utterances as clips of one."""
    sounds = [decode_audio(str(path)) for path in paths]
    edges = (np.cumsum([0, *map(len, sounds)]) / RATE).tolist()
    segments, _ = peer.transcribe(
        np.concatenate(sounds),
        language="en",
        beam_size=beam,
        batch_size=batch,
        vad_filter=False,
        without_timestamps=True,
        max_new_tokens=64,  # More than any of these utterances needs, and it cuts loops short.
        clip_timestamps=[{"start": edges[i], "end": edges[i + 1]} for i in range(len(sounds))],
    )
    texts = [""] * len(paths)
    for segment in segments:
        texts[bisect.bisect(edges, (segment.start + segment.end) / 2) - 1] += segment.text
    return texts


def recordings(peer, paths, beam, batch):
    """With its speech detector and word times. It finds no speakers."""
    options = {"language": "en", "beam_size": beam, "batch_size": batch, "word_timestamps": True}
    return [" ".join(s.text for s in peer.transcribe(str(p), **options)[0]) for p in paths]


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("audio", nargs="+")
    arguments.add_argument("--model", required=True)
    arguments.add_argument("--out", type=Path, required=True)
    arguments.add_argument("--beam", type=int, required=True)
    arguments.add_argument("--batch", type=int, required=True)
    arguments.add_argument("--whole", action="store_true")
    options = arguments.parse_args()
    job = recordings if options.whole else utterances
    texts = job(load(options.model), options.audio, options.beam, options.batch)
    options.out.write_text(json.dumps(texts))
