"""One system's hypotheses laid against every scored reference utterance, however they are cut."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from auricle.corpus.utterance import Utterance
from auricle.scoring.align import Alignment, Reading, align_readings, fit, steps_by_piece
from auricle.scoring.heard import Heard, heard_in
from auricle.scoring.normalise import Readings, readings
from auricle.scoring.pairing import pair
from auricle.scoring.recut import Share, share_out


@dataclass(frozen=True, slots=True)
class Judged:
    """A reference utterance, and what was heard for it."""

    row: Utterance
    alignment: Alignment
    said: Sequence[Reading]
    """The reading of each word, character and numeral of the reference."""
    heard: Sequence[tuple[Heard, str]] = ()
    """Each piece of the hypothesis with its steps, if it has a speaker or a confidence to judge."""
    recording: int | None = None
    """A number for its recording, unless it has no hypothesis or was paired by id."""

    @property
    def right(self) -> list[bool]:
        """For each piece of the reference."""
        return [set(own) == {"C"} for own in steps_by_piece(self.alignment.steps, self.said, "I")]


@dataclass
class Outcome:
    judged: list[Judged] = field(default_factory=list)
    """In the reference's order."""
    missing: int = 0
    extra: int = 0
    recut: int = 0
    left_out_units: int = 0
    uncovered_units: int = 0
    trained_on: set[str] = field(default_factory=set)


def judge(
    references: Sequence[Utterance],
    scored: Mapping[int, list[Readings]],
    hypotheses: Sequence[Utterance],
    language: str | None,
) -> Outcome:
    """`scored` holds the readings of the references that count, by their positions."""
    pairing = pair(references, hypotheses)
    outcome = Outcome(recut=len(pairing.recut))
    pairs = dict(pairing.by_id)
    recordings: dict[int, int] = {}
    for number, by_times in enumerate(pairing.by_times):
        pairs |= by_times
        recordings |= dict.fromkeys(by_times, number)
    outcome.extra = len(hypotheses) - len(pairs)

    shares: dict[int, Share] = {}
    for number, (ours, theirs) in enumerate(pairing.recut, len(pairing.by_times)):
        found = share_out([references[i] for i in ours], [hypotheses[j] for j in theirs], language)
        shares |= zip(ours, found.by_row, strict=True)
        recordings |= dict.fromkeys(ours, number)
        outcome.extra -= len(theirs)
        outcome.left_out_units += found.left_out
        outcome.uncovered_units += found.uncovered

    for position, said in scored.items():
        row, recording = references[position], recordings.get(position)
        spoken_in = language or row.language
        source = hypotheses[pairs[position]] if position in pairs else None
        if share := shares.get(position):
            source = _main_source(share)
            is_by_text = not all(piece.word for piece in share.heard)
            outcome.judged.append(_by_piece(row, share, recording, is_by_text))
        elif source and (source.words or recording is not None):
            share = Share(said, heard_in(source, spoken_in))
            outcome.judged.append(_by_piece(row, share, recording, is_by_text=False))
        else:
            outcome.missing += source is None
            chosen, heard = fit(said, readings(source.text or "", spoken_in) if source else ())
            outcome.judged.append(Judged(row, align_readings(chosen, heard), chosen))
        if source and source.trained_on_speaker:
            outcome.trained_on.add(row.speaker or source.person)
    return outcome


def _main_source(share: Share) -> Utterance | None:
    """The row of the hypothesis that most of a share comes from."""
    counts = Counter(id(piece.row) for piece in share.heard)
    return max((piece.row for piece in share.heard), key=lambda row: counts[id(row)], default=None)


def _by_piece(row: Utterance, share: Share, recording: int | None, is_by_text: bool) -> Judged:
    said, heard = fit(share.said, [piece.ways for piece in share.heard])
    inner = align_readings(said, heard, settle_ties=is_by_text)
    before, after = (["I" * len(p.ways[0]) for p in each] for each in (share.before, share.after))
    pieces = [*share.before, *share.heard, *share.after]
    steps = [*before, *steps_by_piece(inner.steps, heard, "D"), *after]
    alignment = Alignment(inner.reference, "".join([*before, inner.steps, *after]))
    return Judged(row, alignment, said, list(zip(pieces, steps, strict=True)), recording)
