"""From the trials' transcripts to error rates, intervals and significance: `results.json`."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist, fmean, stdev

from pydantic import BaseModel

from auricle.adaptation.findings import RoundResult
from auricle.corpus.utterance import Utterance
from auricle.scoring.align import Alignment, Errors, align
from auricle.scoring.interval import speaker_interval
from auricle.scoring.score import scoring_unit
from auricle.scoring.significance import SIGNIFICANCE, mapsswe
from auricle.study.outcome import Outcome, Speed, Voices
from auricle.study.plan import Corpora, Study, System
from auricle.study.speech import Speech

BySeed = Mapping[int, Sequence[Alignment]]


@dataclass(frozen=True)
class Runs:
    """One system's."""

    outcomes: Mapping[int, Outcome] = field(default_factory=dict)
    speed: Speed | None = None
    failure: str | None = None


class Score(BaseModel):
    """Of a test set, or of one role in it. Rates and shares are in percent."""

    test: str
    role: str | None
    error_rate: float
    """The mean of `by_seed`."""
    by_seed: list[float]
    deviation: float | None
    interval: tuple[float, float] | None
    fewer_errors: float | None = None
    p_value: float | None = None
    """Both against the baseline."""
    gap_closed: float | None = None

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE


class Row(BaseModel):
    system: System
    scores: list[Score] = []
    hours: float | None = None
    parameters: int | None = None
    speed: Speed | None = None
    delivered: list[str] = []
    rounds: list[list[RoundResult]] = []
    first_ranks: list[float | None] = []
    last_ranks: list[float | None] = []
    """The error of the labels in each fifth of the ranking: at first, and as last learnt."""
    voices: Voices | None = None
    failure: str | None = None

    def score(self, test: str, role: str | None = None) -> Score | None:
        return next((s for s in self.scores if (s.test, s.role) == (test, role)), None)


class Results(BaseModel):
    title: str
    measure: str
    headline: str
    baseline: str | None
    gap: tuple[str, str] | None
    show: tuple[str, ...]
    sweep: str | None
    corpus: Corpora
    speech: dict[str, tuple[int, int]]
    """The utterances and speakers of each test set."""
    rows: list[Row]
    problems: list[str]
    faults: int
    """How many systems failed, and how many errors in the input cost some speech."""


def summarise(study: Study, speech: Speech, runs: Sequence[Runs]) -> Results:
    rows = [_row(system, own) for system, own in zip(study.systems, runs, strict=True)]
    outcomes = [outcome for own in runs for outcome in own.outcomes.values()]
    sizes = {}
    for test, given in speech.tests.items():
        whole = [
            n for n in range(len(given)) if all(o.texts[test][n] is not None for o in outcomes)
        ]
        utterances = [given[n] for n in whole]
        sizes[test] = len(utterances), len({u.person for u in utterances})
        aligned = [
            {
                seed: [
                    align(given[n].label or "", outcome.texts[test][n] or "", speech.language)
                    for n in whole
                ]
                for seed, outcome in own.outcomes.items()
            }
            for own in runs
        ]
        roles = sorted({u.role for u in utterances if u.role})
        for role in (*(roles if len(roles) > 1 else ()), None):
            places = [place for place, u in enumerate(utterances) if role in (None, u.role)]
            parts = [
                {seed: [own[place] for place in places] for seed, own in by_seed.items()}
                for by_seed in aligned
            ]
            _add_scores(study, rows, parts, test, role, [utterances[place] for place in places])

    references = [align(u.label or "", "", speech.language) for u in speech.tests["dev"]]
    is_by_character = scoring_unit([each.reference for each in references]) == "character"
    problems = [*map(str, speech.intake.problems), *(p for o in outcomes for p in o.problems)]
    return Results(
        title=study.title,
        measure="CER" if is_by_character else "WER",
        headline=speech.headline,
        baseline=study.baseline,
        gap=study.gap,
        show=study.show,
        sweep=next(iter(study.sweep), None),
        corpus=study.corpus,
        speech=sizes,
        rows=rows,
        problems=list(dict.fromkeys(problems)),
        faults=sum(bool(own.failure) for own in runs)
        + sum(problem.is_error for problem in speech.intake.problems)
        + max((outcome.input_errors for outcome in outcomes), default=0),
    )


def p_over_seeds(ours: BySeed, theirs: BySeed) -> float:
    """MAPSSWE's Z, averaged over the seeds. They share their speech, so they add no evidence."""
    scores = []
    for seed, own in ours.items():
        other = theirs.get(seed) or next(iter(theirs.values()))
        test = mapsswe(own, other)
        if test.z is None:
            sign = sum(b.errors.total - a.errors.total for a, b in zip(own, other, strict=True))
            size = NormalDist().inv_cdf(max(test.p_value / 2, 1e-300))
            scores.append(size if sign > 0 else -size)
        else:
            scores.append(test.z)
    return math.erfc(abs(fmean(scores)) / math.sqrt(2))


def _row(system: System, runs: Runs) -> Row:
    outcomes = list(runs.outcomes.values())
    if not outcomes:
        return Row(system=system, failure=runs.failure)

    def mean(rates: Sequence[float | None]) -> float | None:
        return None if None in rates else fmean(rate or 0 for rate in rates)

    ranks = list(zip(*(outcome.ranks for outcome in outcomes), strict=False))
    return Row(
        system=system,
        hours=fmean(outcome.hours for outcome in outcomes),
        parameters=outcomes[0].parameters,
        speed=runs.speed,
        delivered=[outcome.delivered for outcome in outcomes],
        rounds=[outcome.rounds for outcome in outcomes],
        first_ranks=[mean([each.first_error_rate for each in rank]) for rank in ranks],
        last_ranks=[mean([each.last_error_rate for each in rank]) for rank in ranks],
        voices=outcomes[0].voices,
    )


def _add_scores(
    study: Study,
    rows: Sequence[Row],
    aligned: Sequence[BySeed],
    test: str,
    role: str | None,
    utterances: Sequence[Utterance],
) -> None:
    scores = {
        place: _score(test, role, own, utterances) for place, own in enumerate(aligned) if own
    }

    def find(name: str | None, swept: float | None) -> int | None:
        """The system of that name at the same point of the sweep, or one that is not swept."""
        named = (place for place in scores if rows[place].system.name == name)
        return next((place for place in named if rows[place].system.swept in (swept, None)), None)

    for place, score in scores.items():
        swept = rows[place].system.swept
        baseline = find(study.baseline, swept)
        if baseline is not None and baseline != place:
            if before := scores[baseline].error_rate:
                score.fewer_errors = 100 * (1 - score.error_rate / before)
            score.p_value = p_over_seeds(aligned[place], aligned[baseline])
        start, end = (find(name, swept) for name in study.gap or (None, None))
        if start is not None and end is not None:
            worst, best = scores[start].error_rate, scores[end].error_rate
            if worst > best:
                score.gap_closed = 100 * (worst - score.error_rate) / (worst - best)
        rows[place].scores.append(score)


def _score(test: str, role: str | None, aligned: BySeed, utterances: Sequence[Utterance]) -> Score:
    speakers: defaultdict[str, Errors] = defaultdict(Errors)
    rates = []
    for own in aligned.values():
        errors = [alignment.errors for alignment in own]
        rates.append(sum(errors, Errors()).rate)
        for utterance, each in zip(utterances, errors, strict=True):
            speakers[utterance.person] += each
    return Score(
        test=test,
        role=role,
        error_rate=fmean(rates),
        by_seed=rates,
        deviation=stdev(rates) if len(rates) > 1 else None,
        interval=speaker_interval(list(speakers.values())),
    )
