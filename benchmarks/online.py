"""Adapting to new speakers, with whisper-tiny trained on all of speechocean762's training speakers.

Each adapted system is trained for three epochs with speakers' prompts, and an online one for one
more with its network. The speaker-independent model gets all four. Models and transcripts are kept
in --out, so it goes on where it stopped, and several processes can each take some --systems.
"""

import json
from functools import cache
from pathlib import Path

from common import corpus_folder, parser, report

from auricle import Recipe, Recogniser, read_corpus
from auricle.confidence.estimator import Estimator
from auricle.recognition.batch_adaptation import adapt_to_speakers, pseudo_labelled
from auricle.recognition.clips import read_clips
from auricle.recognition.hypotheses import hypothesise
from auricle.recognition.online import OnlineDecoder
from auricle.scoring.align import Errors, align
from auricle.scoring.normalise import spoken_form
from auricle.scoring.significance import mapsswe
from auricle.speakers.layout import PromptLayout
from auricle.speakers.qformer import QFormerDesign
from auricle.speakers.summary import SummaryDesign
from auricle.study.embeddings import with_embedding
from auricle.training.adapter import Adapter
from auricle.training.batches import Example
from auricle.training.loop import train
from auricle.training.settings import Training

BEAM, EPOCHS, EXTRACTOR_STEPS = 5, 3, 1500
RATE = 4e-4
DEFAULT, PAPER = Recipe(), Recipe.load("paper-online")
LAYOUTS = {
    "encoder": PromptLayout(length=8),
    "both": PromptLayout(length=8, decoder=True),
    "deep": PromptLayout(deep=True),
}
ONLINE = {
    "summary": ("deep", SummaryDesign(), DEFAULT),
    "audio-text": ("encoder", QFormerDesign(), PAPER),
    "audio-only": ("encoder", QFormerDesign(fusion="audio"), PAPER),
    **dict.fromkeys(["i-vector", "x-vector", "ecapa"], ("encoder", None, DEFAULT)),
}
SYSTEMS = [
    "independent",
    *(f"{name} {mode}" for name in LAYOUTS for mode in ("none", "batch")),
    *(f"{name} online" for name in ONLINE),
    *("joint online", "joint control", "summary control", "audio-text control", "deep corrected"),
]


@cache
def speech(side):
    rows = read_corpus(corpus_folder(side))
    clips = [clip for clip in read_clips(rows, 80) if len(clip.features)]
    return [rows[clip.index] for clip in clips], [clip.features for clip in clips]


def examples(side):
    encode = model.vocabulary.encode
    return [
        Example(heard.float, len(heard), row.speaker, "en", encode(spoken_form(row.text)))
        for row, heard in zip(*speech(side), strict=True)
    ]


def trained(name):
    path = options.out / f"{name}.safetensors"
    if not path.exists():
        _train(name).save(path)
    return Adapter.load(path)


def _train(name):
    if name in ONLINE:
        base, design, recipe = ONLINE[name]
        if design:
            start = trained(base).with_online(model, design, 0)
        else:
            start = with_embedding(model, trained(base), name, examples("train"), EXTRACTOR_STEPS)
        return train(model, start, examples("train"), recipe.online_training, [1])
    start = Adapter(model.network.fresh_lora(DEFAULT.lora_rank, 0, feed_forward=True))
    if name == "joint":
        layout = PromptLayout(decoder=True, deep=True)
        start = start.with_prompts(model, layout).with_online(model, SummaryDesign(), 0)
        changes = {"learning_rate": RATE, "epochs": EPOCHS + 1, "offset_dropout": 0.15}
        settings = DEFAULT.online_training.model_copy(update=changes)
        return train(model, start, examples("train"), settings, [0])
    start = start.with_prompts(model, LAYOUTS[name]) if name in LAYOUTS else start
    settings = Training(learning_rate=RATE, epochs=EPOCHS + (name not in LAYOUTS))
    return train(model, start, examples("train"), settings, [0])


def in_order(decoded):
    return [hypothesis for _, hypothesis in sorted(decoded, key=lambda pair: pair[0])]


def hypotheses(system):
    name, _, mode = system.partition(" ")
    rows, features = speech(options.side)
    speakers = [row.speaker for row in rows]
    heard = features, speakers, ["en"] * len(rows)
    adapter = trained(name).without_speakers()
    if mode in ("online", "control"):
        # In the control, each speaker is given the past of the one before.
        names = list(dict.fromkeys(speakers))
        others = [names[names.index(each) - 1] for each in speakers] if mode == "control" else ()
        return in_order(OnlineDecoder(model, adapter).decode(*heard, BEAM, others))
    if mode == "corrected":
        # Each half of a speaker's utterances is decoded after the other half has been corrected.
        lessons, found = examples(options.side), {}
        for half in (0, 1):
            fitted = adapt_to_speakers(model, adapter, lessons[1 - half :: 2], DEFAULT.test_time)
            decoded = hypothesise(model, fitted, *(part[half::2] for part in heard), BEAM)
            found |= {2 * index + half: hypothesis for index, hypothesis in decoded}
        return in_order(found.items())
    first_pass = in_order(hypothesise(model, adapter, *heard, BEAM))
    if mode != "batch":
        return first_pass
    fitting = (DEFAULT if name == "deep" else PAPER).test_time
    fitted = adapt_to_speakers(
        model, adapter, pseudo_labelled(Estimator(), *heard, first_pass), fitting
    )
    return in_order(hypothesise(model, fitted, *heard, BEAM))


def alignments(system):
    path = options.out / f"{system}, {options.side}.json"
    if not path.exists():
        path.write_text(json.dumps([hypothesis.text for hypothesis in hypotheses(system)]))
    pairs = zip(speech(options.side)[0], json.loads(path.read_text()), strict=True)
    return [align(row.text, text, "en") for row, text in pairs]


def errors():
    first = alignments(options.systems[0])
    for system in options.systems:
        own = alignments(system)
        rate, before = (sum((a.errors for a in x), Errors()).rate for x in (own, first))
        yield {
            "case": system,
            "wer": round(rate, 2),
            "fewer_errors_percent": round(100 * (1 - rate / before), 1),
            "p": float(f"{mapsswe(first, own).p_value:.2g}"),
        }


if __name__ == "__main__":
    arguments = parser(__doc__, ["tiny"])
    arguments.add_argument("--out", type=Path, required=True, help="a folder for the models")
    arguments.add_argument("--side", choices=["dev", "eval"], default="eval")
    arguments.add_argument(
        "--systems",
        nargs="+",
        choices=SYSTEMS,
        default=SYSTEMS,
        help="each is compared with the first",
    )
    options = arguments.parse_args()
    model = Recogniser.load(f"openai/whisper-{options.models[0]}").model
    report(errors(), options.json)
