"""Adapting on common-voice-en, which stock Whisper already handles, with all of adapt's defaults.

Each third of the speakers is transcribed by a run on the other two, so every clip is scored once.
"""

from pathlib import Path

from common import corpus_folder, parser, report

from auricle import Recipe, Recogniser, adapt, read_corpus, score

FOLDS = 3


def cases(options):
    clips = read_corpus(corpus_folder("common-voice"))
    speakers = sorted({clip.speaker for clip in clips})
    for size in options.models:
        name = f"openai/whisper-{size}"
        stock = Recogniser.load(name).transcribe(clips, language="en")
        for share in options.labelled:
            # The second finds every stage done, and shows what the dev speakers guard against.
            for deliver in ("best", "last"):
                heard, delivered = [], []
                for fold in range(FOLDS):
                    held = set(speakers[fold::FOLDS])
                    run = adapt(
                        [clip for clip in clips if clip.speaker not in held],
                        out=options.out / f"{size}-{share}-{fold}",
                        model=name,
                        language="en",
                        labelled_speakers=share,
                        recipe=Recipe(deliver=deliver),
                    )
                    heard += Recogniser.load(run).transcribe(
                        [c for c in clips if c.speaker in held]
                    )
                    delivered.append(run.findings.delivered)
                scores = score(clips, heard, stock)
                yield {
                    "case": f"{size}, {share:.0%} labelled, deliver {deliver}",
                    "delivered": ", ".join(delivered),
                    "wer": round(scores.systems[0].error_rate, 1),
                    "stock_wer": round(scores.systems[1].error_rate, 1),
                    "p": float(f"{scores.comparisons[0].p_value:.2g}"),
                }


if __name__ == "__main__":
    arguments = parser(__doc__, ["tiny"])
    arguments.add_argument("--out", type=Path, required=True, help="a folder for the runs")
    arguments.add_argument("--labelled", type=float, nargs="+", default=[0.1, 1])
    options = arguments.parse_args()
    report(cases(options), options.json)
