"""The peak memory of training and of decoding on a CPU, with random weights of medium's shape."""

import sys
from pathlib import Path

from common import auricle, manifest, parser, report, row, run_command, sample

from auricle import Recipe, Recogniser
from auricle.recognition.clips import read_clips
from auricle.training.adapter import Adapter
from auricle.training.batches import Example
from auricle.training.loop import train

TRAINED, DECODED = 24, 4


def train_an_epoch(folder):
    """As a round of the default recipe does, in batches of up to 60 s."""
    model, recipe, rows = (
        Recogniser.load(folder, device="cpu").model,
        Recipe(),
        sample("train", TRAINED),
    )
    encode = model.vocabulary.encode
    examples = [
        Example(
            clip.features.float, len(clip.features), "", "en", encode(rows[clip.index].text.lower())
        )
        for clip in read_clips(rows, model.network.shape.bands)
    ]
    start = Adapter(model.network.fresh_lora(recipe.lora_rank, 0, feed_forward=True))
    settings = recipe.self_training.model_copy(update={"min_steps": 0})
    train(model, start.with_prompts(model), examples, settings, [0])


def cases(options):
    from gpu import save_random_model  # Not in the process that is measured.

    for size in options.models:
        folder = options.out / f"random-{size}"
        if not folder.exists():
            save_random_model(size, folder, "cpu")
        Recogniser.load(folder, device="cpu")  # Its first use prepares it.
        seconds, gigabytes = run_command([sys.executable, __file__, "--out", folder, "--train"])
        yield row(f"{size}, training on {TRAINED}", seconds, gigabytes=gigabytes)
        given = manifest(sample("eval", DECODED), options.out)
        flags = ["--model", folder, "--language", "en", "--device", "cpu"]
        seconds, gigabytes = auricle("transcribe", given, *flags)
        yield row(f"{size}, transcribing {DECODED}", seconds, gigabytes=gigabytes)


if __name__ == "__main__":
    arguments = parser(__doc__, ["medium"])
    arguments.add_argument("--out", type=Path, required=True, help="a folder for the weights")
    arguments.add_argument("--train", action="store_true", help="only train the model in --out")
    options = arguments.parse_args()
    if options.train:
        train_an_epoch(options.out)
    else:
        report(cases(options), options.json)
