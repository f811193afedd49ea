"""What the review queue gains over random choice, for the same minutes of audio.

A model is trained on a tenth of speechocean762's speakers, and orders the other speakers' speech.
Hidden references stand in for the corrections, the model goes on training with them, and dev is
scored. The seeds vary that training and the random choice. The same --out resumes.
"""

import random
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from common import corpus_folder, parser, report

from auricle import Recipe
from auricle.adaptation.curriculum import Curriculum, Round
from auricle.adaptation.evaluation import score_round
from auricle.adaptation.feature_store import FeatureStore
from auricle.adaptation.intake import take_in
from auricle.adaptation.material import gather
from auricle.adaptation.queue_order import errors_per_second, spread_over_speakers
from auricle.adaptation.request import identify_recordings
from auricle.adaptation.sides import divide
from auricle.adaptation.work import ESTIMATOR, HeldOut, Work
from auricle.confidence.estimator import Estimator
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.scoring.align import count_errors
from auricle.scoring.significance import mapsswe
from auricle.store.stages import VERSION, Stages
from auricle.training.adapter import Adapter
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.device import choose_device
from auricle.whisper.model import load_model

RECIPE = Recipe.load("supervised")
GOING_ON = RECIPE.replace(supervised={"min_steps": 0}).supervised
DOUBTS = {
    "lowest confidence": lambda confidences, _: 1 - fmean(confidences or [0]),
    "most errors a second": errors_per_second,
}


def prepare(name, out):
    intake = take_in([corpus_folder("train")], [corpus_folder("dev")], (), None)
    sides = divide(intake.corpus, intake.tests[0], intake.copies, 0.1, (), (), 0)
    model = load_model(find_checkpoint(name), choose_device(None, None))
    digests = identify_recordings(sides.everything)
    store = FeatureStore(out / "features", model.network.shape.bands, digests)
    found, _ = store.prepare(sides.everything, SpeakerHint())
    stages = Stages(out / "stages", [VERSION, model.checkpoint.revision, "en"])
    work = Work(stages, model, "en", RECIPE.beam, 0)
    stock = work.begin(Adapter(), None)
    return Curriculum(work, gather(sides, found, store, work, stock), RECIPE, stock)


def seconds(item):
    return item.piece.end - item.piece.start


def first_minutes(items, minutes):
    totals = accumulate(map(seconds, items))
    return [item for item, total in zip(items, totals, strict=True) if total <= 60 * minutes]


def cases(options):
    for size in options.models:
        curriculum = prepare(f"openai/whisper-{size}", options.out)
        work, material = curriculum.work, curriculum.material
        pool, speakers = material.unlabelled, [item.speaker for item in material.unlabelled]
        first = curriculum.fine_tune(material.labelled, "Training")
        fitted = work.fit_estimator([HeldOut(first, material.dev, work.beam)], [], ["few"])
        estimator = Estimator.load(fitted / ESTIMATOR)
        confidences, errors = {}, {}
        for item, hypothesis in work.decode(first, pool, "Decoding"):
            confidences[item] = estimator.words(hypothesis).tolist()
            errors[item] = count_errors(item.reference, hypothesis.text, "en").total

        orders = {}
        for name, doubt in DOUBTS.items():
            doubts = [doubt(confidences[item], seconds(item)) for item in pool]
            orders[name] = [pool[index] for index in spread_over_speakers(doubts, speakers)]
        seeds, arms = range(options.seeds), []
        for seed in seeds:
            at_random = random.Random(seed).sample(pool, len(pool))
            arms += [(seed, *arm) for arm in {"random": at_random, **orders}.items()]
        chance = {}
        for seed, name, order in [*arms, *((seed, "no corrections", []) for seed in seeds)]:
            chosen = first_minutes(order, options.minutes)
            lessons = work.true_labels([*material.labelled, *chosen])
            model = replace(work, seed=seed).train(first, lessons, GOING_ON, name)
            scored = score_round(work, material.dev, Round(name, model), model)
            test = mapsswe(chance.setdefault(seed, scored.alignments), scored.alignments)
            yield {
                "case": f"{size}, {name}",
                "seed": seed,
                "utterances": len(chosen),
                "speakers": len({item.speaker for item in chosen}),
                "errors_fixed_a_minute": round(sum(map(errors.get, chosen)) / options.minutes, 1),
                "dev_wer": round(scored.result.error_rate, 2),
                "p_against_random": round(test.p_value, 3),
            }


if __name__ == "__main__":
    arguments = parser(__doc__, ["tiny"])
    arguments.add_argument("--out", type=Path, required=True, help="a folder for the stages")
    arguments.add_argument("--minutes", type=float, default=15, help="of audio to correct")
    arguments.add_argument("--seeds", type=int, default=2)
    options = arguments.parse_args()
    report(cases(options), options.json)
