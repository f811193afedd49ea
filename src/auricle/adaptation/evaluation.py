"""Scoring a run's models on dev speakers, and its labels against hidden text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean

from auricle.adaptation.curriculum import Curriculum, Round
from auricle.adaptation.findings import Amount, RankResult, RoundResult
from auricle.adaptation.item import Item
from auricle.adaptation.recipe import Recipe
from auricle.adaptation.work import Label, Work
from auricle.progress import log
from auricle.scoring.align import Alignment, Errors, align, count_errors
from auricle.scoring.cantonese import writing_style
from auricle.scoring.interval import speaker_interval
from auricle.scoring.significance import SIGNIFICANCE, mapsswe
from auricle.whisper.features import FRAMES_PER_SECOND

RANKS = 5


@dataclass(frozen=True)
class Scored:
    round: Round
    general: Path
    """Its model as new speakers meet it, which is how it is scored and delivered."""
    result: RoundResult
    alignments: Sequence[Alignment]

    def beats(self, other: Scored) -> bool:
        is_lower = self.result.error_rate < other.result.error_rate
        return is_lower and mapsswe(self.alignments, other.alignments).p_value < SIGNIFICANCE


def score_rounds(curriculum: Curriculum, start: str) -> list[Scored]:
    """Run the curriculum. The starting model comes first, under the name given."""
    work, scored = curriculum.work, []
    for each in chain([Round(start, curriculum.start)], curriculum.rounds()):
        # Without its speakers' prompts, though dev may share an investigator.
        general = work.without_speakers(each.model)
        scored.append(score_round(work, curriculum.material.dev, each, general))
        if scored[-1].alignments:
            log.info("Dev error, %s: %.1f%%", each.name, scored[-1].result.error_rate)
    return scored


def choose_round(scored: Sequence[Scored], recipe: Recipe, from_stock: bool = True) -> Scored:
    """The lowest of several rates is partly luck, so a difference must be significant to count."""
    start, last = scored[0], scored[-1]
    if recipe.deliver == "last" or not last.alignments:
        return last
    best = min(scored[1:], key=lambda each: each.result.error_rate, default=last)
    chosen = best if best.beats(last) else last
    # An earlier run is of the same speech, and may gain a little from each new transcript.
    is_lower = chosen.result.error_rate < start.result.error_rate
    return chosen if (chosen.beats(start) if from_stock else is_lower) else start


def score_round(work: Work, dev: Sequence[Item], round: Round, model: Path) -> Scored:
    alignments, texts = [], []
    by_speaker: defaultdict[str, Errors] = defaultdict(Errors)
    by_role: defaultdict[str | None, Errors] = defaultdict(Errors)
    for item, hypothesis in work.decode(model, dev, "Scoring on dev speakers"):
        alignments.append(align(item.reference or "", hypothesis.text, work.language))
        texts.append(hypothesis.text)
        by_speaker[item.speaker] += alignments[-1].errors
        by_role[item.role] += alignments[-1].errors
    usable = {item: label for item, label in round.pool.items() if label.usable}
    result = RoundResult(
        name=round.name,
        error_rate=sum(by_speaker.values(), Errors()).rate,
        interval=speaker_interval(list(by_speaker.values())),
        by_role={role: by_role[role].rate for role in sorted(filter(None, by_role))},
        pseudo_labels=len(usable),
        unusable_labels=len(round.pool) - len(usable),
        label_error_rate=label_error_rate(usable, usable, work.language),
        dev_style=writing_style(texts),
        label_style=writing_style(label.text for label in usable.values()),
    )
    return Scored(round, model, result, alignments)


def label_error_rate(
    items: Iterable[Item], labels: Mapping[Item, Label], language: str
) -> float | None:
    errors = [
        count_errors(item.reference, labels[item].text, language)
        for item in items
        if item.reference and item in labels
    ]
    return sum(errors, Errors()).rate if errors else None


def quality_by_rank(
    places: Mapping[Item, float],
    first: Mapping[Item, Label],
    last: Mapping[Item, Label],
    language: str,
) -> list[RankResult]:
    ranks: list[list[Item]] = [[] for _ in range(RANKS)]
    for item, place in places.items():
        ranks[int(place * RANKS)].append(item)
    return [
        RankResult(
            utterances=len(items),
            confidence=fmean(first[item].confidence for item in items),
            first_error_rate=label_error_rate(items, first, language),
            last_error_rate=label_error_rate(items, last, language),
        )
        for items in ranks
        if items
    ]


def amount(items: Sequence[Item]) -> Amount:
    return Amount(
        utterances=len(items),
        speakers=len({item.speaker for item in items}),
        seconds=sum(item.piece.frames for item in items) / FRAMES_PER_SECOND,
    )
