"""Checking a corpus against its audio, before hours of work depend on it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from auricle.corpus.bounds import last_start, within
from auricle.corpus.copies import identical_copies, likely_copies
from auricle.corpus.damage import examine
from auricle.corpus.gaps import SHORTEST_SECONDS, by_recording, covered, untranscribed
from auricle.corpus.merge import origin_of
from auricle.corpus.notices import some, warn_once
from auricle.corpus.participants import plain_name
from auricle.corpus.utterance import Corpus, Origin, Problem, Utterance
from auricle.errors import AuricleError
from auricle.progress import task

OVERRUN_SECONDS = 0.5
"""How far an end may lie past the recording's, as rounding and re-encoding leave it."""


@dataclass(frozen=True)
class Summary:
    """The counts cover all that was read, also utterances that lack audio or times."""

    utterances: int
    labelled: int
    speakers: int
    seconds: float
    usable: Corpus
    """The utterances whose audio opens and whose times are valid, with all of the problems."""
    copies: Mapping[Path, Path] = field(repr=False)
    """Each recording that is, or seems to be, a copy of another, with that other."""
    lengths: Mapping[Path, float] = field(repr=False)
    """The seconds of each recording that opens."""

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self.usable.problems

    def to_json(self) -> dict[str, Any]:
        return {
            "utterances": self.utterances,
            "labelled": self.labelled,
            "speakers": self.speakers,
            "seconds": round(self.seconds, 3),
            "problems": [
                {
                    "file": str(problem.origin.file),
                    "line": problem.origin.line,
                    "severity": "error" if problem.is_error else "warning",
                    "message": problem.message,
                }
                for problem in self.problems
            ],
        }


def check(corpus: Corpus) -> Summary:
    """Count what a corpus holds, and name each of its problems by file and line."""
    usable, lengths = probe(corpus)
    problems = [*usable.problems, *_not_transcribed(usable, lengths), *_misspelt(corpus)]
    # Of two copies the earlier counts as the original, so those that are described come first.
    described = {u.audio for u in corpus if not u.bare}
    lengths = dict(sorted(lengths.items(), key=lambda item: item[0] not in described))

    first = {utterance.audio: utterance for utterance in reversed(corpus.utterances)}
    identical = identical_copies(lengths)
    likely = likely_copies({path: s for path, s in lengths.items() if path not in identical})
    for copies, verb in ((identical, "is an exact copy"), (likely, "seems to be a copy")):
        for copy, original in copies.items():
            message = f"{copy} {verb} of {original}"
            problems.append(Problem(origin_of(first[copy]), message, is_error=False))

    return Summary(
        utterances=len(corpus),
        labelled=sum(utterance.label is not None for utterance in corpus),
        speakers=len({u.person for u in corpus if not (u.bare and u.audio in described)}),
        seconds=_total_seconds(corpus, lengths),
        usable=replace(usable, problems=tuple(sorted(dict.fromkeys(problems), key=_place))),
        copies={**identical, **likely},
        lengths=lengths,
    )


def probe(corpus: Corpus) -> tuple[Corpus, dict[Path, float]]:
    """The utterances whose audio opens and whose times are valid, and the recordings' lengths."""
    by_audio = by_recording(corpus)
    problems = [*corpus.problems, *_without_audio(corpus)]
    lengths: dict[Path, float] = {}
    with task("Checking recordings", len(by_audio)) as advance:
        for audio, utterances in by_audio.items():
            needed = max(max(u.start or 0, (u.end or 0) - OVERRUN_SECONDS) for u in utterances)
            try:
                lengths[audio], damage = examine(audio, needed)
                problems += [Problem(Origin(audio), damage, is_error=False)] if damage else []
            except AuricleError as error:
                problems.append(_unreadable(audio, utterances, error))
            advance(1)

    usable = []
    last_starts = {audio: last_start(utterances) for audio, utterances in by_audio.items()}
    for utterance in corpus:
        if utterance.audio and utterance.audio in lengths:
            length = lengths[utterance.audio]
            fitted = within(utterance, last_starts[utterance.audio], length)
            if problem := _check_times(fitted, length):
                problems.append(problem)
            else:
                usable.append(fitted)
    return replace(corpus, utterances=tuple(usable), problems=tuple(problems)), lengths


def _unreadable(audio: Path, utterances: Sequence[Utterance], error: AuricleError) -> Problem:
    if utterances[0].bare:
        return Problem(origin_of(utterances[0]), str(error).removeprefix(f"{audio}: "))
    count = f" ({len(utterances)} utterances)" if utterances[1:] else ""
    return Problem(origin_of(utterances[0]), f"{error}{count}")


def _without_audio(corpus: Corpus) -> list[Problem]:
    reported = {problem.origin for problem in corpus.problems if problem.is_error}
    silent = [u for u in corpus if u.audio is None and u.origin not in reported]
    with_audio = {origin_of(u).file for u in corpus if u.audio} if silent else set()
    problems = []
    text_only: defaultdict[Path, list[str | None]] = defaultdict(list)
    for utterance in silent:
        origin, recording = origin_of(utterance), utterance.columns.get("recording")
        if origin.file in with_audio and recording is None:
            problems.append(Problem(origin, f"{utterance.id} names no audio"))
        else:
            text_only[origin.file].append(recording)
    for file, recordings in text_only.items():
        names = some([name for name in dict.fromkeys(recordings) if name])
        cause = f"no recording was found for {names}" if names else "names no audio"
        message = f"{cause}, so it serves only for scoring (utterances: {len(recordings)})"
        problems.append(Problem(Origin(file), message, is_error=False))
    return problems


def _not_transcribed(corpus: Corpus, lengths: Mapping[Path, float]) -> Iterator[Problem]:
    if not any(u.from_transcript for u in corpus):
        return
    if whole := [u for u in corpus if u.bare and u.start is None and u.end is None]:
        message = (
            f"recordings without a transcript, which are unlabelled speech ({len(whole)}): "
            f"{some([u.id for u in whole], most=20)}"
        )
        yield Problem(origin_of(whole[0]), message, is_error=False)
    if stretches := untranscribed(corpus, lengths):
        seconds = sum((u.end or 0) - (u.start or 0) for u in stretches)
        message = (
            f"{timedelta(seconds=round(seconds))} is untranscribed, in stretches of "
            f"{SHORTEST_SECONDS} s or more, which are unlabelled speech ({len(stretches)}): "
            f"{some([u.id for u in stretches])}"
        )
        yield Problem(origin_of(stretches[0]), message, is_error=False)


def _misspelt(corpus: Corpus) -> list[Problem]:
    spellings: defaultdict[str, dict[str, Utterance]] = defaultdict(dict)
    for u in corpus:
        if u.speaker:
            spellings[plain_name(u.speaker)].setdefault(u.speaker, u)
    problems = []
    for first, *others in (list(found.values()) for found in spellings.values()):
        for u in others:
            message = f"speakers {first.speaker!r} and {u.speaker!r} count as two people"
            problems.append(Problem(origin_of(u), f"{message}: if they are one, spell them alike"))
    return warn_once(problems)


def _total_seconds(corpus: Corpus, lengths: Mapping[Path, float]) -> float:
    """What is uncut counts once for the time that it may lie in, and that nothing timed takes."""
    total = sum(_seconds(u, lengths) for u in corpus if not u.is_uncut)
    for audio, utterances in by_recording(corpus).items():
        timed = [u for u in utterances if not u.is_uncut]
        if audio in lengths and len(timed) < len(utterances):
            total += sum(end - start for start, end in covered(utterances, lengths[audio]))
            total -= sum(end - start for start, end in covered(timed, lengths[audio]))
    return total


def _seconds(utterance: Utterance, lengths: Mapping[Path, float]) -> float:
    length = lengths.get(utterance.audio) if utterance.audio else None
    ends = [end for end in (utterance.end, length) if end is not None]
    return max(min(ends, default=0) - (utterance.start or 0), 0)


def _check_times(utterance: Utterance, length: float) -> Problem | None:
    start, end = utterance.start or 0, utterance.end
    if start < 0 or (end is not None and end <= start):
        fault = f"starts at {start:g} s and ends at {length if end is None else end:g} s"
    elif start >= length:
        fault = f"starts at {start:g} s, past the end of the recording at {length:.2f} s"
    elif end is not None and end > length + OVERRUN_SECONDS:
        fault = f"ends at {end:g} s, past the end of the recording at {length:.2f} s"
    else:
        return None
    return Problem(origin_of(utterance), f"{utterance.id} {fault}")


def _place(problem: Problem) -> tuple[str, int]:
    return str(problem.origin.file), problem.origin.line or 0
