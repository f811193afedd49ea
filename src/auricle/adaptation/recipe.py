"""Every pseudo-labelling system, the papers' baselines included, is a value of `Recipe`."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from auricle.corpus.text import read_lines
from auricle.errors import AuricleError
from auricle.training.settings import DEFAULT_FITTING, Fitting, OnlineTraining, Training
from auricle.whisper.defaults import DEFAULT_BEAM, WIDEST_BEAM


class OnlineRecipe(BaseModel):
    """The network that `adapt --online` trains."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    network: Literal["summary", "qformer"] = "summary"
    fusion: Literal["audio", "early", "late", "cross", "dual"] = "dual"
    history: int = Field(default=3, ge=0, le=100)
    width: int = Field(default=64, ge=4, le=4096, multiple_of=4)
    deep: bool = True


class Recipe(BaseModel):
    """`Recipe()` is the default recipe. docs/adapting.md describes each key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    selection: Literal["confidence", "softmax", "random"] = "confidence"
    confidence_inputs: Literal["best", "few", "paper"] = "best"
    rank: Literal["speaker", "global"] = "speaker"
    keep: float = Field(default=1.0, ge=0, le=1)
    subsets: int = Field(default=2, ge=1, le=100)
    incremental: bool = True
    relabel: Literal["new", "all"] = "all"
    extra_rounds: int = Field(default=10, ge=0, le=100)
    teacher_rounds: int = Field(default=2, ge=1, le=100)
    second_opinion: float = Field(default=0.3, ge=0, lt=1)
    weigh_tokens: bool = True
    labelled_repeats: int = Field(default=2, ge=1, le=100)
    speaker_prompts: bool = True
    prompt_length: int = Field(default=4, ge=1, le=256)
    decoder_prompts: bool = False
    deep_prompts: bool = False
    speaker_relabel: bool = False
    average: bool = True
    strength: float = Field(default=0.8, gt=0, le=1)
    beam: int = Field(default=DEFAULT_BEAM, ge=1, le=WIDEST_BEAM)
    deliver: Literal["best", "last"] = "best"
    lora_rank: int = Field(default=32, ge=1, le=256)
    lora_layers: Literal["attention", "all"] = "all"
    supervised: Training = Training(
        learning_rate=8e-4, decoder_share=0.25, epochs=2, min_steps=180, token_masking=0.1
    )
    self_training: Training = Training(
        learning_rate=1e-3,
        decoder_share=0.15,
        min_steps=40,
        batch_seconds=60,
        jitter=0.25,
        band_masking=0.25,
        frame_masking=0.45,
        token_masking=0.2,
    )
    test_time: Fitting = DEFAULT_FITTING
    online: OnlineRecipe = OnlineRecipe()
    online_training: OnlineTraining = OnlineTraining(
        speaker_weight=0, prompt_weight=0, min_steps=100
    )

    @field_validator("supervised", "self_training")
    @classmethod
    def _must_learn(cls, training: Training) -> Training:
        if not training.learning_rate:
            raise ValueError("learning_rate must be over 0")
        return training

    @field_validator("online_training")
    @classmethod
    def _keeps_the_model(cls, training: OnlineTraining) -> OnlineTraining:
        if training.learning_rate:
            raise ValueError("learning_rate must be 0, as the model was chosen before this step")
        return training

    @classmethod
    def load(cls, name_or_file: str | Path) -> Recipe:
        """A named recipe, or a TOML file of `base = NAME` and the keys that differ from it."""
        if name_or_file in NAMED:
            return NAMED[str(name_or_file)]
        names = ", ".join(NAMED)
        if not Path(name_or_file).is_file():
            raise AuricleError(f"The recipe {name_or_file} is neither a file nor one of: {names}.")
        try:
            changes = tomllib.loads("\n".join(read_lines(Path(name_or_file))))
            base = changes.pop("base", "default")
            if base not in list(NAMED):
                raise AuricleError(f"base is {base!r}, but must be one of: {names}")
            return NAMED[base].replace(**changes)
        except (tomllib.TOMLDecodeError, AuricleError) as error:
            raise AuricleError(f"{name_or_file}: {error}") from error

    def replace(self, **changes: Any) -> Recipe:
        """A copy with these keys changed. A dict changes some keys of a spell of training."""
        values = self.model_dump()
        for key, value in changes.items():
            nested = isinstance(value, dict) and isinstance(values.get(key), dict)
            values[key] = values[key] | value if nested else value
        try:
            return Recipe.model_validate(values)
        except ValidationError as error:
            raise AuricleError(faults(error)) from error


def faults(error: ValidationError) -> str:
    """What is wrong with a file of settings, by key."""
    return "; ".join(
        ".".join(map(str, fault["loc"]))
        + (" is not a key" if fault["type"] == "extra_forbidden" else f": {fault['msg']}")
        for fault in error.errors()
    )


_BASELINE = Recipe(
    selection="softmax",
    rank="global",
    subsets=5,
    incremental=False,
    relabel="new",
    extra_rounds=0,
    teacher_rounds=1,
    second_opinion=0,
    strength=1,
    weigh_tokens=False,
    labelled_repeats=1,
    average=False,
    lora_rank=8,
    speaker_prompts=False,
    deliver="last",
    lora_layers="attention",
    supervised=Training(learning_rate=1e-3, epochs=2, min_steps=180),
    self_training=Training(epochs=1, min_steps=40),
    test_time=Fitting(jitter=0),
    online=OnlineRecipe(network="qformer", deep=False),
    online_training=OnlineTraining(min_steps=100),
)

NAMED = {
    "default": Recipe(),
    "supervised": _BASELINE.replace(keep=0),
    "baseline": _BASELINE.replace(self_training={"epochs": 2}),
    "paper": _BASELINE.replace(
        selection="confidence", rank="speaker", keep=0.8, incremental=True, speaker_prompts=True
    ),
    "paper-online": _BASELINE.replace(keep=0, speaker_prompts=True, prompt_length=8),
}
