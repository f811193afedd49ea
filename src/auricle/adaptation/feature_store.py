"""Turns and features, found once and kept on disk under a hash of the audio they come from."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

from torch import Tensor

from auricle.corpus.gaps import by_recording
from auricle.corpus.merge import origin_of
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.corpus.utterance import Problem, Utterance
from auricle.errors import AuricleError
from auricle.files import write_atomically
from auricle.progress import task
from auricle.recognition.clips import Clip, Failure, read_clips
from auricle.recognition.rows import found_rows
from auricle.recognition.turns import Turn, find_turns
from auricle.store.stages import VERSION, digest
from auricle.whisper.tensors import load_note, load_tensor, save_tensors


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


@dataclass(frozen=True)
class FeatureStore:
    folder: Path
    bands: int
    digests: dict[Path | None, str]
    """Of each recording's bytes."""

    def prepare(
        self, utterances: Sequence[Utterance], hint: SpeakerHint
    ) -> tuple[dict[Path, list[Utterance]], list[Problem]]:
        """As `find`, and with the features of all that was given or found."""
        found, problems = self.find(utterances, hint)
        timed = [utterance for utterance in utterances if not utterance.is_uncut]
        return found, problems + self.fill([*timed, *chain.from_iterable(found.values())])

    def find(
        self, utterances: Sequence[Utterance], hint: SpeakerHint
    ) -> tuple[dict[Path, list[Utterance]], list[Problem]]:
        """The utterances of the recordings that are bare or untimed, and why any has none."""
        uncut = {
            audio: rows
            for audio, rows in by_recording(utterances).items()
            if any(row.is_uncut for row in rows)
        }
        files = {}
        for audio, rows in uncut.items():
            spans = sorted({digest([u.start, u.end, u.is_uncut or u.speaker]) for u in rows})
            key = digest([VERSION, self.digests[audio], spans, hint.identity(audio)])
            files[audio] = self.folder / key[:2] / f"{key}.json"
        missing = {audio: uncut[audio] for audio, file in files.items() if not file.exists()}
        problems = []
        with task("Finding speech and speakers", len(missing)) as advance:
            for audio, turns in find_turns(missing, hint):
                if isinstance(turns, AuricleError):
                    problems.append(Problem(origin_of(uncut.pop(audio)[0]), str(turns)))
                else:
                    write_atomically(files[audio], json.dumps(turns))
                advance(1)
        found = {
            audio: found_rows(rows, [Turn(*turn) for turn in json.loads(files[audio].read_bytes())])
            for audio, rows in uncut.items()
        }
        return found, problems

    def fill(self, utterances: Sequence[Utterance]) -> list[Problem]:
        """Compute what is missing, and name the recordings that could not be decoded."""
        missing = [utterance for utterance in utterances if not self.has(utterance)]
        failed: dict[int, Problem] = {}
        with task("Computing features", len(missing)) as advance:
            for results in self._by_recording(missing):
                found = defaultdict(list)
                for result in results:
                    if isinstance(result, Failure):
                        problem = Problem(origin_of(missing[result.indices[0]]), result.message)
                        failed |= dict.fromkeys(result.indices, problem)
                    elif len(result.features):
                        found[result.index].append(
                            (result.start, result.end, result.features.half())
                        )
                for index in found.keys() - failed.keys():
                    self._save(missing[index], found[index])
                advance(len(found))
        for index, utterance in enumerate(missing):
            if index not in failed and not self.has(utterance):
                self._save(utterance, [])
        return list(dict.fromkeys(failed.values()))

    def has(self, utterance: Utterance) -> bool:
        return self._file(utterance).exists()

    def pieces(self, utterance: Utterance) -> list[Piece]:
        """None at all where there is no speech."""
        file = self._file(utterance)
        return [Piece(file, number, *place) for number, place in enumerate(load_note(file))]

    def _file(self, utterance: Utterance) -> Path:
        span = utterance.start or 0.0, utterance.end, utterance.channel
        key = digest([VERSION, self.bands, self.digests[utterance.audio], *span])
        return self.folder / key[:2] / f"{key}.safetensors"

    def _by_recording(self, utterances: Sequence[Utterance]) -> Iterator[Iterator[Clip | Failure]]:
        def recording(result: Clip | Failure) -> Path | None:
            return utterances[result.index if isinstance(result, Clip) else result.indices[0]].audio

        return (results for _, results in groupby(read_clips(utterances, self.bands), recording))

    def _save(self, utterance: Utterance, pieces: Sequence[tuple[float, float, Tensor]]) -> None:
        tensors = {str(number): features for number, (_, _, features) in enumerate(pieces)}
        places = [(start, end, len(features)) for start, end, features in pieces]
        save_tensors(self._file(utterance), tensors, places)
