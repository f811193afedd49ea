"""Estimating a job: its work is counted in a rehearsal, and priced on a sample of its speech."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from math import ceil
from pathlib import Path
from statistics import median_high

import numpy as np
import torch
from torch import Tensor

from auricle.adaptation.curriculum import Curriculum
from auricle.adaptation.estimate import Estimate
from auricle.adaptation.feature_store import Piece, compute
from auricle.adaptation.item import Item
from auricle.adaptation.job import Job
from auricle.adaptation.language import find_language
from auricle.adaptation.material import Material, gather
from auricle.adaptation.measurement import measure_rates, measured
from auricle.adaptation.rehearsal import NotMade, ReadOnlyStages, Rehearsal, rehearse
from auricle.adaptation.work import Work
from auricle.cluster.team import helped_by
from auricle.corpus.utterance import Utterance
from auricle.errors import AuricleError
from auricle.progress import log
from auricle.store.stages import digest
from auricle.training.batches import plan
from auricle.training.settings import Training
from auricle.whisper.batching import decoding_batches
from auricle.whisper.features import FRAMES_PER_SECOND, FULL_WINDOW
from auricle.whisper.model import Model

SLICE_SECONDS = 10
"""Stands in for an utterance, where those are still to be found."""
SAMPLED_SECONDS = 120
"""Of each recording, whose later parts could be reached only by decoding all before them."""


def estimate(job: Job, lengths: Mapping[Path, float]) -> Estimate:
    request, model, store, sides = job.request, job.model, job.store, job.request.sides
    log.info("Measuring this machine on a sample of the speech")
    slices = [list(_slices(s, lengths)) for s in (sides.labelled, sides.unlabelled, sides.dev)]
    sample = _sample(model, [*chain(*slices)])
    _features(model, sample[:1])  # The first use loads the speech detector.
    with measured() as reading:
        features = _features(model, sample)
    if not features:
        raise AuricleError("No speech was found in a sample of the corpus.")
    share = sum(map(len, features)) / _frames(sample)
    features = features[: _batch_size(model, median_high(map(len, features)))]

    unread = _frames([*_slices(_without_features(job), lengths)])
    language = request.language or find_language(
        model, sides, job.found, store, features if unread else ()
    )
    stages = job.stages(language, ReadOnlyStages)
    work = Rehearsal(stages, model, language, request.recipe.beam, request.seed)
    first, material = work.begin(job.adapter, request.start.identity), None
    with suppress(NotMade):
        listener = Work(stages, model, language, work.beam, work.seed)
        material = None if unread else gather(sides, job.found, store, listener, first)
    if material is None:
        labelled, unlabelled, dev = ([_item(row, share) for row in side] for side in slices)
        material = Material(labelled, unlabelled, dev, [], [], [])
    del slices

    # These are held while memory is measured, as they are while the job trains.
    steps = rehearse(Curriculum(work, material, request.recipe, first), request.online)
    examples = [work.example(*each) for each in work.largest]
    batches = examples and plan(examples, Training(), [0])
    with helped_by(None), measured() as usage:
        rates = measure_rates(model, job.adapter, request.recipe, language, features)
    del steps, examples, batches

    trained, decoded, judged = (
        sum(each.values()) for each in (work.to_train, work.to_decode, work.to_judge)
    )
    cpu_seconds = trained * rates.train + decoded * rates.decode + judged * rates.judge
    cpu_seconds += unread * reading.cpu_seconds / _frames(sample)
    new = [name for name in stages.used if not (stages.folder / name).exists()]
    models = sum(name.startswith(("start", "train", "general", "average")) for name in new)
    # The unlabelled speech's decodings are removed after each round.
    decodings = sorted([*work.to_decode.values(), *work.to_judge.values()])
    of_dev = sum(item.piece.frames for item in material.dev) / FRAMES_PER_SECOND
    kept = sum(min(each, of_dev) for each in decodings[:-1]) + sum(decodings[-1:])
    disk = unread * share * features[0].half()[0].nbytes
    disk += models * rates.model_bytes + kept * rates.decoding_bytes
    device = model.network.device
    return Estimate(
        seconds=cpu_seconds * usage.seconds / usage.cpu_seconds,
        cpu_seconds=cpu_seconds,
        trained_hours=trained / 3600,
        decoded_hours=(decoded + judged) / 3600,
        disk_bytes=round(disk),
        memory_bytes=usage.memory,
        gpu_memory_bytes=torch.cuda.max_memory_reserved(device) if device.type == "cuda" else 0,
    )


def _without_features(job: Job) -> list[Utterance]:
    everything, hint = job.request.sides.everything, job.request.hint
    timed, uncut = [u for u in everything if not u.is_uncut], [u for u in everything if u.is_uncut]
    if job.store.has_turns(everything, hint):
        job.found, uncut = job.store.find(everything, hint)[0], []
    return uncut + job.store.missing(chain(timed, *job.found.values()))


def _slices(rows: Sequence[Utterance], lengths: Mapping[Path, float]) -> Iterator[Utterance]:
    """Rows with both times, that the network could hear whole. Untimed lines share a span."""
    for row in {(u.audio, u.start, u.end, u.channel): u for u in rows}.values():
        assert row.audio is not None
        start, end = row.start or 0, row.end or lengths[row.audio]
        is_whole = (end - start) * FRAMES_PER_SECOND <= FULL_WINDOW
        count = 1 if is_whole else ceil((end - start) / SLICE_SECONDS)
        step, text = (end - start) / count, row.text if is_whole else None
        for at in (start + number * step for number in range(count)):
            yield replace(row, start=at, end=at + step, text=text)


def _frames(slices: Sequence[Utterance]) -> int:
    return sum(ceil(((u.end or 0) - (u.start or 0)) * FRAMES_PER_SECOND) for u in slices)


def _sample(model: Model, slices: Sequence[Utterance]) -> list[Utterance]:
    """Of like length, as batches are, and enough for one even if half of each is silence."""
    lengths = np.sort([_frames([row]) for row in slices])
    typical = int(lengths[lengths.cumsum().searchsorted(lengths.sum() / 2)])
    shuffled = [slices[n] for n in np.random.default_rng(0).permutation(len(slices)).tolist()]
    shuffled.sort(key=lambda u: ((u.start or 0) // SAMPLED_SECONDS, abs(_frames([u]) - typical)))
    return shuffled[: _batch_size(model, ceil(typical / 2))]


def _batch_size(model: Model, frames: int) -> int:
    return len(next(decoding_batches(model.network, [frames] * 10_000)))


def _features(model: Model, rows: Sequence[Utterance]) -> list[Tensor]:
    found, _ = compute(model.network.shape.bands, rows, lambda _: None)
    return [clip.features.float() for clips in found.values() for clip in clips]


def _item(row: Utterance, share: float) -> Item:
    name, start = str(row.audio), row.start or 0
    piece = Piece(Path(digest([name, start])), 0, start, row.end or 0, ceil(share * _frames([row])))
    return Item(piece, name, row.person, row.person, row.role, row.text)
