"""Scoring one or more systems' transcripts against a reference."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, combinations
from pathlib import Path

from auricle.corpus.earlier_output import OUTPUT
from auricle.corpus.read import Source, read_corpus
from auricle.corpus.utterance import Corpus, Origin, Problem, Utterance
from auricle.errors import AuricleError
from auricle.scoring.align import Alignment, Errors
from auricle.scoring.attribution import speaker_accuracy
from auricle.scoring.calibration import Quality
from auricle.scoring.disfluency import recalls
from auricle.scoring.groups import add_up, errors_by_column, find_columns
from auricle.scoring.interval import speaker_interval
from auricle.scoring.normalise import Readings, is_character, readings
from auricle.scoring.outcome import Judged, Outcome, judge
from auricle.scoring.results import Comparison, Scores, SystemScore, Unit
from auricle.scoring.significance import mapsswe
from auricle.scoring.timeline import is_reference


def score_against(
    references: Corpus,
    hypotheses: Sequence[Source],
    by: str | Sequence[str] = (),
    exclude: Sequence[str] = (),
    language: str | None = None,
) -> Scores:
    if not hypotheses:
        raise AuricleError("There is nothing to score: give at least one set of hypotheses.")
    said = {
        position: readings(row.text or "", language or row.language)
        for position, row in enumerate(references)
        if is_reference(row)
    }
    scored, spoken = [references[position] for position in said], [*said.values()]
    people = [row.person for row in scored]
    model_text = sum(row.source == "model" for row in references)
    no_text = sum(row.text is None and row.source != "model" for row in references)
    incomplete = len(references) - len(scored) - model_text - no_text
    if not any(spoken):
        cause = "The reference has no words that a person wrote or confirmed."
        if model_text:
            cause += ' Text marked "source": "model" never counts. Give the reference first.'
        if incomplete:
            cause += " A row with untranscribed words, such as xxx, never counts."
        raise _unscorable(cause, references)
    unit = scoring_unit(ways[0] for pieces in spoken for ways in pieces)
    columns = find_columns(scored, [by] if isinstance(by, str) else by)

    systems, alignments, problems = [], [], [references.problems]
    for name, source in zip(_names(hypotheses), hypotheses, strict=True):
        corpus = read_corpus(source, exclude=exclude)
        outcome = _judge(name, references, said, corpus, language)
        aligned = [each.alignment for each in outcome.judged]
        errors = [alignment.errors for alignment in aligned]
        by_person = list(add_up(people, errors).values())
        systems.append(
            SystemScore(
                name=name,
                unit=unit,
                errors=sum(by_person, Errors()),
                interval=speaker_interval(by_person),
                by={
                    key: errors_by_column(scored, errors, key)
                    for key in ("role", "speaker", *columns)
                },
                missing=outcome.missing,
                extra=outcome.extra,
                recut=outcome.recut,
                left_out_units=outcome.left_out_units,
                uncovered_units=outcome.uncovered_units,
                trained_on_speakers=tuple(sorted(outcome.trained_on)),
                confidence=_confidence(outcome.judged),
                speaker_accuracy=speaker_accuracy(outcome.judged),
                verbatim=recalls(outcome.judged),
            )
        )
        alignments.append(aligned)
        problems.append((*corpus.problems, *_reviewed(name, corpus, references)))

    return Scores(
        systems=tuple(systems),
        comparisons=_compare(systems, alignments),
        columns=columns,
        utterances=len(scored),
        speakers=len(set(people)),
        unnamed=sum(row.speaker is None for row in scored),
        silent=spoken.count([]),
        untranscribed=no_text,
        incomplete=incomplete,
        model_text=model_text,
        problems=_merge_problems(problems, exclude),
    )


def _reviewed(name: str, hypotheses: Corpus, references: Corpus) -> list[Problem]:
    """Corrections that lie beside both sides' files are the reference's."""
    message = f"only a reference takes corrections, but any that were saved into {name} flatter it"
    return [
        Problem(Origin(folder), message, is_error=False)
        for folder in sorted(hypotheses.corrections)
        if folder not in references.corrections or folder.parent in _output_folders(hypotheses)
    ]


def _output_folders(corpus: Corpus) -> set[Path]:
    return {folder for folder in corpus.folders if (folder / OUTPUT).exists()}


def _unscorable(cause: str, corpus: Corpus) -> AuricleError:
    """No result will carry the reading problems, and they may be the reason."""
    reasons = [str(problem) for problem in corpus.problems if problem.is_error]
    return AuricleError("\n".join([cause, *reasons[:5]]))


def _merge_problems(
    by_source: Sequence[Sequence[Problem]], exclude: Sequence[str]
) -> tuple[Problem, ...]:
    """Each problem once. A glob that excludes nothing is one only if that is so in every source."""
    globs = {Path(glob) for glob in exclude}
    counts = Counter(problem for problems in by_source for problem in problems)
    return tuple(
        problem
        for problem, count in counts.items()
        if problem.is_error or problem.origin.file not in globs or count == len(by_source)
    )


def scoring_unit(spoken: Iterable[Sequence[str]]) -> Unit:
    """What most of these utterances' units are."""
    counts = Counter(chain.from_iterable(spoken))
    characters = sum(count for unit, count in counts.items() if is_character(unit))
    return "character" if 2 * characters >= counts.total() else "word"


def _names(sources: Sequence[Source]) -> list[str]:
    """The shortest end of each path that no other shares, numbered if that is not enough."""
    paths = [
        Path(each).absolute().parts if isinstance(each, str | Path) else () for each in sources
    ]
    names = []
    for number, parts in enumerate(paths, 1):
        others = [other for other in paths if other != parts]
        depth = 1
        while parts and any(other[-depth:] == parts[-depth:] for other in others):
            depth += 1
        names.append(str(Path(*parts[-depth:])) if parts else f"system {number}")
    return [f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]


def _judge(
    name: str,
    references: Corpus,
    said: Mapping[int, list[Readings]],
    hypotheses: Corpus,
    language: str | None,
) -> Outcome:
    written = [row for row in hypotheses if row.text is not None]
    if not written:
        raise _unscorable(f"{name} has no transcripts to score.", hypotheses)
    outcome = judge(references, said, written, language)
    if outcome.missing == len(outcome.judged):
        raise _unscorable(
            f"No row of {name} pairs with a transcribed reference, by id or by recording. "
            f"Its first is {_described(written[0])}, "
            f"and the reference's is {_described(outcome.judged[0].row)}.",
            hypotheses,
        )
    return outcome


def _described(row: Utterance) -> str:
    recording = row.audio or row.columns.get("recording")
    return f"{row.id!r} of {recording}" if recording else repr(row.id)


def _confidence(judged: Sequence[Judged]) -> Quality | None:
    """A word is right if all its units are."""
    words: dict[tuple[int, int], tuple[float, bool]] = {}
    for piece, steps in chain.from_iterable(each.heard for each in judged):
        if piece.word and piece.word.confidence is not None:
            key = id(piece.row), id(piece.word)
            is_right = set(steps) == {"C"} and (key not in words or words[key][1])
            words[key] = piece.word.confidence, is_right
    return Quality.of(*zip(*words.values(), strict=True)) if words else None


def _compare(
    systems: Sequence[SystemScore], alignments: Sequence[Sequence[Alignment]]
) -> tuple[Comparison, ...]:
    comparisons = []
    for (a, first), (b, second) in combinations(zip(systems, alignments, strict=True), 2):
        test = mapsswe(first, second)
        gap = a.error_rate - b.error_rate
        comparisons.append(Comparison(a.name, b.name, gap, test.segments, test.z, test.p_value))
    return tuple(comparisons)
