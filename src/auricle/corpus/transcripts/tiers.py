"""Timed words and utterances, to and from the tiers of TextGrid and ELAN files."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from auricle.corpus import limits
from auricle.corpus.text import UnreadableError
from auricle.corpus.transcripts.marks import Marks, is_mark, model_mark
from auricle.corpus.transcripts.roles import Who
from auricle.corpus.transcripts.tier_kinds import Kind, Reading, Tier, interpret
from auricle.corpus.transcripts.timed_words import (
    NO_TEXT,
    Interval,
    group_words,
    in_order,
    respelt,
    timed_rows,
    without_silences,
)
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Origin, Problem, Utterance, Word
from auricle.corpus.verbatim import UNINTELLIGIBLE

_MEANINGS = {"spn": UNINTELLIGIBLE, NO_TEXT: ""}


def read_tiers(path: Path, tiers: Sequence[Tier], problems: Iterable[Problem] = ()) -> Transcript:
    if len(tiers) > limits.TIERS:
        message = f"has {len(tiers):,} tiers, and the limit is {limits.TIERS:,}"
        raise UnreadableError(Origin(path), message)
    problems = list(problems)
    marks = [each.text for tier in tiers for each in tier.intervals if is_mark(each.text)]
    tiers = [_cleaned(tier, path, problems) for tier in tiers]
    readings = interpret([tier for tier in tiers if tier.intervals])
    spoken = [
        (reading, [_utterance(each, reading.who, path) for each in reading.tier.intervals])
        for reading in readings
        if reading.kind is Kind.UTTERANCES
    ]
    grouped: dict[str | None, list[Utterance]] = {}
    left_out = []
    for reading in readings:
        if reading.kind is Kind.WORDS:
            words = [each for each in reading.tier.intervals if each.text]
            if owners := _owners(reading, spoken):
                if sum(_add_words(words, utterances) for utterances in owners):
                    continue
            elif reading.who.speaker not in grouped:
                said = (_utterance(each, reading.who, path) for each in words)
                grouped[reading.who.speaker] = group_words(said)
                continue
        if reading.kind is not Kind.UTTERANCES and any(i.text for i in reading.tier.intervals):
            left_out.append(repr(reading.tier.name))
    if left_out:
        message = (
            f"left out these tiers, which do not seem to be the transcript: {', '.join(left_out)}."
            " To have a tier read as speech, name it 'NAME (speaker)'"
        )
        problems.append(Problem(Origin(path), message, is_error=False))
    found = [u for _, own in spoken for u in own]
    # Words are grouped anew, so no fingerprint could tell whether they are still the model's.
    found += [replace(u, source="model") if marks else u for own in grouped.values() for u in own]
    # A person's empty annotation is speech that is still to be transcribed.
    marked = in_order(found, Marks(marks))
    ordered = (u if u.text or u.source else replace(u, text=None) for u in marked)
    return Transcript(tuple(ordered), problems=tuple(problems))


def _cleaned(tier: Tier, path: Path, problems: list[Problem]) -> Tier:
    kept = []
    for each in tier.intervals:
        text = without_silences(each.text)
        if is_mark(text) or (each.text.strip() and not text):
            continue
        if tier.kind is Kind.OTHER or 0 <= each.start < each.end < limits.LATEST_SECONDS:
            kept.append(replace(each, text=_MEANINGS.get(text, text)))
        elif text:
            message = (
                f"an interval of tier {tier.name!r} cannot run from {each.start} to {each.end}"
            )
            problems.append(Problem(Origin(path, each.line), message))
    return replace(tier, intervals=sorted(kept, key=lambda each: each.start))


def _utterance(each: Interval, who: Who, path: Path) -> Utterance:
    origin = Origin(path, each.line)
    return who.says(Utterance("", None, each.start, each.end, text=each.text, origin=origin))


def _owners(
    words: Reading, spoken: Sequence[tuple[Reading, list[Utterance]]]
) -> list[list[Utterance]]:
    """The utterances, by tier, that a word tier may belong to."""
    spoken = [(reading, us) for reading, us in spoken if any(u.text for u in us)]
    parent, speaker = (
        words.tier.parent or words.tier.name.removesuffix(" - words"),
        words.who.speaker,
    )
    return (
        [us for reading, us in spoken if reading.tier.name == parent]
        or [us for reading, us in spoken if reading.who.speaker == speaker]
        or [us for reading, us in spoken if None in (speaker, reading.who.speaker)]
    )


def _add_words(intervals: Sequence[Interval], utterances: list[Utterance]) -> int:
    middles = [(each.start + each.end) / 2 for each in intervals]
    added = 0
    for index, u in enumerate(utterances):
        first, stop = bisect_left(middles, u.start or 0), bisect_left(middles, u.end or 0)
        if stop - first > 2 * len(u.text or ""):  # Too many to spell it, even with punctuation.
            continue
        inside = [Word(each.text, each.start, each.end) for each in intervals[first:stop]]
        words = respelt(inside, u.text or "")
        if words and not u.words:
            utterances[index] = replace(u, words=words)
            added += 1
    return added


def to_tiers(transcript: Transcript) -> list[Tier]:
    """Each speaker's tiers of utterances and of words, more where they overlap themselves."""
    rows = timed_rows(transcript)
    lanes: dict[Who, list[tuple[list[Interval], list[Interval]]]] = {}
    for row, timed, u in rows:
        own = lanes.setdefault(Who.of(u), [])
        lane = next((lane for lane in own if lane[0][-1].end <= row.start), None)
        if lane is None:
            own.append(lane := ([], []))
        lane[0].append(row)
        lane[1].extend(Interval(word.start, word.end, word.word) for word in timed)
    for explicit in (False, True):
        tiers, meant = [], []
        for who, own in lanes.items():
            label = who.label(explicit=explicit) or "speech"
            for number, (said, words) in enumerate(own, 1):
                name = label if number == 1 else f"{label} (overlap {number})"
                tiers.append(Tier(name, said, speaker=who.speaker))
                meant.append((Kind.UTTERANCES, who))
                if words:
                    tiers.append(Tier(f"{name} - words", words, None, who.speaker, name))
                    meant.append((Kind.WORDS, who))
        # A speaker may be called "phones", or say what looks like codes.
        read = interpret([Tier(tier.name, tier.intervals) for tier in tiers])
        if meant == [(reading.kind, reading.who) for reading in read]:
            break
    if texts := [without_silences(row.text) for row, _, u in rows if u.source == "model"]:
        mark = model_mark(_MEANINGS.get(text, text) for text in texts)
        whole = Interval(0, max(transcript.seconds or 0, *(row.end for row, _, _ in rows)), mark)
        tiers.append(Tier("Auricle note", [whole], Kind.OTHER))
    return tiers
