"""A study's pieces of work. Each is a stage, and a finished one is read without torch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from auricle.corpus.utterance import Utterance
from auricle.files import write_atomically
from auricle.store.run import STAGES
from auricle.store.stages import VERSION, Stages
from auricle.study.outcome import Outcome, Speed
from auricle.study.plan import Method
from auricle.study.speech import Speech
from auricle.whisper.checkpoint import Checkpoint

if TYPE_CHECKING:
    from auricle.study.trial import Runner

_RESULT = "result.json"
_USED = "used.json"


@dataclass(frozen=True, eq=False)
class Trial:
    """One system with one seed."""

    speech: Speech
    method: Method
    seed: int
    checkpoint: Checkpoint
    folder: Path
    device: str | None
    threads: int | None

    @property
    def stages(self) -> Stages:
        common = [VERSION, self.checkpoint.revision, self.speech.language]
        return Stages(self.folder / STAGES, common)

    @property
    def _inputs(self) -> object:
        seed = self.seed if self.method.recipe else None
        return [self.speech.key, self.method.model_dump(exclude={"model"}), seed]

    def stage(self, kind: str) -> Path:
        return self.stages.path(kind, self._inputs)

    def compute_features(self, utterances: Sequence[Utterance]) -> None:
        self._runner().compute_features(utterances)

    def outcome(self) -> Outcome:
        def make(folder: Path) -> None:
            runner = self._runner()
            write_atomically(folder / _RESULT, runner.run().model_dump_json())
            used = runner.work.stages.used | runner.store.used
            write_atomically(folder / _USED, json.dumps(sorted(used)))

        stage = self.stages.get("outcome", self._inputs, make)
        return Outcome.model_validate_json((stage / _RESULT).read_bytes())

    def speed(self) -> Speed:
        def make(folder: Path) -> None:
            speed = self._runner().time(self.outcome())
            write_atomically(folder / _RESULT, speed.model_dump_json())

        stage = self.stages.get("speed", self._inputs, make)
        return Speed.model_validate_json((stage / _RESULT).read_bytes())

    def delivered(self) -> set[str]:
        """The names of a finished trial's results and last models."""
        outcome = self.outcome()
        return {
            self.stage("outcome").name,
            self.stage("speed").name,
            outcome.model,
            outcome.first_pass,
        }

    def used(self) -> set[str]:
        """Those, and the stages and features on the way, unless an earlier release ran it."""
        file = self.stage("outcome") / _USED
        return self.delivered().union(json.loads(file.read_bytes()) if file.exists() else ())

    def _runner(self) -> Runner:
        from auricle.study.trial import Runner

        return Runner(self)
