"""What is kept of one system with one seed. The tables and figures need nothing else."""

from pydantic import BaseModel

from auricle.adaptation.findings import RankResult, RoundResult


class Voices(BaseModel):
    """How alike a speaker's representations are from one utterance to the next."""

    points: list[list[tuple[float, float]]]
    """Two speakers' utterances on a t-SNE map of unit variance."""
    determinants: list[float]
    """Of the covariance of each one's points."""
    within: float
    """The share of the variance that lies within speakers: all of them, and before t-SNE."""


class Outcome(BaseModel):
    texts: dict[str, list[str | None]]
    """For each test set, in the order of `Speech.tests`. None where the audio is damaged."""
    model: str
    first_pass: str
    """The stages of its model, and of the one whose transcripts it is fitted to."""
    delivered: str
    rounds: list[RoundResult]
    """Only where the dev speakers chose among them."""
    hours: float
    """Of speech that training went through."""
    parameters: int | None
    """How many are fitted to each new speaker."""
    ranks: list[RankResult]
    voices: Voices | None
    problems: list[str]
    input_errors: int


class Speed(BaseModel):
    real_time_factor: float
    device: str
