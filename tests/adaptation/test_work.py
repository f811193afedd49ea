from auricle.adaptation.feature_store import FeatureStore
from auricle.adaptation.material import Item
from auricle.adaptation.request import identify_recordings
from auricle.adaptation.work import Work
from auricle.store.stages import Stages
from auricle.training.adapter import Adapter
from auricle.training.settings import Training
from auricle.whisper.attention import Memory


def test_a_label_that_looped_is_never_trained_on(tiny, utterances, tmp_path, monkeypatch):
    """Without its padding, stock Whisper loops on most utterances."""
    monkeypatch.setattr(
        type(tiny.network.padding), "complete", lambda self, layer, k, v, *_: Memory(k, v)
    )
    rows = utterances[:4]
    store = FeatureStore(tmp_path / "features", 80, identify_recordings(rows))
    store.fill(rows)
    items = [Item(store.pieces(row)[0], "digest", "a", "a", None, None) for row in rows]
    work = Work(Stages(tmp_path / "stages", None), tiny, "en", beam=1, seed=0)
    model = work.with_lora(work.begin(Adapter(), None), rank=2, feed_forward=False)

    looped = [item for item, hypothesis in work.decode(model, items, "") if hypothesis.looped]
    assert looped
    labels = work.label(model, None, looped, "")
    assert work.train(model, list(labels.items()), Training(), "") == model


def test_a_decoding_that_only_pseudo_labels_needed_is_not_kept(tiny, utterances, tmp_path):
    rows = utterances[:2]
    store = FeatureStore(tmp_path / "features", 80, identify_recordings(rows))
    store.fill(rows)
    scored, other = ([Item(store.pieces(row)[0], "digest", "a", "a", None, None)] for row in rows)
    work = Work(Stages(tmp_path / "stages", None), tiny, "en", 1, 0, keeps_decodings=False)
    model = work.begin(Adapter(), None)
    list(work.decode(model, scored, ""))
    before = list(tmp_path.glob("stages/decode-*"))
    assert all(work.label(model, None, items, "")[items[0]].text for items in (scored, other))
    assert list(tmp_path.glob("stages/decode-*")) == before
