"""What there is to review at a path."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from auricle.adaptation.intake import take_in
from auricle.adaptation.reviewed import read_corrections
from auricle.corpus.folder import CORRECTIONS
from auricle.corpus.read import read_corpus
from auricle.corpus.speaker_hint import Speakers
from auricle.corpus.utterance import Corpus
from auricle.errors import AuricleError
from auricle.files import require_writable
from auricle.progress import log
from auricle.recognition.ledger import LEDGER
from auricle.recognition.output import TRANSCRIPTS
from auricle.reviewing.desk import Desk
from auricle.reviewing.locating import Locator, missing
from auricle.reviewing.recordings import Shelf
from auricle.reviewing.sheet import QueueSheet, is_checked
from auricle.store.corrections import Change, Journal
from auricle.store.queue import QUEUE, read_queue, write_queue
from auricle.store.run import earlier_record, is_run, read_delivery, read_record
from auricle.whisper.defaults import DEFAULT_MODEL

if TYPE_CHECKING:
    from auricle.reviewing.sample import Sampler

SAMPLE = "sample.json"


def open_desk(
    source: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    corpus: str | os.PathLike[str] | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    language: str | None = None,
    speakers: Speakers = None,
    exclude: Iterable[str] = (),
    recordings: str | Path | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Desk:
    path, moved, exclude = Path(source), None if corpus is None else Path(corpus), tuple(exclude)
    if not path.exists():
        raise AuricleError(f"There is no run, folder or file {path}.")
    if path.name == TRANSCRIPTS and path.with_name(LEDGER).is_file():
        path = path.parent
    title, typed = path.resolve().name, shlex.quote(str(path))

    def sampler(speech: Path | Corpus, model: str | os.PathLike[str]) -> Sampler:
        options = (exclude, recordings) if isinstance(speech, Path) else ((), None)
        intake = take_in([speech], [], *options)
        from auricle.reviewing.sample import Sampler  # Nothing else here needs torch.

        return Sampler(intake, os.fspath(model), language, speakers, device, threads)

    is_output = (path / LEDGER).is_file() and (path / TRANSCRIPTS).is_file()
    if out is not None and (is_run(path) or is_output):
        raise AuricleError(f"--out is for a corpus. {path} keeps its own corrections.")
    if is_run(path):
        read_delivery(path)
        folder = _writable(path)
        if not (path / QUEUE).exists():
            if moved is None:
                raise AuricleError(
                    f"{path} has no queue, as an earlier Auricle made it. Add --corpus CORPUS to "
                    "draw one with its model, or run its `auricle adapt` command again."
                )
            dev_speakers = read_record(path).dev_speakers
            write_queue(path / QUEUE, sampler(moved, path).without_dev(path, dev_speakers))
        step = f"auricle adapt ... --model {typed} --out {typed}"
        return Desk(title, _queues(path / QUEUE, Locator(moved)), Journal(folder), step)
    if is_output:
        folder = _writable(path)
        shelf = Shelf(path, folder, Locator(moved))
        return _shelved(title, shelf, Journal(folder), f"{typed} --out RUN")

    if out is not None:
        earlier_record(Path(out))
    home = Path(out) if out is not None else path if path.is_dir() else path.parent
    name = SAMPLE if path.is_dir() or out is not None else f"{path.name}.{SAMPLE}"
    folder = _writable(home)
    sample, adapting = folder / name, f"{typed} --out {shlex.quote(str(out or 'RUN'))}"
    if not sample.exists():
        read = read_corpus(path, exclude=exclude, recordings=recordings)
        if any(is_checked(u) and u.text for u in read) or all(u.text is not None for u in read):
            for problem in read.problems:
                log.warning("%s", problem)
            if any(u.text is None for u in read):
                log.info("For a queue of the untranscribed speech, adapt, and review that run.")
            others = read_corrections(read.corrections - {folder.resolve()})
            journal = Journal(folder, others.changes.values())
            return _shelved(title, Shelf(read, folder, Locator(moved)), journal, adapting)
        log.info("%s has no transcripts, so a dev sample is drawn and drafted first.", path)
        journal = Journal(folder)
        queue, dev = sampler(read, model).with_dev(folder, journal.dev)
        with journal.held():
            if not sample.exists():
                journal.add(Change(dev=dev))
                write_queue(sample, queue)
    sheets = _queues(sample, Locator(moved or (path if out is not None else None)))
    return Desk(title, sheets, Journal(folder), f"auricle adapt {adapting}")


def _writable(home: Path) -> Path:
    """The folder for corrections, which is made with the first of them."""
    require_writable(
        home / CORRECTIONS,
        "Corrections are kept there. Review a copy or, for a corpus, add --out RUN to keep them in "
        "the run that you will adapt into.",
    )
    return home / CORRECTIONS


def _queues(file: Path, locator: Locator) -> list[QueueSheet]:
    queue = read_queue(file)
    sheets = [
        QueueSheet("Dev sample", "dev", queue.dev, queue, file.parent, locator),
        QueueSheet("Queue", "queue", queue.doubtful, queue, file.parent, locator),
    ]
    if not queue.recordings:
        raise AuricleError(f"{file.parent} has no unlabelled speech to review.")
    places = [sheets[0].places(recording) for recording in queue.recordings]
    _check_presence(places, locator)
    return [sheet for sheet in sheets if sheet.drafts]


def _shelved(title: str, shelf: Shelf, journal: Journal, adapting: str) -> Desk:
    if not shelf.sheets:
        raise AuricleError(f"{title} has no transcript with a recording to review.")
    _check_presence([[sheet.audio] for sheet in shelf.sheets], shelf.locator)
    if changed := shelf.changed_since(journal):
        log.warning(
            "%d recordings have changed since they were corrected, so those corrections are kept "
            "but not shown. One is %r.",
            len(changed),
            changed[0],
        )
    return Desk(title, shelf.sheets, journal, f"auricle adapt {adapting}")


def _check_presence(recordings: list[list[Path]], locator: Locator) -> None:
    if lost := [places[0] for places in recordings if not locator.is_there(places)]:
        if len(lost) == len(recordings):
            raise missing(lost[0])
        log.warning(
            "Missing recordings: %d of %d. %s", len(lost), len(recordings), missing(lost[0])
        )
