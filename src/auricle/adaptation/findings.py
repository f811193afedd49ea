"""What happened in a run: the contents of `report.json`, from which `report.html` is drawn."""

from pydantic import BaseModel

from auricle.adaptation.recipe import Recipe
from auricle.scoring.calibration import Quality
from auricle.scoring.cantonese import WritingStyle
from auricle.store.run import Adaptation

FINDINGS = "report.json"
REPORT = "report.html"


class Amount(BaseModel):
    utterances: int
    speakers: int
    seconds: float
    """Of speech, after silence stripping."""


class Aligned(BaseModel):
    """How much of an untimed text was placed in its recording, and so could be used."""

    file: str
    words: int
    placed: int


class RoundResult(BaseModel):
    """Error rates are in percent, on the dev speakers."""

    name: str
    error_rate: float
    interval: tuple[float, float] | None
    by_role: dict[str, float]
    pseudo_labels: int
    unusable_labels: int
    """They looped or were empty, and were not trained on."""
    label_error_rate: float | None
    """Against hidden text, if there is any."""
    dev_style: WritingStyle | None = None
    label_style: WritingStyle | None = None
    """How Chinese is written in the dev transcripts, and in the pseudo-labels."""


class ModeResult(BaseModel):
    """The delivered model, as it adapts to each dev speaker."""

    mode: Adaptation
    error_rate: float
    p_value: float
    """Of MAPSSWE, against not adapting."""


class RankResult(BaseModel):
    utterances: int
    confidence: float
    first_error_rate: float | None
    last_error_rate: float | None
    """Of the labels as the last round learnt them."""


class Findings(BaseModel):
    request: str = ""
    """As in `run.json`, unless a kill came between the two."""
    base_model: str
    revision: str
    language: str
    unit: str
    recipe: Recipe
    seed: int
    speech: dict[str, Amount]
    """Labelled, unlabelled and dev."""
    validated: bool = True
    """Without dev speech nothing is scored, and the last model is delivered."""
    rounds: list[RoundResult]
    """The starting model comes first. An unvalidated run has none."""
    delivered: str
    ranks: list[RankResult]
    ranks_of: str
    """`unlabelled` speech if it has hidden text, and otherwise `dev` speech in its place."""
    modes: list[ModeResult] = []
    adaptation: Adaptation
    confidence_kind: str
    confidence: dict[str, Quality]
    problems: list[str]
    reading_problems: int | None = None
    """So many of them, at the start, were found in reading the corpus."""
    reference_style: WritingStyle | None = None
    """How people wrote the dev speakers' Chinese."""
    aligned: list[Aligned] = []
    unplaced: list[str] = []
    """The lines of untimed text that were not wholly used."""
    corrections: int = 0
    """Utterances from `review` among the labelled and the dev speech."""
    set_aside: int = 0
    """Those marked there as unintelligible or as no speech, which were not trained on."""
    queued: int = 0

    @property
    def delivered_round(self) -> RoundResult:
        return next(each for each in self.rounds if each.name == self.delivered)
