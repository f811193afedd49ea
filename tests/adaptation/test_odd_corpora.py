from dataclasses import replace

import numpy as np
import pytest

from auricle import AuricleError, Recogniser, Utterance, export_model
from auricle.adaptation.report import render_report
from auricle.cli.adapt import _summarise
from auricle.corpus.audio import read_audio
from auricle.store.run import read_delivery

FULLER = {"selection": "confidence", "speaker_prompts": True, "deliver": "best"}
"""Steps of the default recipe that use labelled or dev speech."""


def sizes(run):
    return [amount.utterances for amount in run.findings.speech.values()]


def test_without_transcripts_the_stock_model_teaches_itself_unvalidated(
    brief, sample, wav, tmp_path, caplog, capsys
):
    corpus = wav("lab/talk.wav", read_audio(sample / "s01.opus", 0, 8)).parent
    online = {"online_training": {"min_steps": 0}}
    run = brief(corpus, out=tmp_path / "run", changes=FULLER | online, online=True)
    findings = run.findings
    assert "unvalidated" in caplog.text
    assert (findings.validated, findings.rounds, findings.delivered) == (False, [], "round 1")
    assert (findings.language, findings.unit, findings.adaptation) == ("en", "word", "none")
    assert "<b>unvalidated</b>" in render_report(findings)
    assert "%</" not in render_report(findings)
    _summarise(run)
    assert capsys.readouterr().out.startswith("Unvalidated")
    card = export_model(run, to="peft", out=tmp_path / "peft").card
    assert "**unvalidated**" in card.read_text("utf-8")
    recogniser = Recogniser.load(run)
    assert any(weight.any() for name, weight in recogniser.adapter.lora.items() if ".up" in name)
    assert recogniser.transcribe(corpus)[0].trained_on_speaker


def test_without_transcripts_a_dev_corpus_still_validates(brief, few, tmp_path):
    run = brief(few[-1:], dev=few[:1], out=tmp_path, changes=FULLER)
    assert [each.name for each in run.findings.rounds] == ["stock", "round 1"]
    assert run.findings.delivered == "stock"


def test_one_labelled_utterance_is_trained_on_unvalidated(brief, few, tmp_path):
    run = brief([few[0], few[-1]], out=tmp_path, changes=FULLER)
    assert (sizes(run), run.findings.validated) == ([1, 1, 0], False)
    assert read_delivery(tmp_path).trained_speakers == ["s01", "s03"]


def test_a_share_of_one_utterance_can_be_none_of_it(brief, few, finished):
    run = brief(few, out=finished, changes={"keep": 0.3, "strength": 0.8})
    assert [each.name for each in run.findings.rounds] == ["stock", "supervised", "final"]


def test_all_labelled_without_names_and_with_bad_audio(brief, few, wav, write, tmp_path):
    whole = wav("whole.wav", read_audio(few[0].audio, few[0].start, few[0].end))
    odd = [
        Utterance("empty", write("empty.wav", b""), text="hello"),
        Utterance("none", wav("none.wav", np.zeros(0)), text="hello"),
        Utterance("cut", write("cut.wav", whole.read_bytes()[:9000]), 1, 2, text="hello"),
        replace(few[0], id="late", start=9000, end=9002, speaker=None),
    ]
    unnamed = [replace(row, speaker=None) for row in few[:4:2]]
    run = brief([*unnamed, *odd], out=tmp_path / "run")
    assert (sizes(run), run.input_errors, run.findings.queued) == ([1, 0, 1], 4, 0)
    for name in ("empty.wav", "none.wav", "cut", "late"):
        assert name in "\n".join(run.findings.problems)


def test_what_cannot_work_says_why(brief, few, finished, unbroken, wav, tmp_path):
    with pytest.raises(AuricleError, match="learns from no other"):
        brief(few[-1:], out=tmp_path / "new", changes={"keep": 0})
    assert not (tmp_path / "new").exists()
    for language in ("en", None):
        with pytest.raises(AuricleError, match="No speech was found"):
            brief(wav("quiet.wav", np.zeros(16_000)), out=tmp_path / "new", language=language)
    with pytest.raises(AuricleError, match="holds a validated model"):
        brief(few[2:], out=finished)
    with pytest.raises(AuricleError, match="was trained on some"):
        brief(few[-1:], dev=few[:1], out=finished)
    assert read_delivery(finished) == read_delivery(unbroken.path)
