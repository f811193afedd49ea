"""The command, its folder and its model card."""

import sys

import pytest
from huggingface_hub import ModelCard

from auricle import AuricleError
from auricle.export import peft
from auricle.export.export import export_model
from auricle.store.run import Record, read_delivery, write_record


def test_the_command_says_what_it_leaves_behind(cli, run, tmp_path):
    result = cli("export", run.path, "--to", "peft", "--out", ".", cwd=tmp_path)
    assert result.returncode == 0
    for thing in ("prompt that all speakers share", "each speaker", "padding cache", "confidence"):
        assert thing in result.stdout
    assert "can leak" in result.stderr
    assert (tmp_path / "adapter_model.safetensors").exists()
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("target", ["transformers", "peft", "ctranslate2"])
def test_the_card_has_the_facts_and_no_file_is_personal(run, exported, utterances, target):
    folder = exported(target)
    card = ModelCard.load(folder / "README.md")
    facts = card.data.base_model, card.data.license, card.data.language, card.data.library_name
    assert facts == ("openai/whisper-tiny", "apache-2.0", "en", target)
    assert f"| This model | {run.findings.delivered_round.error_rate:.1f}% |" in card.text
    assert f"| Stock | {run.findings.rounds[0].error_rate:.1f}% |" in card.text
    assert "Weights can leak" in card.text

    private = {u.text for u in utterances if " " in u.text} | {u.speaker for u in utterances}
    private |= {str(run.path.parent), str(folder.parent), "snapshots/", "$x^$"}
    assert not folder.stat().st_mode & 0o077
    for file in folder.iterdir():
        content = file.read_bytes()
        if file.suffix == ".safetensors":
            content = content[8 : 8 + int.from_bytes(content[:8], "little")]
        if file.suffix != ".bin":
            assert not [each for each in private if each.encode() in content], file.name


def test_without_a_report_the_card_gives_no_error_rate(variant, tmp_path, caplog):
    run = variant()
    (run / "report.json").write_text("{")
    assert "None is known" in export_model(run, to="peft", out=tmp_path / "out").card.read_text()
    assert "report.json cannot be read" in caplog.text


@pytest.mark.parametrize("name", ["out", "out/notes.txt", "out/.hidden"])
def test_nothing_is_overwritten(run, write, tmp_path, name):
    own = write(name, "mine")
    with pytest.raises(AuricleError, match="new or an empty folder"):
        export_model(run, to="peft", out=tmp_path / "out")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [own]
    assert own.read_text() == "mine"


@pytest.mark.parametrize("exists", [False, True])
def test_a_failure_leaves_nothing_and_a_kill_is_cleared_up(run, tmp_path, monkeypatch, exists):
    def fill_the_disk(*_):
        raise OSError("No space left on device")

    out = tmp_path / "out"
    if exists:
        out.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(peft, "write_settings", fill_the_disk)
        with pytest.raises(OSError, match="No space"):
            export_model(run, to="peft", out=out)
    assert list(tmp_path.rglob("*")) == [out] * exists

    remains = (out if exists else tmp_path) / ".out.partial" / "export"
    remains.mkdir(parents=True)
    (remains / "model.bin").touch()
    assert export_model(run, to="peft", out=out).card.exists()
    assert not [*tmp_path.rglob(".*"), *tmp_path.rglob("*.bin")]


def test_a_file_that_appears_meanwhile_is_kept(run, write, tmp_path, monkeypatch):
    monkeypatch.setattr(peft, "write_settings", lambda *_: write("out/README.md", "mine"))
    with pytest.raises(AuricleError, match="not empty"):
        export_model(run, to="peft", out=tmp_path / "out")
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.parametrize("library", ["transformers", "peft", "ctranslate2"])
def test_a_missing_library_is_named(run, tmp_path, monkeypatch, library):
    for name in [library, *(name for name in sys.modules if name.startswith(f"{library}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"auricle.export.{library}", raising=False)
    with pytest.raises(AuricleError, match=rf"(?s)\(.*{library}.*\).*\[export\]"):
        export_model(run, to=library, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_bad_input_is_named(run, variant, tmp_path):
    def refused(source, to="peft"):
        with pytest.raises(AuricleError) as error:
            export_model(source, to=to, out=tmp_path / "out")
        assert not (tmp_path / "out").exists()
        return str(error.value)

    assert "is not a run" in refused("openai/whisper-tiny")
    assert "transformers, peft, ctranslate2" in refused(run, to="onnx")
    write_record(tmp_path / "unfinished", Record())
    assert "has no model yet" in refused(tmp_path / "unfinished")
    damaged = variant()
    (damaged / read_delivery(damaged).adapter).write_bytes(b"half")
    assert "is damaged" in refused(damaged)
