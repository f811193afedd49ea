"""Which utterances are trained on, with their text or without it, and which are kept for dev."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from auricle.adaptation.overlay import FROM_QUEUE, is_corrected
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
NAMED = 10
"""How many speakers or recordings a message lists."""


@dataclass(frozen=True)
class Sides:
    labelled: list[Utterance]
    unlabelled: list[Utterance]
    """Any text that these have is hidden: it serves only to report the quality of labels."""
    dev: list[Utterance]
    dev_speakers: list[str]
    """Who was held out, when no dev corpus was given."""
    set_aside: list[Utterance] = field(default_factory=list)
    """Marked in review as unintelligible or as no speech. No turns are found where they lie."""

    @property
    def everything(self) -> list[Utterance]:
        return [*self.labelled, *self.unlabelled, *self.dev, *self.set_aside]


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
    if not labelled:
        raise AuricleError(
            "No utterance has a person's transcript, and adapting needs some to start from. "
            'Rows marked "source": "model" count once they are edited or confirmed. '
            "`auricle review CORPUS` collects the first transcripts."
        )
    if dev is None:
        # A run remembers a speaker who has no name by their recording.
        known = set(already_trained)
        heard = {u.id for u in corpus if (known_as(u) or reviewed.digests.get(u.audio)) in known}
        held, names = _hold_out(corpus, labelled, copies, earlier_dev, sampled, heard, seed)
        scored = [u for u in held if u.id in labelled and u.source != FROM_QUEUE]
        held_ids = {u.id for u in held}
        training = [u for u in corpus if u.id not in held_ids]
    else:
        scored, names, training = [u for u in dev if _has_text(u)], list(earlier_dev), list(corpus)
        if not scored:
            raise AuricleError("The dev corpus has no transcribed utterance to score against.")
        training = _without_sample(training, sampled, copies)
        # A transcriber may hear a dev speaker where none was thought to be.
        theirs = {known_as(u) for u in scored} - {None, *find_investigators([*training, *scored])}
        training = [u for u in training if not (is_corrected(u) and known_as(u) in theirs)]
        refuse_shared_speakers(training, scored, already_trained)
        training = _without_dev_participants(training, dev, copies)
    training = _without_dev_speech(training, scored, copies)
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
    """
    investigators = find_investigators(corpus)
    groups: dict[str, list[Utterance]] = {}
    leads, kept, held = [], set(), []
    earlier_recordings = {name.rpartition("/")[0] for name in earlier}

    def was_held(u: Utterance) -> bool:
        # Review can rename a speaker who is known in one recording only.
        if name := local_name(u):
            return str(u.speaker).removesuffix(f"/{name}") in earlier_recordings
        return (u.speaker or u.id) in earlier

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
            if is_sampled or (fair and any(map(was_held, (lead, *others)))):
                kept.add(lead.speaker or lead.id)
    if sampled and (len(kept) == len(groups) or not (kept or leads)):
        raise AuricleError(
            "Adapting needs corrections both in the dev sample and in the queue that follows it, "
            f"and the {'queue' if kept else 'dev sample'} has none. Go on with `auricle review`."
        )
    if len(groups) < 2 or not leads:
        raise AuricleError(
            "Adapting needs a labelled participant to train on, and another, whom the model has "
            "never trained on, to check the result with. Transcribe some speech of one more "
            "participant, or give a dev corpus."
        )
    names = sorted(kept)
    if not 0 < len(names) < len(groups):
        chosen = choose_speakers(leads, min(DEV_SHARE, MOST_DEV_SPEAKERS / len(leads)), seed)
        names = sorted({(lead.speaker or lead.id) for lead in leads if lead.person in chosen})
    held += [utterance for name in names for utterance in groups[name]]
    # Two manifests may well mean one person by a name, so namesakes are kept out of training too.
    namesakes = {known_as(u) for u in held if u.speaker not in investigators} - {None}
    ids = {u.id for u in held}
    return [u for u in corpus if u.id in ids or known_as(u) in namesakes], names


def _without_sample(
    training: list[Utterance], sampled: Collection[str], copies: Mapping[Path, Path]
) -> list[Utterance]:
    """A later run may be scored on review's dev sample, so no run trains on its participants."""
    if not sampled:
        return training
    log.warning("Left out, as a dev corpus is given: the participants of review's dev sample")
    groups = group_by_participant(training, copies)
    return [u for group in groups if not any(u.id in sampled for u in group) for u in group]


def refuse_shared_speakers(
    training: Sequence[Utterance],
    dev: Sequence[Utterance],
    already_trained: Collection[str] = (),
    names: tuple[str, str] = ("training", "dev"),
) -> None:
    trained = {*already_trained, *map(known_as, training)} - {None}
    shared = {u.speaker or u.id for u in dev if known_as(u) in trained}
    investigators = shared & find_investigators([*training, *dev])
    if shared - investigators:
        raise AuricleError(
            f"These speakers are in both the {names[0]} and the {names[1]} speech: "
            f"{some(sorted(shared - investigators), NAMED)}. The {names[1]} error would say "
            "nothing of new speakers. Remove them from one side, or rename them if they are "
            "different people."
        )
    if investigators:
        log.warning(
            "These investigators are in both %s and %s: %s",
            *names,
            some(sorted(investigators), NAMED),
        )


def tied_to(
    dev: Sequence[Utterance], training: Sequence[Utterance], copies: Mapping[Path, Path]
) -> list[Utterance]:
    """In any recording of a dev participant, all but a known investigator may be that person."""
    scored, both = {id(u) for u in dev if u.label}, [*training, *dev]
    groups, investigators = group_by_participant(both, copies), find_investigators(both)
    tied = {id(u) for group in groups if any(id(u) in scored for u in group) for u in group}
    return [
        u
        for u in training
        if id(u) in tied and (u.is_uncut or not known_as(u) or u.speaker not in investigators)
    ]


def _without_dev_participants(
    training: Sequence[Utterance], dev: Corpus, copies: Mapping[Path, Path]
) -> list[Utterance]:
    dropped = {id(u): u for u in tied_to(dev, training, copies)}
    if dropped:
        names = some(sorted({str(u.audio) for u in dropped.values()}), NAMED)
        log.warning("Left out of training, as a dev participant may speak there: %s", names)
    return [u for u in training if id(u) not in dropped]


def _without_dev_speech(
    training: Sequence[Utterance], dev: Sequence[Utterance], copies: Mapping[Path, Path]
) -> list[Utterance]:
    def original(audio: Path | None) -> Path | None:
        return original(copies[audio]) if audio and audio in copies else audio

    spans = defaultdict(list)
    for u in dev:
        spans[original(u.audio)].append((u.start or 0, u.end or inf))

    def is_dev(u: Utterance) -> bool:
        # Neighbouring turns often overlap by a little.
        start, end = u.start or 0, u.end or inf
        return any(
            min(end, stop) - max(start, begin) >= min(end - start, stop - begin) / 2
            for begin, stop in spans.get(original(u.audio), ())
        )

    kept = [u for u in training if not is_dev(u)]
    if len(kept) < len(training):
        log.warning(
            "Left out of training, as the same speech is in dev: %d utterances",
            len(training) - len(kept),
        )
    return kept
