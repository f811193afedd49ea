"""Where an utterance is cut in two, how two are joined, and where one can be added."""

from collections.abc import Sequence
from typing import NamedTuple

from auricle.corpus.bounds import ROOM_SECONDS
from auricle.corpus.retiming import divide_text, retimed, split_text
from auricle.corpus.transcripts.timed_words import join_words
from auricle.corpus.utterance import Word
from auricle.errors import AuricleError
from auricle.store.corrections import Place


class Part(NamedTuple):
    start: float
    end: float
    text: str


def halves(
    place: Place, words: tuple[Word, ...] | None, text: str, before: str, time: float | None
) -> list[Part]:
    """At `time`, or else at the cursor, which follows the part of the text that is `before` it.

    Where the words have times, either one gives the other.
    """
    timed, count = retimed(words, text), len(split_text(before))
    if time is None and not timed:
        raise AuricleError(
            "These words have no times. Put the cursor where the text is to be cut, and then "
            "click that place in the waveform with Shift held."
        )
    if timed and time is not None:
        count = sum(word.start + word.end < 2 * time for word in timed)
    elif timed and 0 < count < len(timed):
        time = (timed[count - 1].end + timed[count].start) / 2
    if time is None:
        raise AuricleError("Put the cursor between two words, where the utterance is to be cut.")
    if not place.start + ROOM_SECONDS <= time <= place.end - ROOM_SECONDS:
        raise AuricleError(f"Each part must last at least {ROOM_SECONDS} s.")
    first, second = divide_text(text, count)
    return [Part(place.start, time, first), Part(time, place.end, second)]


def joined(places: Sequence[Place], texts: Sequence[str]) -> Part:
    return Part(min(p.start for p in places), max(p.end for p in places), join_words(texts))


def gap(place: Place, places: Sequence[Place], is_after: bool, seconds: float) -> Part:
    """What lies between this place and its neighbour, or the recording's start or end."""
    if is_after:
        start = place.end
        end = min((other.start for other in places if other.end > start), default=seconds)
    else:
        end = place.start
        start = max((other.end for other in places if other.start < end), default=0)
    if end - start < ROOM_SECONDS:
        raise AuricleError(f"There is no gap {'after' if is_after else 'before'} this utterance.")
    return Part(start, end, "")
