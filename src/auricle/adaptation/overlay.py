"""Laying corrections over one recording's utterances, however those are cut now."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from heapq import merge

from auricle.corpus.gaps import shared_columns
from auricle.corpus.naming import local_prefix
from auricle.corpus.retiming import retimed
from auricle.corpus.transcripts.timed_words import join_words
from auricle.corpus.utterance import Utterance, Word
from auricle.corpus.verbatim import letters
from auricle.scoring.normalise import spoken_form
from auricle.store.corrections import Correction, Place
from auricle.store.stages import digest

REVIEWED, FROM_QUEUE = "review", "review queue"
"""The `source` of a corrected row. One that was chosen for its doubt is no fair test."""
SAME_SECONDS = 0.05
SHORTEST_REST_SECONDS = 1

Placed = tuple[Place, Utterance]


def is_corrected(row: Utterance) -> bool:
    return row.source in (REVIEWED, FROM_QUEUE)


@lru_cache(maxsize=1 << 16)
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
    if correction.draft is not None:
        draft, language = correction.draft, row.language or correction.language
        words = row.words if _text_of(row.words or ()) == draft else retimed(row.words, draft)
        return replace(row, text=draft, words=words, source="model", language=language)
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
    prefix = local_prefix([row for _, row in rows])
    persons = {row.id for _, row in rows if row.text and row.source != "model"}
    persons = {id for id in persons if id not in hidden}
    cut = _Timeline((place, at) for at, (place, row) in enumerate(rows) if not row.bare)
    own, loose, passed_over = _match(rows, cut, corrections, persons)

    texts = _Timeline((each.place, each) for each in loose if _has_text(each))
    voices = _Timeline((each.place, age) for age, each in enumerate(loose) if not _has_text(each))
    result: list[Placed] = []
    words: defaultdict[Place, list[Word]] = defaultdict(list)
    for at, (place, row) in enumerate(rows):
        if at in own:
            result.append((own[at].place, corrected(row, own[at], prefix)))
        elif row.is_uncut:
            result.append((place, row))
        else:
            holes = [hole for hole, _ in texts.overlapping(place)]
            holes = [hole for hole in holes if row.id not in persons or _share(place, hole) > 0.5]
            for hole in holes:
                words[hole] += _said_within(row, hole.start, hole.end)
            for span, rest in _around(place, row, holes, row.id in persons):
                if (age := _voice_at(span, voices)) is not None:
                    rest = corrected(rest, loose[age], prefix)
                result.append((span, rest))

    # In speech that is still to be cut, a place that has only a speaker becomes an utterance too.
    bare = _Timeline((place, row) for place, row in rows if row.bare)
    added = [each for _, each in texts.things] + [
        loose[age]
        for place, age in voices.things
        if bare.overlapping(place) and _voice_at(place, voices) == age
        if not (cut.overlapping(place) or texts.overlapping(place))
    ]
    new = _added(sorted(added, key=lambda each: each.place.start), rows, words, prefix)
    return Overlaid([*merge(result, new, key=lambda line: line[0].start)], passed_over)


def _has_text(correction: Correction) -> bool:
    return correction.text is not None or correction.draft is not None


def _match(
    rows: Sequence[Placed],
    cut: _Timeline[int],
    corrections: Sequence[Correction],
    persons: Collection[str],
) -> tuple[dict[int, Correction], list[Correction], int]:
    """Those that have a row's times, by its index; the others; and how many texts give way."""

    def is_later_work(row: Utterance, each: Correction) -> bool:
        if row.id not in persons or not _has_text(each):
            return False
        is_its_own = each.text is not None and wording(row.text) == wording(each.text)
        return not is_its_own and wording(row.text) not in each.replaces

    own, loose, passed_over = {}, [], 0
    for each in corrections:
        near = [(at, *rows[at]) for _, at in cut.overlapping(each.place)]
        near = [(at, place, row) for at, place, row in near if row.untimed == each.untimed]
        same = next((at for at, place, _ in near if is_same(place, each.place)), None)
        if same is not None:
            is_stale = is_later_work(rows[same][1], each)
            own[same] = each.model_copy(update={"text": None, "draft": None}) if is_stale else each
        else:
            rivals = [row for _, place, row in near if _share(place, each.place) > 0.5]
            is_stale = each.untimed or any(is_later_work(row, each) for row in rivals)
            loose += [] if is_stale else [each]
        passed_over += is_stale and each.text is not None
    return own, loose, passed_over


def _voice_at(place: Place, voices: _Timeline[int]) -> int | None:
    """The age of the change of speaker that covers the place best, if any covers half."""
    votes = ((round(_share(place, other), 1), age) for other, age in voices.overlapping(place))
    return max((vote for vote in votes if vote[0] > 0.5), default=(0, None))[1]


def _added(
    corrections: Sequence[Correction],
    rows: Sequence[Placed],
    words: Mapping[Place, Sequence[Word]],
    prefix: str,
) -> Iterator[Placed]:
    first, columns = rows[0][1], shared_columns([row for _, row in rows])
    known = {row.given_speaker or row.speaker: row for _, row in rows}
    for each in corrections:
        like = known.get(prefix * each.is_local + (each.speaker or ""))
        row = Utterance(
            f"{prefix[:-1]}-{digest(each.place)[:10]}",
            first.audio,
            each.place.start,
            each.place.end,
            like.speaker if like else None,
            words=tuple(words.get(each.place, ())) or None,
            trained_on_speaker=bool(like and like.trained_on_speaker),
            columns=like.columns if like else columns,
            channel=each.place.channel,
            given_speaker=like.given_speaker if like else None,
            origin=first.origin,
        )
        yield each.place, corrected(row, each, prefix)


def _said_within(row: Utterance, start: float, end: float) -> tuple[Word, ...]:
    return tuple(
        replace(word, start=max(word.start, start), end=min(word.end, end))
        for word in row.words or ()
        if start <= (word.start + word.end) / 2 < end
    )


def _text_of(words: Sequence[Word]) -> str:
    return join_words(word.word for word in words)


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
        words = _said_within(row, start, end)
        if words or end - start >= SHORTEST_REST_SECONDS:
            yield (
                place._replace(start=start, end=end, line=0),
                replace(
                    row,
                    id=f"{row.id}+{round(start * 1000)}",
                    start=start,
                    end=end,
                    text=_text_of(words) if row.words else None,
                    words=words if row.words else None,
                    source=row.source if is_persons and words else "model",
                ),
            )
        start = max(start, hole.end)


def is_same(one: Place, other: Place) -> bool:
    apart = max(abs(one.start - other.start), abs(one.end - other.end))
    return apart <= SAME_SECONDS and one.line == other.line


def _share(one: Place, other: Place) -> float:
    """How much of the shorter lies in the other."""
    shorter = min(one.end - one.start, other.end - other.start)
    return (min(one.end, other.end) - max(one.start, other.start)) / max(shorter, 1e-3)


class _Timeline[Thing]:
    def __init__(self, things: Iterable[tuple[Place, Thing]]) -> None:
        self.things = sorted(things, key=lambda pair: pair[0].start)
        self._starts = [place.start for place, _ in self.things]
        self._longest = max((place.end - place.start for place, _ in self.things), default=0)

    def overlapping(self, span: Place) -> list[tuple[Place, Thing]]:
        """In order of time. Those that only touch it are left out."""
        first = bisect_left(self._starts, span.start - self._longest)
        near = self.things[first : bisect_left(self._starts, span.end + SAME_SECONDS)]
        return [
            (place, thing)
            for place, thing in near
            if min(place.end, span.end) - max(place.start, span.start) > SAME_SECONDS
            or is_same(place, span)
        ]
