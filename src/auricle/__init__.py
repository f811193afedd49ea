"""Adapt Whisper to a mostly untranscribed collection of speech, and transcribe with it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from auricle.adaptation.adapt import adapt
    from auricle.adaptation.recipe import Recipe
    from auricle.corpus.read import read_corpus
    from auricle.corpus.utterance import Corpus, Utterance, Word
    from auricle.errors import AuricleError
    from auricle.export.export import export_model
    from auricle.recognition.recogniser import Recogniser
    from auricle.reviewing.corrected import check, measure, score, split
    from auricle.server.review import review
    from auricle.server.serve import serve
    from auricle.store.inventory import prune
    from auricle.store.profiles import delete_profile, list_profiles
    from auricle.study.run import run_study

# Names load on first use, so that reading and scoring never wait for torch.
_HOMES = {
    "AuricleError": "errors",
    "Corpus": "corpus.utterance",
    "Recipe": "adaptation.recipe",
    "Recogniser": "recognition.recogniser",
    "Utterance": "corpus.utterance",
    "Word": "corpus.utterance",
    "adapt": "adaptation.adapt",
    "check": "reviewing.corrected",
    "delete_profile": "store.profiles",
    "export_model": "export.export",
    "list_profiles": "store.profiles",
    "measure": "reviewing.corrected",
    "prune": "store.inventory",
    "read_corpus": "corpus.read",
    "review": "server.review",
    "run_study": "study.run",
    "score": "reviewing.corrected",
    "serve": "server.serve",
    "split": "reviewing.corrected",
}

__all__ = [
    "AuricleError",
    "Corpus",
    "Recipe",
    "Recogniser",
    "Utterance",
    "Word",
    "adapt",
    "check",
    "delete_profile",
    "export_model",
    "list_profiles",
    "measure",
    "prune",
    "read_corpus",
    "review",
    "run_study",
    "score",
    "serve",
    "split",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'auricle' has no attribute {name!r}")
    return getattr(import_module(f"auricle.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
