"""Kaldi data folders: wav.scp, text, utt2spk, segments, and spk2role with its like."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from auricle.corpus.fields import parse_seconds, standard_role
from auricle.corpus.locator import Locator
from auricle.corpus.text import stream_lines
from auricle.corpus.utterance import Corpus, Origin, Problem, Utterance

KALDI_FILES = ("wav.scp", "segments", "text", "utt2spk")


class _Entry(NamedTuple):
    value: str
    origin: Origin


class _Span(NamedTuple):
    origin: Origin
    audio: Path | None = None
    start: float | None = None
    end: float | None = None


def is_kaldi(folder: Path, names: Collection[str]) -> bool:
    """A folder of references or hypotheses may hold nothing but `text`."""
    has_text = "text" in names and (folder / "text").is_file()
    return "wav.scp" in names or (has_text and ("utt2spk" in names or len(names) == 1))


def read_kaldi(folder: Path) -> Corpus:
    problems: list[Problem] = []
    texts = _entries(folder / "text", problems)
    speakers = _speakers(folder, problems)
    facts = {
        path.name.removeprefix("spk2"): _entries(path, problems)
        for path in sorted(folder.glob("spk2*"))
        if path.name != "spk2utt" and re.fullmatch(r"\w+", path.name)
    }
    roles = facts.pop("role", {})

    spans = _recordings(folder, problems)
    listing = "wav.scp"
    if (folder / "segments").is_file():
        spans = _segments(folder, spans, problems)
        listing = "segments"
    has_audio = (folder / "wav.scp").is_file()
    for key, entry in texts.items():
        if key not in spans:
            spans[key] = _Span(entry.origin)
            if has_audio:
                problems.append(Problem(entry.origin, f"{key} is not in {listing}"))
    for key, entry in speakers.items():
        if key not in spans and has_audio:
            problems.append(Problem(entry.origin, f"{key} is not in {listing}", is_error=False))

    utterances = []
    for key, span in spans.items():
        speaker = speakers[key].value if key in speakers else ""
        if speakers and not speaker:
            problems.append(Problem(span.origin, f"{key} is not in utt2spk", is_error=False))
        utterances.append(
            Utterance(
                id=key,
                audio=span.audio,
                start=span.start,
                end=span.end,
                speaker=speaker or None,
                role=standard_role(roles[speaker].value or None) if speaker in roles else None,
                text=texts[key].value if key in texts else None,
                columns={name: of[speaker].value for name, of in facts.items() if speaker in of},
                origin=span.origin,
            )
        )
    if roles:
        for entry in {entry.value: entry for entry in speakers.values()}.values():
            if entry.value not in roles:
                message = f"speaker {entry.value} is not in spk2role"
                problems.append(Problem(entry.origin, message, is_error=False))
    return Corpus(tuple(utterances), tuple(problems))


def _entries(path: Path, problems: list[Problem]) -> dict[str, _Entry]:
    """Each line's first word, with the rest of the line. An absent file has none."""
    entries: dict[str, _Entry] = {}
    for number, line in enumerate(stream_lines(path) if path.is_file() else (), 1):
        if words := line.lstrip("\ufeff").split(maxsplit=1):
            key, origin = words[0], Origin(path, number)
            if key in entries:
                message = f"duplicate id {key}: line {entries[key].origin.line} has it too"
                problems.append(Problem(origin, message))
            else:
                entries[key] = _Entry(words[1].strip() if words[1:] else "", origin)
    if not entries and path.is_file():
        problems.append(Problem(Origin(path), "is empty", is_error=False))
    return entries


def _speakers(folder: Path, problems: list[Problem]) -> dict[str, _Entry]:
    return _entries(folder / "utt2spk", problems) or {
        key: _Entry(speaker, entry.origin)
        for speaker, entry in _entries(folder / "spk2utt", problems).items()
        for key in entry.value.split()
    }


def _recordings(folder: Path, problems: list[Problem]) -> dict[str, _Span]:
    entries = _entries(folder / "wav.scp", problems)
    locate = Locator(_root(folder, [entry.value for entry in entries.values()]))
    recordings = {}
    for key, (value, origin) in entries.items():
        # Without its audio an utterance is still a reference to score against.
        recordings[key] = _Span(origin)
        if value.endswith("|") or value.startswith("|"):
            message = f"{key} is a shell pipe, which Auricle never runs: give the file's path"
            problems.append(Problem(origin, message))
        elif not value or "\0" in value:
            problems.append(Problem(origin, f"{key} should be followed by the path of its audio"))
        else:
            recordings[key] = _Span(origin, locate(value.strip("\"'")))
    return recordings


def _root(folder: Path, paths: list[str]) -> Path:
    """Where relative paths start: here or, as in Kaldi's recipes, a few folders above."""
    relative = [path.replace("\\", "/") for path in paths[:50] if not Path(path).is_absolute()]
    for root in (folder, *folder.resolve().parents[:3]):
        locate = Locator(root)
        if any(path and "\0" not in path and os.path.lexists(locate(path)) for path in relative):
            return root
    return folder


def _segments(
    folder: Path, recordings: dict[str, _Span], problems: list[Problem]
) -> dict[str, _Span]:
    has_audio = (folder / "wav.scp").is_file()
    spans = {}
    unused = dict(recordings)
    for key, (value, origin) in _entries(folder / "segments", problems).items():
        spans[key] = _Span(origin)
        try:
            if len(fields := value.split()) not in (3, 4):  # A fourth is the channel.
                raise ValueError("a line should be: utterance recording start end")
            recording, first, last = fields[:3]
            unused.pop(recording, None)
            start = parse_seconds(first, "start") or 0.0
            end = None if re.fullmatch(r"-1(\.0*)?", last) else parse_seconds(last, "end")
            if end is not None and end < start:
                raise ValueError(f"the end, {end:g} s, is before the start, {start:g} s")
            if has_audio and recording not in recordings:
                raise ValueError(f"recording {recording} is not in wav.scp")
        except ValueError as error:
            problems.append(Problem(origin, str(error)))
            continue
        whole = recordings.get(recording, _Span(origin))
        spans[key] = _Span(origin if whole.audio else whole.origin, whole.audio, start, end)
    for key, span in unused.items():
        problems.append(Problem(span.origin, f"{key} is not in segments", is_error=False))
    return spans
