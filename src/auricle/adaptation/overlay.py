"""Laying corrections over one recording's utterances, however those are cut now."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from auricle.corpus.gaps import shared_columns
from auricle.corpus.naming import local_prefix
from auricle.corpus.retiming import join_words, retimed
from auricle.corpus.utterance import Utterance
from auricle.corpus.verbatim import letters
from auricle.scoring.normalise import spoken_form
from auricle.store.corrections import Correction, Place
from auricle.store.stages import digest

REVIEWED, FROM_QUEUE = "review", "review queue"
"""The `source` of a corrected row. One that was chosen for its doubt is no fair test."""
SAME_SECONDS = 0.05
SHORTEST_REST_SECONDS = 1

Placed = tuple[Place, Utterance]
_Thing = TypeVar("_Thing")


def is_corrected(row: Utterance) -> bool:
    return row.source in (REVIEWED, FROM_QUEUE)


def wording(text: str | None) -> str:
    """A name for the words that stays the same through every format."""
    return digest(letters(spoken_form(text or "")))


def placed(rows: Sequence[Utterance], recording: str, length: float) -> list[Placed]:
    seen: Counter[Place] = Counter()
    found = []
    for row in rows:
        end = length if row.end is None else row.end
        place = Place(recording, round(row.start or 0, 3), round(end, 3), row.channel)
        found.append((place._replace(line=seen[place]), row))
        seen[place] += 1
    return found


def corrected(row: Utterance, correction: Correction, prefix: str) -> Utterance:
    """The row with the correction's speaker and, if it has one, its text."""
    speaker = correction.speaker and prefix * correction.is_local + correction.speaker
    if speaker not in (row.speaker, row.given_speaker or row.speaker):
        row = replace(row, speaker=speaker, given_speaker=None, trained_on_speaker=False)
    row = replace(row, role=correction.role, role_guessed=correction.role_guessed)
    if correction.text is None:
        return row
    return replace(
        row,
        text=correction.text,
        words=retimed(row.words, correction.text),
        confidence=None,
        source=FROM_QUEUE if correction.purpose == "queue" else REVIEWED,
        language=row.language or correction.language,
    )


@dataclass(frozen=True)
class Overlaid:
    rows: list[Placed]
    passed_over: int
    """How many corrections gave way to a text that a person has written in a file since."""


def overlay(
    rows: Sequence[Placed], corrections: Sequence[Correction], hidden: Collection[str] = ()
) -> Overlaid:
    """`corrections` come oldest first. The rows of the `hidden` ids count as having no text."""
    if not (rows and corrections):
        return Overlaid(list(rows), 0)
    prefix, passed_over = local_prefix([row for _, row in rows]), 0

    def is_later_work(row: Utterance, correction: Correction) -> bool:
        if not row.text or row.source == "model" or row.id in hidden:
            return False
        return wording(row.text) not in (wording(correction.text), *correction.replaces)

    cut = _Timeline((place, at) for at, (place, row) in enumerate(rows) if not row.bare)
    own: dict[int, Correction] = {}
    loose: list[Correction] = []
    for each in corrections:
        near = [(at, *rows[at]) for _, at in cut.overlapping(each.place)]
        near = [(at, place, row) for at, place, row in near if row.untimed == each.untimed]
        same = next((at for at, place, _ in near if _is_same(place, each.place)), None)
        if same is not None:
            is_stale = each.text is not None and is_later_work(rows[same][1], each)
            own[same] = each.model_copy(update={"text": None}) if is_stale else each
        else:
            rivals = [row for _, place, row in near if _share(place, each.place) > 0.5]
            is_stale = each.text is not None and any(is_later_work(r, each) for r in rivals)
            loose += [] if is_stale or each.untimed else [each]
        passed_over += is_stale

    texts = _Timeline((each.place, each) for each in loose if each.text is not None)
    voices = _Timeline((each.place, age) for age, each in enumerate(loose) if each.text is None)
    result: list[Placed] = []
    for at, (place, row) in enumerate(rows):
        if at in own:
            result.append((own[at].place, corrected(row, own[at], prefix)))
        elif row.is_uncut:
            result.append((place, row))
        else:
            is_persons = bool(row.text) and row.source != "model" and row.id not in hidden
            holes = [hole for hole, _ in texts.overlapping(place)]
            holes = [hole for hole in holes if not is_persons or _share(place, hole) > 0.5]
            for span, rest in _around(place, row, holes, is_persons):
                if votes := [
                    (round(_share(span, p), 1), age) for p, age in voices.overlapping(span)
                ]:
                    share, age = max(votes)
                    rest = corrected(rest, loose[age], prefix) if share > 0.5 else rest
                result.append((span, rest))
    result += _added([each for _, each in texts.things], rows, prefix)
    return Overlaid(result, passed_over)


def _added(corrections: Sequence[Correction], rows: Sequence[Placed], prefix: str) -> list[Placed]:
    first, columns = rows[0][1], shared_columns([row for _, row in rows])
    known = {row.given_speaker or row.speaker: row for _, row in rows}
    added = []
    for each in corrections:
        like = known.get(prefix * each.is_local + (each.speaker or ""))
        row = Utterance(
            f"{prefix[:-1]}-{digest(each.place)[:10]}",
            first.audio,
            each.place.start,
            each.place.end,
            like.speaker if like else None,
            columns=like.columns if like else columns,
            channel=each.place.channel,
            given_speaker=like.given_speaker if like else None,
            origin=first.origin,
        )
        added.append((each.place, corrected(row, each, prefix)))
    return added


def _around(
    place: Place, row: Utterance, holes: Sequence[Place], is_persons: bool
) -> Iterator[Placed]:
    """What is left of a row once these places are cut out of it."""
    if not holes:
        yield place, row
        return
    start = place.start
    for hole in (*holes, place._replace(start=place.end)):
        end = min(hole.start, place.end)
        words = tuple(w for w in row.words or () if start < (w.start + w.end) / 2 < end)
        if words or end - start >= SHORTEST_REST_SECONDS:
            yield (
                place._replace(start=start, end=end, line=0),
                replace(
                    row,
                    id=f"{row.id}+{round(start * 1000)}",
                    start=start,
                    end=end,
                    text=join_words(words) if row.words else None,
                    words=words if row.words else None,
                    source=row.source if is_persons and words else "model",
                ),
            )
        start = max(start, hole.end)


def _is_same(one: Place, other: Place) -> bool:
    apart = max(abs(one.start - other.start), abs(one.end - other.end))
    return apart <= SAME_SECONDS and one.line == other.line


def _share(one: Place, other: Place) -> float:
    """How much of the shorter lies in the other."""
    shorter = min(one.end - one.start, other.end - other.start)
    return (min(one.end, other.end) - max(one.start, other.start)) / max(shorter, 1e-3)


class _Timeline(Generic[_Thing]):
    def __init__(self, things: Iterable[tuple[Place, _Thing]]) -> None:
        self.things = sorted(things, key=lambda pair: pair[0].start)
        self._starts = [place.start for place, _ in self.things]
        self._longest = max((place.end - place.start for place, _ in self.things), default=0)

    def overlapping(self, span: Place) -> list[tuple[Place, _Thing]]:
        """In order of time. Those that only touch it are left out."""
        first = bisect_left(self._starts, span.start - self._longest)
        near = self.things[first : bisect_left(self._starts, span.end + SAME_SECONDS)]
        return [
            (place, thing)
            for place, thing in near
            if min(place.end, span.end) - max(place.start, span.start) > SAME_SECONDS
            or _is_same(place, span)
        ]
