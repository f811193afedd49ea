"""Which recordings a model has learnt from, so that one which is withdrawn stays out of it."""

from collections.abc import Iterable

from auricle.adaptation.request import Request
from auricle.errors import AuricleError
from auricle.progress import log
from auricle.store.run import Delivery

DIGITS = 16
"""Of a recording's digest. `run.json` has a line for each."""


def lineage(request: Request, trained_on: Iterable[str]) -> tuple[list[str], list[str]]:
    """All that the new model has learnt from: those in its corpus, and the others."""
    learnt = {*request.start.recordings, *(digest[:DIGITS] for digest in trained_on)}
    present = _present(request)
    return sorted(learnt & present), sorted(learnt - present)


def refuse_withdrawn(request: Request, earlier: Delivery | None) -> None:
    """Further training does not take a recording out of the weights that learnt from it."""
    absent = set(request.start.recordings) - _present(request)
    stock = request.start.checkpoint.name
    if earlier and (withdrawn := absent.intersection(earlier.trained_recordings)):
        raise AuricleError(
            "The starting model has learnt from recordings that have since been removed from this "
            f"run's corpus, or changed ({len(withdrawn)}), and going on from it would keep what it "
            f"learnt. To be rid of that, give --model {stock}, and then prune. To keep it, adapt "
            "into another folder."
        )
    if absent:
        log.warning(
            "The starting model has learnt from recordings that are not in this corpus (%d), and "
            "the new one keeps that. If they were withdrawn, give --model %s.",
            len(absent),
            stock,
        )


def _present(request: Request) -> set[str]:
    return {digest[:DIGITS] for digest in request.digests.values()}
