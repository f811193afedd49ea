"""Finding a run's language, where none is given."""

from collections import Counter
from collections.abc import Sequence

from torch import Tensor

from auricle.adaptation.feature_store import FeatureStore
from auricle.adaptation.material import Found
from auricle.adaptation.sides import Sides
from auricle.corpus.utterance import Utterance
from auricle.errors import AuricleError
from auricle.progress import log
from auricle.recognition.language import detect_languages
from auricle.scoring.cantonese import writing_style
from auricle.whisper.model import Model

MOST_HEARD = 48


def find_language(
    model: Model, sides: Sides, found: Found, store: FeatureStore, sample: Sequence[Tensor] = ()
) -> str:
    """The one that the labelled rows name, or else the one heard in them or in the sample.

    Without labelled rows, the others take their place.
    """
    rows = sides.labelled or sides.unlabelled
    named = Counter(u.language for u in rows if u.language in model.vocabulary.codes)
    if not named:
        features = sample[:MOST_HEARD] or _speech(rows, found, store)
        speakers = list(map(str, range(len(features))))
        named.update(detect_languages(model, features, speakers).values())
    language = str(named.most_common(1)[0][0])
    style = writing_style(u.label or "" for u in sides.labelled)
    if language == "zh" and style and style.cantonese_per_100 > style.standard_per_100:
        language = "yue"
    log.info("Language: %s. If that is wrong, give --language.", language)
    return language


def _speech(rows: Sequence[Utterance], found: Found, store: FeatureStore) -> list[Tensor]:
    uncut = {u.audio for u in rows if u.audio and u.is_uncut}
    heard = [u for audio in uncut for u in found.get(audio, ())]
    heard += [u for u in rows if not u.is_uncut]
    pieces = sorted(
        (p for u in heard if store.has(u) for p in store.pieces(u)), key=lambda p: p.key
    )
    if not pieces:
        raise AuricleError("No speech was found in any of the utterances to train on.")
    return [piece.features() for piece in pieces[:MOST_HEARD]]
