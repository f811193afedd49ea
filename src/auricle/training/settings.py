"""How one spell of training goes."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field


class Training(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    learning_rate: float = Field(default=7e-4, ge=0)
    """Peak rate for LoRA and the prompts' base. At zero, only speakers' offsets are trained."""
    decoder_share: float = Field(default=1, ge=0, le=1)
    """The decoder's learning rate, as a share of the encoder's."""
    offset_learning_rate: float = Field(default=1e-2, gt=0)
    offset_dropout: float = Field(default=0.5, ge=0, le=1)
    """How often an utterance is learnt without its speaker's offset, as unseen speakers must be."""
    epochs: float = Field(default=1, gt=0)
    min_steps: int = Field(default=0, ge=0)
    """A small corpus gets more epochs, up to `MAX_EPOCHS`, to reach this many steps."""
    batch_seconds: float = Field(default=30, gt=0)
    speeds: tuple[Annotated[float, Field(ge=0.5, le=2)], ...] = Field(
        default=(0.9, 1.0, 1.1), min_length=1
    )
    jitter: float = Field(default=0.15, ge=0, le=0.5)
    """How far tempo and pitch each stray from the speed, apart, as a log ratio."""
    band_masking: float = Field(default=0.1, ge=0, lt=1)
    frame_masking: float = Field(default=0.2, ge=0, lt=1)
    """SpecAugment: the shares of bands and of frames that are masked, on average."""
    token_masking: float = Field(default=0, ge=0, lt=1)
    """The share of the text so far that is hidden from the decoder, so that it must listen."""
    joining: float = Field(default=0.1, ge=0, le=1)
    """The share of utterances learnt end to end with others, lest long speech be unlearnt."""


class Fitting(Training):
    """Fitting speakers' prompts alone, as in test-time adaptation."""

    learning_rate: float = Field(default=0, ge=0, le=0)
    offset_dropout: float = Field(default=0, ge=0, le=1)
    joining: float = Field(default=0, ge=0, le=1)
    deep: bool = False
    """Whether to fit a shift and a scale of each encoder layer too."""


DEFAULT_FITTING = Fitting(deep=True, offset_learning_rate=6e-3, epochs=2, batch_seconds=60)


class OnlineTraining(Training):
    """The second step, in which prompts come from the online network."""

    learning_rate: float = Field(default=0, ge=0)
    offset_learning_rate: float = Field(default=1e-3, gt=0)
    """Here, that of the online network."""
    offset_dropout: float = Field(default=0, ge=0, le=1)
    speaker_weight: float = Field(default=0.1, ge=0)
    prompt_weight: float = Field(default=0.02, ge=0)
    """Of the losses for telling the speaker from the prompt, and for matching the offline one."""
    history_dropout: float = Field(default=0.2, ge=0, le=1)
    """How often the history is cut short."""
    text_corruption: float = Field(default=0.15, ge=0, le=1)
    """The share of the history's tokens that is replaced at random."""


MAX_EPOCHS = 12
