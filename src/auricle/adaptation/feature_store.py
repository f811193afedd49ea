"""Turns and features, found once and kept on disk under a hash of the audio they come from."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import batched, chain
from pathlib import Path

import torch
from pydantic import TypeAdapter, ValidationError
from torch import Tensor

from auricle.cluster.team import spread
from auricle.corpus.gaps import by_recording
from auricle.corpus.merge import origin_of
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.utterance import Problem, Utterance
from auricle.errors import AuricleError
from auricle.files import file_digest, write_atomically
from auricle.progress import Advance, task
from auricle.recognition.clips import RECORDINGS_AT_ONCE, Clip, Failure, read_clips
from auricle.recognition.rows import found_rows
from auricle.recognition.turns import Turn, find_turns
from auricle.store.stages import VERSION, digest
from auricle.whisper.tensors import is_intact, load_note, load_tensor, load_tensors, save_tensors

BYTES_AT_ONCE = 16 << 20
"""Of recordings. Their features are held until all are done."""

_Turns = TypeAdapter(list[Turn])


@dataclass(frozen=True, slots=True)
class Piece:
    """An utterance's speech, or one piece of a long one's."""

    file: Path
    number: int
    start: float
    end: float
    frames: int

    @property
    def key(self) -> str:
        return f"{self.file.stem}/{self.number}"

    def features(self) -> Tensor:
        return load_tensor(self.file, str(self.number)).float()

    def clip(self) -> Clip | None:
        """With what places words in time, which an earlier release did not keep."""
        tensors, name = load_tensors(self.file)[0], str(self.number)
        if f"{name}.frames" not in tensors:
            return None
        frames, sounding = tensors[f"{name}.frames"].long(), tensors[f"{name}.sounding"]
        features = tensors[name].float()
        return Clip(0, self.start, self.end, features, frames.numpy(), sounding.numpy(), True)


@dataclass(frozen=True)
class FeatureStore:
    folder: Path
    bands: int
    digests: dict[Path | None, str]
    """Of each recording's bytes."""
    used: set[str] = field(default_factory=set, compare=False)
    """The names of the files that have been asked for."""

    def prepare(
        self, utterances: Sequence[Utterance], hint: SpeakerHint
    ) -> tuple[dict[Path, list[Utterance]], list[Problem]]:
        """As `find`, and with the features of all that was given or found."""
        found, problems = self.find(utterances, hint)
        timed = [utterance for utterance in utterances if not utterance.is_uncut]
        return found, problems + self.fill(self.missing([*timed, *chain(*found.values())]))

    def find(
        self, utterances: Sequence[Utterance], hint: SpeakerHint
    ) -> tuple[dict[Path, list[Utterance]], list[Problem]]:
        """The utterances of the recordings that are bare or untimed, and why any has none."""
        uncut = _uncut(utterances)
        files = {audio: self._turns_file(audio, rows, hint) for audio, rows in uncut.items()}
        known = {audio: _read_turns(file) for audio, file in files.items()}
        missing = [(audio, uncut[audio]) for audio in files if known[audio] is None]
        lots = [dict(lot) for lot in batched(missing, 2 * torch.get_num_threads(), strict=False)]
        failed = {}
        with task("Finding speech and speakers", len(missing)) as advance:
            for _, results in spread(partial(_find_turns, hint), lots, advance):
                self._require_unchanged(results)
                for audio, turns in results.items():
                    if isinstance(turns, AuricleError):
                        failed[audio] = Problem(origin_of(uncut.pop(audio)[0]), str(turns))
                    else:
                        write_atomically(files[audio], json.dumps(turns))
                        known[audio] = turns
        problems = [failed[audio] for audio in files if audio in failed]
        found = {audio: found_rows(rows, known[audio] or ()) for audio, rows in uncut.items()}
        return found, problems

    def missing(self, utterances: Iterable[Utterance]) -> list[Utterance]:
        """Those whose features are not there, or are damaged."""
        return [utterance for utterance in utterances if not is_intact(self._file(utterance))]

    def fill(self, utterances: Sequence[Utterance]) -> list[Problem]:
        """Compute their features, and name the recordings that could not be decoded."""
        lots = list(_lots(utterances))
        problems: dict[int, list[Problem]] = {}
        with task("Computing features", len(utterances)) as advance:
            for lot, (found, failed) in spread(partial(compute, self.bands), lots, advance):
                self._require_unchanged(by_recording(lots[lot]))
                problems[lot] = failed
                for index, clips in found.items():
                    self._save(lots[lot][index], clips)
        return list(dict.fromkeys(each for lot in sorted(problems) for each in problems[lot]))

    def has_turns(self, utterances: Sequence[Utterance], hint: SpeakerHint) -> bool:
        """Whether `find` has nothing left to do."""
        files = (self._turns_file(*each, hint) for each in _uncut(utterances).items())
        return None not in map(_read_turns, files)

    def has(self, utterance: Utterance) -> bool:
        return self._file(utterance).exists()

    def pieces(self, utterance: Utterance) -> list[Piece]:
        """None at all where there is no speech."""
        file = self._file(utterance)
        return [Piece(file, number, *place) for number, place in enumerate(load_note(file))]

    def _file(self, utterance: Utterance) -> Path:
        span = utterance.start or 0.0, utterance.end, utterance.channel
        return self._path([self.bands, self.digests[utterance.audio], *span], "safetensors")

    def _turns_file(self, audio: Path, rows: Sequence[Utterance], hint: SpeakerHint) -> Path:
        spans = sorted({digest([u.start, u.end, u.is_uncut or u.speaker]) for u in rows})
        return self._path([self.digests[audio], spans, hint.identity(audio)], "json")

    def _path(self, inputs: list[object], suffix: str) -> Path:
        name = f"{digest([VERSION, *inputs])}.{suffix}"
        self.used.add(name)
        return self.folder / name[:2] / name

    def _require_unchanged(self, recordings: Iterable[Path]) -> None:
        """Or what was just read of one would be kept under the name of other audio."""
        for audio in recordings:
            if not audio.exists() or file_digest(audio) != self.digests[audio]:
                raise AuricleError(
                    f"{audio} was changed or moved after this command began. Run it again."
                )

    def _save(self, utterance: Utterance, clips: Sequence[Clip]) -> None:
        tensors = {}
        for number, clip in enumerate(clips):
            tensors[str(number)] = clip.features
            tensors[f"{number}.frames"] = torch.from_numpy(clip.frames).short()
            tensors[f"{number}.sounding"] = torch.from_numpy(clip.sounding)
        places = [(clip.start, clip.end, len(clip.features)) for clip in clips]
        save_tensors(self._file(utterance), tensors, places, checked=True)


def _read_turns(file: Path) -> list[Turn] | None:
    try:
        return _Turns.validate_json(file.read_bytes())
    except FileNotFoundError, ValidationError:
        return None


def _uncut(utterances: Sequence[Utterance]) -> dict[Path, list[Utterance]]:
    recordings = by_recording(utterances).items()
    return {audio: rows for audio, rows in recordings if any(row.is_uncut for row in rows)}


def _find_turns(
    hint: SpeakerHint, recordings: Mapping[Path, Sequence[Utterance]], advance: Advance
) -> dict[Path, list[Turn] | AuricleError]:
    found = dict(find_turns(recordings, hint))
    advance(len(found))
    return found


def _lots(utterances: Sequence[Utterance]) -> Iterator[list[Utterance]]:
    """Of whole recordings, so that each is decoded once."""
    lot: list[Utterance] = []
    sizes: list[int] = []
    for audio, rows in by_recording(utterances).items():
        lot += rows
        sizes.append(audio.stat().st_size if audio.exists() else 0)
        if sum(sizes) >= BYTES_AT_ONCE or len(sizes) == RECORDINGS_AT_ONCE:
            yield lot
            lot, sizes = [], []
    if lot:
        yield lot


def compute(
    bands: int, utterances: Sequence[Utterance], advance: Advance
) -> tuple[dict[int, list[Clip]], list[Problem]]:
    """The pieces of each utterance that could be read, by its index, and why the rest could not."""
    found: dict[int, list[Clip]] = {index: [] for index in range(len(utterances))}
    problems = []
    for result in read_clips(utterances, bands):
        if isinstance(result, Failure):
            problems.append(Problem(origin_of(utterances[result.indices[0]]), result.message))
            for index in result.indices:
                del found[index]
        elif len(result.features):
            found[result.index].append(replace(result, features=result.features.half()))
    advance(len(utterances))
    return found, problems
