"""Which utterances are trained on, with their text or without it, and which are kept for dev."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from auricle.adaptation.leaks import (
    NAMED,
    refuse_shared_speakers,
    without_dev_participants,
    without_dev_speech,
)
from auricle.adaptation.overlay import FROM_QUEUE, is_corrected
from auricle.adaptation.recipe import Recipe
from auricle.adaptation.reviewed import Reviewed
from auricle.corpus.naming import local_name
from auricle.corpus.notices import some
from auricle.corpus.participants import find_investigators, group_by_participant, known_as
from auricle.corpus.split import choose_speakers
from auricle.corpus.text import read_lines
from auricle.corpus.utterance import Corpus, Utterance
from auricle.errors import AuricleError
from auricle.progress import log

DEV_SHARE = 0.2
MOST_DEV_SPEAKERS = 30


@dataclass(frozen=True)
class Sides:
    labelled: list[Utterance]
    unlabelled: list[Utterance]
    """Any text that these have is hidden: it serves only to report the quality of labels."""
    dev: list[Utterance]
    """Empty if no labelled participant can be spared. The run is then unvalidated."""
    dev_speakers: list[str]
    """Who was held out, when no dev corpus was given."""
    set_aside: list[Utterance] = field(default_factory=list)
    """Marked in review as unintelligible or as no speech. No turns are found where they lie."""

    @property
    def everything(self) -> list[Utterance]:
        return [*self.labelled, *self.unlabelled, *self.dev, *self.set_aside]

    def require_something_to_learn(self, recipe: Recipe) -> None:
        if not (self.labelled or (self.unlabelled and recipe.keep)):
            lack = "this recipe learns from no other" if self.unlabelled else "there is no other"
            raise AuricleError(
                f"No speech to train on has a person's transcript, and {lack}. "
                'Rows marked "source": "model" count once they are edited or confirmed. '
                "`auricle review CORPUS` collects the first transcripts."
            )


def divide(
    corpus: Corpus,
    dev: Corpus | None,
    copies: Mapping[Path, Path],
    labelled_speakers: float | str | Path | None,
    earlier_dev: Collection[str],
    already_trained: Collection[str],
    seed: int,
    reviewed: Reviewed | None = None,
) -> Sides:
    """`already_trained` names the speakers whom the starting model has heard."""
    visible = _visible([u for u in corpus if u.label], labelled_speakers, seed)
    hidden = {u.id for u in corpus if _has_text(u) and u.person not in visible}
    reviewed = reviewed or Reviewed()
    corpus, dev = reviewed.apply(corpus, hidden), dev and reviewed.apply(dev)
    labelled = {u.id for u in corpus if _has_text(u) and (u.id not in hidden or is_corrected(u))}
    sampled = {u.id for u in corpus if reviewed.is_dev(u)}
    if dev is None:
        # A run remembers a speaker who has no name by their recording.
        known = set(already_trained)
        heard = {u.id for u in corpus if (known_as(u) or reviewed.digests.get(u.audio)) in known}
        held, names = _hold_out(corpus, labelled, copies, earlier_dev, sampled, heard, seed)
        scored = [u for u in held if u.id in labelled and u.source != FROM_QUEUE]
        held_ids = {u.id for u in held}
        training = [u for u in corpus if u.id not in held_ids]
        training = training if held else _without_sample(training, sampled, copies)
    else:
        scored, training = [u for u in dev if _has_text(u)], list(corpus)
        present = {_lasting_name(u) for u in (*corpus, *dev)}
        names = [name for name in earlier_dev if {name, name.rpartition("/")[0] + "/"} & present]
        if not scored:
            raise AuricleError("The dev corpus has no transcribed utterance to score against.")
        training = _without_sample(training, sampled, copies)
        # A transcriber may hear a dev speaker where none was thought to be.
        theirs = {known_as(u) for u in scored} - {None, *find_investigators([*training, *scored])}
        training = [u for u in training if not (is_corrected(u) and known_as(u) in theirs)]
        refuse_shared_speakers(training, scored, already_trained)
        training = without_dev_participants(training, dev, copies)
    training = without_dev_speech(training, scored, copies)
    rest = [u for u in training if u.id not in labelled]
    return Sides(
        [u for u in training if u.id in labelled],
        [u for u in rest if not is_corrected(u) and not _is_silence(u)],
        scored,
        names,
        [u for u in rest if is_corrected(u)],
    )


def _has_text(u: Utterance) -> bool:
    """An untimed line with a gap in it is no label, but its neighbours are aligned around it."""
    return bool(u.label or (u.untimed and u.text and u.source != "model"))


def _is_silence(utterance: Utterance) -> bool:
    return utterance.text == "" and utterance.source != "model"


def _visible(
    labelled: Sequence[Utterance], choice: float | str | Path | None, seed: int
) -> set[str]:
    people = {utterance.person for utterance in labelled}
    if choice is None:
        return people
    if not isinstance(choice, str | Path):
        return choose_speakers(labelled, choice, seed)
    names = {line.strip() for line in read_lines(Path(choice))} - {""}
    if not names:
        raise AuricleError(f"{choice} names no speaker. Give one on each line.")
    if unknown := sorted(names - people):
        raise AuricleError(
            f"{choice} names speakers with no labelled speech: {some(unknown, NAMED)}."
        )
    return names


def _hold_out(
    corpus: Corpus,
    labelled: Collection[str],
    copies: Mapping[Path, Path],
    earlier: Collection[str],
    sampled: Collection[str],
    heard: Collection[str],
    seed: int,
) -> tuple[list[Utterance], list[str]]:
    """All the speech of some labelled participants, and their names.

    They are those of an `earlier` run and those of the `sampled` rows, if there are any.
    Otherwise they are drawn from those whose rows the starting model has not `heard`.
    There are none if that would leave nobody to train on, or nobody can be drawn.
    """
    investigators = find_investigators(corpus)
    groups: dict[str, list[Utterance]] = {}
    leads, kept, held = [], set(), []
    was_held = {*earlier, *(name.rpartition("/")[0] + "/" for name in earlier)}
    for group in group_by_participant(corpus, copies):
        own = [u for u in group if u.id in labelled]
        fair = [u for u in own if u.source != FROM_QUEUE]
        is_sampled = any(u.id in sampled for u in group)
        held += group if is_sampled else []
        if own:
            counts = Counter(u.person for u in fair)
            lead = min(own, key=lambda u: (u.speaker in investigators, -counts[u.person], u.id))
            groups.setdefault((lead.speaker or lead.id), []).extend(group)
            leads += [lead] if fair and lead.id not in heard else []
            others = (u for u in fair if u.speaker not in investigators)
            if is_sampled or (fair and any(_lasting_name(u) in was_held for u in (lead, *others))):
                kept.add(lead.speaker or lead.id)
    if sampled and groups and (len(kept) == len(groups) or not (kept or leads)):
        raise AuricleError(
            "Adapting needs corrections both in the dev sample and in the queue that follows it, "
            f"and the {'queue' if kept else 'dev sample'} has none. Go on with `auricle review`."
        )
    if len(groups) < 2 or not leads:
        return [], []
    names = sorted(kept)
    if not 0 < len(names) < len(groups):
        chosen = choose_speakers(leads, min(DEV_SHARE, MOST_DEV_SPEAKERS / len(leads)), seed)
        names = sorted({(lead.speaker or lead.id) for lead in leads if lead.person in chosen})
    held += [utterance for name in names for utterance in groups[name]]
    # Two manifests may well mean one person by a name, so namesakes are kept out of training too.
    namesakes = {known_as(u) for u in held if u.speaker not in investigators} - {None}
    ids = {u.id for u in held}
    return [u for u in corpus if u.id in ids or known_as(u) in namesakes], names


def _lasting_name(u: Utterance) -> str:
    """Review can rename a speaker who is known in one recording only, so that stands for them."""
    return (u.speaker or u.id).removesuffix(local_name(u) or "")


def _without_sample(
    training: list[Utterance], sampled: Collection[str], copies: Mapping[Path, Path]
) -> list[Utterance]:
    """A later run may be scored on review's dev sample, so no run trains on its participants."""
    if not sampled:
        return training
    log.warning("Left out of training and of dev: the participants of review's dev sample")
    groups = group_by_participant(training, copies)
    return [u for group in groups if not any(u.id in sampled for u in group) for u in group]
