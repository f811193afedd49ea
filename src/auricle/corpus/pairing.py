"""Which recording a transcript describes: one of its name, in a folder that stands for its own."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from auricle.corpus.found import Found, Recording
from auricle.corpus.layout import Surroundings, steps_between, subject
from auricle.corpus.media import MEDIA_SUFFIXES, fold, without_media_suffix
from auricle.corpus.nearby import Nearby
from auricle.corpus.notices import some, warn_once
from auricle.corpus.utterance import Origin, Problem

PREFERRED = (".wav", ".flac", ".aiff", ".aif", ".sph", ".m4a", ".mp3", ".opus", ".ogg", ".wma")
"""The order in which one recording's encodings are taken. Any other comes after these."""
LONGEST_PATH_CHARACTERS = 1000
_CAPTION_TAG = re.compile(r"\.([a-z]{2,3}(-\w+)?|transcript)$")


class _Lead(NamedTuple):
    """Where a recording would be if it lay beside its transcript."""

    folder: Path
    name: str

    @property
    def stem(self) -> str:
        return without_media_suffix(fold(self.name))


def pair(
    found: Sequence[Found],
    recordings: Sequence[Recording],
    outputs: Mapping[Path, Iterable[Path]],
    is_excluded: Callable[[Recording], bool],
    problems: list[Problem],
) -> dict[Found, Recording]:
    """`outputs` gives the audio that each of Auricle's own output folders was made from."""
    pairing = _Pairing(found, recordings, outputs, is_excluded, problems)
    pairing.pair_parallel()
    pairing.pair_nearby()
    pairing.report()
    return pairing.pairs


class _Pairing:
    def __init__(
        self,
        found: Sequence[Found],
        recordings: Sequence[Recording],
        outputs: Mapping[Path, Iterable[Path]],
        is_excluded: Callable[[Recording], bool],
        problems: list[Problem],
    ) -> None:
        self.pairs: dict[Found, Recording] = {}
        self._found, self._is_excluded, self._problems = found, is_excluded, problems
        self._nearby, self._surroundings = Nearby(recordings), Surroundings()
        self._by_audio = {recording.audio: recording for recording in reversed(recordings)}
        self._own_leads = {(f.document.place.parent, _own(f)[0].stem) for f in found if f.is_alone}
        self._explained: set[Found] = set()
        self._choices: list[Problem] = []
        self._mirrors: dict[tuple[Path, str], Path] = {}
        for folder, paths in outputs.items():
            for audio in sorted(paths, key=lambda path: len(path.parts)):
                above = audio.parts[:-1]
                for parts in ((*above, audio.stem), (*above, audio.suffix[1:], audio.stem)):
                    for first in range(len(parts)):
                        self._mirrors.setdefault((folder, "/".join(parts[first:])), audio)

    def pair_parallel(self) -> None:
        for found in self._found:
            if mirrored := self._mirrored(found):
                self.pairs[found] = mirrored
                continue
            named, own = self._parallel(found, _named(found)), self._parallel(found, _own(found))
            if named and own and named[0].stem != own[0].stem:
                # A file that began as a copy of another may still name that one's recording.
                is_stale = (found.document.place.parent, named[0].stem) in self._own_leads
                names = (own[1][0].name, named[1][0].name)
                self._warn(
                    found,
                    f"is called after {names[0]} but names {names[1]} as its recording, "
                    f"and is paired with {names[not is_stale]}",
                )
                named = own if is_stale else named
            if candidates := named or own:
                self._choose(found, *candidates)
            elif (path := _absolute(found)) and path.is_file():
                self.pairs[found] = self._recording(found, path)

    def pair_nearby(self) -> None:
        """Where no folder is parallel, take the only recording that no other transcript claims."""
        settled = {subject(f.document.place.parent) for f in self.pairs if f.is_alone}
        sure = set(self.pairs)
        for found in self._found:
            if found in sure or found in self._explained:
                continue
            for lead in (*_named(found)[:1], *_own(found)):
                is_missing = found.is_alone and subject(lead.folder) in settled
                if not is_missing and (candidates := self._near(found, lead)):
                    if len({subject(each.place.parent) for each in candidates}) > 1:
                        self._refuse(found, candidates)
                    else:
                        self._choose(found, lead, candidates)
                    break

        claims: defaultdict[Path, list[Found]] = defaultdict(list)
        for found, recording in self.pairs.items():
            if not found.has_model_text and found.document.suffix not in (".rttm", ".trn"):
                claims[recording.audio].append(found)
        for rivals in claims.values():
            if len({subject(f.document.place.parent) for f in rivals}) > 1:
                names = some([f.document.path for f in rivals])
                for found in (f for f in rivals if f not in sure):
                    audio = self.pairs.pop(found).audio
                    self._warn(found, f"is not paired, as {audio} could belong to any of: {names}")

    def report(self) -> None:
        misses = []
        for found in self._found:
            if found in self.pairs or found in self._explained or found.document.may_be_notes:
                continue
            leads = (*_named(found), *_own(found))
            if namesakes := next(filter(None, (self._nearby.called(x.stem) for x in leads)), None):
                message = (
                    f"is not paired with {namesakes[0].audio}, which has its name but is not in "
                    "a parallel folder"
                )
                misses.append(Problem(Origin(found.document.path), message))
        self._problems += [*warn_once(misses), *warn_once(self._choices)]

    def _mirrored(self, found: Found) -> Recording | None:
        place = found.document.place
        for folder in place.parents if self._mirrors and found.is_alone else ():
            name = place.relative_to(folder).with_suffix("").as_posix()
            if audio := self._mirrors.get((folder, name)):
                return self._by_audio.get(audio) or Recording(audio, audio, folder, name)
        return None

    def _parallel(
        self, found: Found, leads: Iterable[_Lead]
    ) -> tuple[_Lead, Sequence[Recording]] | None:
        for lead in leads:
            candidates = self._nearby.parallel(lead.folder, lead.stem) or [
                self._recording(found, path)
                for path in self._surroundings.recordings(lead.folder).get(lead.stem, ())
            ]
            if candidates:
                return lead, [c for c in candidates if not self._is_excluded(c)] or candidates[:1]
        return None

    def _near(self, found: Found, lead: _Lead) -> Sequence[Recording]:
        # A folder that has recordings of its own lacks this one, and must not borrow another's.
        may_borrow = not self._surroundings.recordings(lead.folder)
        # notes/p01.txt is about p01.wav, and need not be what was said in it.
        is_speech = not found.document.may_be_notes
        nearby, where = self._nearby, (lead.folder, lead.stem)
        return (
            (nearby.deeper(*where) if is_speech else ())
            or (nearby.elsewhere(*where, found.document.root) if may_borrow else ())
            or (nearby.higher(*where) if may_borrow and is_speech else ())
        )

    def _recording(self, found: Found, place: Path) -> Recording:
        """One that lies outside the corpus is named as if it lay beside the transcript."""
        audio = place.parent.resolve() / place.name
        name = PurePosixPath(found.document.name).with_name(place.stem).as_posix()
        name = name if found.is_alone else without_media_suffix(found.transcript.media or name)
        return self._by_audio.get(audio) or Recording(place, audio, found.document.root, name)

    def _choose(self, found: Found, lead: _Lead, candidates: Sequence[Recording]) -> None:
        def nearness(each: Recording) -> tuple[bool, int]:
            is_other_file = fold(each.place.name) != fold(lead.name)
            return is_other_file, steps_between(lead.folder, each.place.parent)

        def encoding(each: Recording) -> int:
            suffix = each.place.suffix.lower()
            return PREFERRED.index(suffix) if suffix in PREFERRED else len(PREFERRED)

        best = min(map(nearness, candidates))
        nearest = {each.audio: each for each in candidates if nearness(each) == best}
        first, *others = ranked = sorted(nearest.values(), key=encoding)
        if others and others[0].place.suffix.lower() == first.place.suffix.lower():
            self._refuse(found, ranked)
            return
        self.pairs[found] = first
        if others:
            message = f"is paired with {first.audio}, not {some([each.audio for each in others])}"
            self._choices.append(Problem(Origin(found.document.path), message))

    def _refuse(self, found: Found, candidates: Sequence[Recording]) -> None:
        self._warn(
            found,
            f"is not paired, as it could belong to any of: {some([c.audio for c in candidates])}. "
            "Put it beside its recording, or leave the others out with --exclude",
        )

    def _warn(self, found: Found, message: str) -> None:
        self._explained.add(found)
        self._problems.append(Problem(Origin(found.document.path), message, is_error=False))


def _own(found: Found) -> list[_Lead]:
    place = found.document.place
    names = [place.stem] if found.is_alone else []
    if found.is_alone and found.document.suffix in (".vtt", ".srt"):
        names.append(_CAPTION_TAG.sub("", place.stem))
    return [_Lead(place.parent, name) for name in dict.fromkeys(names)]


def _named(found: Found) -> list[_Lead]:
    """A path from another computer still gives the file's name."""
    folder = found.document.place.parent
    head, _, name = (found.transcript.media or "").replace("\\", "/").rpartition("/")
    if not name or "\0" in head + name or len(head) > LONGEST_PATH_CHARACTERS:
        return []
    if not head or head.startswith("/") or ":" in head:
        return [_Lead(folder, name)]
    return list(_relative_leads(found, head, name))


def _relative_leads(found: Found, head: str, name: str) -> Iterator[_Lead]:
    folder = found.document.place.parent
    yield _Lead(Path(os.path.normpath(folder / head)), name)
    # Of several recordings in one file, a/1 and b/1 cannot both be the 1 that lies beside it.
    if found.is_alone:
        yield _Lead(folder, name)


def _absolute(found: Found) -> Path | None:
    path = Path(found.transcript.media or "")
    return path if path.is_absolute() and path.suffix.lower() in MEDIA_SUFFIXES else None
