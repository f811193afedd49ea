"""The CUDA path on random weights of whisper-medium's shape, against transformers in bfloat16.

Training is one epoch, as in train.py. Random weights never end a sentence, so in decoding both
sides make 16 tokens for each utterance, from ready features. The peer's best batch size counts.
The last row trains the real whisper-tiny, so that it has error rates.
"""

import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import torch
from common import parser, report, row, sample, timed
from train import BATCH, compare, train_ours, train_peer
from transformers import WhisperConfig, WhisperForConditionalGeneration, WhisperProcessor

from auricle.recognition.clips import read_clips
from auricle.whisper.batching import decoding_batches
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.device import choose_device
from auricle.whisper.features import FULL_WINDOW, pad
from auricle.whisper.model import load_model
from auricle.whisper.search import search

TINY = "openai/whisper-tiny"
SHAPES = {"medium": (1024, 24, 16), "small": (768, 12, 12), "tiny": (384, 4, 6)}
TOKENS = 16
PEER_BATCHES = {1: (64, 192), 5: (24, 48)}


def save_random_model(size, folder, device):
    width, layers, heads = SHAPES[size]
    tiny = find_checkpoint(TINY).folder
    config = WhisperConfig.from_pretrained(tiny)
    config.d_model = width
    for side in ("encoder", "decoder"):
        for key, value in {
            "layers": layers,
            "attention_heads": heads,
            "ffn_dim": 4 * width,
        }.items():
            setattr(config, f"{side}_{key}", value)
    torch.manual_seed(0)
    with torch.device(device):
        WhisperForConditionalGeneration(config).bfloat16().save_pretrained(folder)
    WhisperProcessor.from_pretrained(TINY).save_pretrained(folder)
    for name in ("generation_config.json", "tokenizer.json"):
        shutil.copyfile(tiny / name, Path(folder) / name)


@torch.no_grad()
def decode_ours(model, features, beam):
    network, prompt = model.network, model.vocabulary.prompt("en")
    for batch in decoding_batches(network, [len(each) for each in features]):
        heard = network.encode([features[index] for index in batch])
        prompts = torch.tensor([prompt] * len(batch), device=network.device)
        found = search(network, model.vocabulary, heard, prompts, [0] * len(batch), beam)
        assert all(len(paths[0].steps) == TOKENS for paths in found)


def decode_peer(model, features, beam, size):
    for batch in features.split(size):
        lengths = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS}
        model.generate(batch, language="en", num_beams=beam, **lengths).cpu()


def cases(size, folder):
    save_random_model(size, folder, options.device)
    utterances = sample("train", BATCH + options.utterances)
    ours, _ = train_ours(folder, utterances, (), options.device)
    # The peer's steps all have one shape, so a part of the epoch gives its rate.
    part = utterances[: BATCH + options.decoded]
    peer = train_peer(folder, part, (), options.device)[0] * options.utterances / options.decoded
    yield row(f"{size}, training on {options.utterances}", ours, peer)

    model = load_model(find_checkpoint(folder), choose_device(options.device))
    theirs = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.bfloat16)
    features = [clip.features for clip in read_clips(sample("eval", options.decoded), 80)]
    full = pad(features, FULL_WINDOW)[:, :-1].mT.to(options.device, torch.bfloat16).contiguous()
    theirs.to(options.device)
    for beam in (1, 5):
        with patch("auricle.whisper.beams.impossible_repetition", lambda _: 2 * TOKENS):
            decode_ours(model, features[:BATCH], beam)
            ours, _ = timed(decode_ours, model, features, beam)
        decode_peer(theirs, full[:BATCH], beam, BATCH)
        peer = min(timed(decode_peer, theirs, full, beam, n)[0] for n in PEER_BATCHES[beam])
        yield row(f"{size}, decoding {len(features)} with a beam of {beam}", ours, peer)


def rows():
    for size in options.models:
        with tempfile.TemporaryDirectory() as folder:
            yield from cases(size, folder)
    yield compare("tiny", options.utterances, options.decoded, options.device)


if __name__ == "__main__":
    arguments = parser(__doc__, ["medium"])
    arguments.add_argument("--device", default="cuda")
    arguments.add_argument("--utterances", type=int, default=2400, help="to train on")
    arguments.add_argument("--decoded", type=int, default=192, help="utterances to decode")
    options = arguments.parse_args()
    report(rows(), options.json)
