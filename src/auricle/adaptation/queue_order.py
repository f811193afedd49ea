"""The order in which a transcriber hears unlabelled speech."""

from collections import Counter
from collections.abc import Sequence

HANDLING_SECONDS = 1
"""What any utterance costs beyond its length, so that the queue is not all clicks and coughs."""


def errors_per_second(confidences: Sequence[float], seconds: float) -> float:
    """The wrong words to be expected. Speech in which no word was heard counts as one."""
    wrong = sum(1 - confidence for confidence in confidences) if confidences else 1
    return wrong / (seconds + HANDLING_SECONDS)


def spread_over_speakers(doubts: Sequence[float], speakers: Sequence[str]) -> list[int]:
    """Indices: each speaker's most doubtful utterance, then each one's second, and so on."""
    by_doubt = sorted(range(len(doubts)), key=lambda index: -doubts[index])
    taken: Counter[str] = Counter()
    turns = {}
    for index in by_doubt:
        turns[index] = taken[speakers[index]]
        taken[speakers[index]] += 1
    return sorted(by_doubt, key=turns.__getitem__)
