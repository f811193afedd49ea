import json
from dataclasses import replace
from pathlib import Path

import pytest

from auricle import score
from auricle.corpus.utterance import Utterance, Word
from auricle.errors import AuricleError
from auricle.scoring.align import Errors


def rows(*texts, **fields):
    return [Utterance(f"u{number}", text=text, **fields) for number, text in enumerate(texts)]


def write(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_errors_are_pooled_and_broken_down_by_the_references_columns():
    reference = [
        Utterance("a", text="a b c d", speaker="p", role="participant", columns={"Visit": "1"}),
        Utterance("b", text="e", speaker="i", role="investigator"),
    ]
    heard = [Utterance("b", text="x"), Utterance("a", text="A, b c.")]
    (system,) = score(reference, heard, by=["visit"]).systems
    assert (system.error_rate, system.unit) == (40, "word")
    assert system.by_role == {"investigator": 100, "participant": 25}
    assert system.by_speaker == {"i": 100, "p": 25}
    assert system.by["Visit"] == {"1": Errors(0, 0, 1, 4), "(none)": Errors(1, 0, 0, 1)}
    with pytest.raises(AuricleError, match=r"'age'.*speaker, role.*Visit"):
        score(reference, heard, by="age")


def test_the_reference_chooses_the_unit():
    (system,) = score(rows("我用iPhone拍"), rows("what a phone")).systems
    assert (system.unit, system.errors.length) == ("character", 4)


def test_what_is_missing_counts_and_what_is_left_out_is_said():
    reference = [
        *rows("a b", "c d e", "", None),
        Utterance("m", text="unchecked", source="model"),
    ]
    heard = [Utterance(name, text="a b") for name in ("u0", "u2", "u3", "m", "stray")]
    scores = score(reference, heard)
    (system,) = scores.systems
    assert system.errors == Errors(insertions=2, deletions=3, length=5)
    assert (system.missing, system.extra) == (1, 1)
    assert (scores.utterances, scores.silent, scores.untranscribed, scores.model_text) == (
        3,
        1,
        1,
        1,
    )
    for fact in ("missing", "extra", "silence", "no text", "a model wrote"):
        assert any(fact in note for note in scores.notes)


def test_rows_pair_by_recording_and_times_when_ids_differ():
    reference = [
        Utterance("a", Path("x.wav"), 0, 1.5, text="yes"),
        Utterance("b", Path("x.wav"), 1.5, 2, text="no"),
    ]
    heard = [replace(row, id=row.id * 2, audio=row.audio.absolute()) for row in reference[::-1]]
    assert score(reference, heard).systems[0].error_rate == 0


def test_a_recording_that_several_rows_share_is_scored_whole():
    reference = rows("yes", "no", audio=Path("x.wav"))
    heard = [reference[0], replace(reference[1], id="other")]
    (system,) = score(reference, heard).systems
    assert (system.error_rate, system.missing, system.extra) == (0, 0, 0)


@pytest.mark.parametrize(
    ("reference", "heard", "cause"),
    [
        (rows("a"), [Utterance("other", text="a")], "'other'.*'u0'"),
        (rows("a", source="model"), rows("a"), "model"),
        (rows("", "[noise]"), rows("a"), "no words"),
        (rows("a"), rows(None), "no transcripts"),
    ],
)
def test_nothing_scorable_is_an_error(reference, heard, cause):
    with pytest.raises(AuricleError, match=cause):
        score(reference, heard)


def test_the_interval_resamples_speakers_rather_than_utterances():
    reference = [Utterance(str(n), text="yes", speaker=f"s{n % 10}") for n in range(500)]
    heard = [replace(row, text="no") if row.speaker < "s5" else row for row in reference]
    interval = score(reference, heard).systems[0].interval
    # The 2.5% and 97.5% points of ten tosses of a coin.
    assert interval == (20, 80)
    assert score(reference[::-1], heard).systems[0].interval == interval

    few = score(reference[:4], heard)
    assert few.systems[0].interval is None
    assert any("few speakers" in note for note in few.notes)


def test_speakers_that_the_model_trained_on_are_named():
    reference = [Utterance(name, text="yes", speaker=name) for name in ("ann", "bo")]
    scores = score(reference, [replace(reference[0], trained_on_speaker=True), reference[1]])
    assert scores.systems[0].trained_on_speakers == ("ann",)
    assert any("trained on" in note and "ann" in note for note in scores.notes)


def test_word_confidences_are_scored():
    words = (Word("The", 0, 1, 0.75), Word("toy", 1, 2, 0.25), Word("...", 2, 3, 0.9))
    with_words, without = score(
        rows("the boy"), rows("The toy ...", words=words), rows("the boy")
    ).systems
    quality = with_words.confidence
    assert (quality.words, quality.auc, quality.calibration_error) == (2, 1, 0.25)
    assert without.confidence is None


def test_significance_without_variance():
    right, wrong = rows(*["yes"] * 8), rows(*["no"] * 8)
    same, always_better, _ = score(right, right, right, wrong).comparisons
    assert (same.segments, same.p_value) == (0, 1)
    assert (always_better.z, always_better.p_value) == (None, 2 / 2**8)


def test_systems_that_read_a_numeral_differently_can_be_compared():
    reference = rows("in 1990", "in 1990")
    a, b = (
        rows("in nineteen ninety", "on 1990"),
        rows("in one nine nine zero", "in one nine nine oh"),
    )
    assert score(reference, a, b).comparisons[0].segments == 1


def test_the_command_prints_json_with_distinct_names(tmp_path, cli):
    row = {"id": "a", "speaker": "007", "role": "child", "text": "a b c d"}
    reference = write(tmp_path / "ref.jsonl", row)
    stock = write(tmp_path / "stock" / "transcripts.jsonl", row | {"text": "a b"})
    ours = write(tmp_path / "ours" / "transcripts.jsonl", row | {"source": "model"})
    result = cli("score", reference, stock, ours, ours, "--json")
    assert result.returncode == 0
    report = json.loads(result.stdout)
    names = [system["name"] for system in report["systems"]]
    assert names[0] == "stock/transcripts.jsonl"
    assert len(set(names)) == 3
    first = report["systems"][0]
    assert (first["error_rate"], first["deletions"], first["unit"]) == (50, 2, "word")
    assert (first["by_role"], first["by_speaker"]) == ({"child": 50}, {"007": 50})
    assert [report["comparisons"][0][key] for key in ("a", "b", "p_value")] == [*names[:2], 1]
    assert "fillers" in report["normalisation"]


def test_the_table_keeps_users_text_and_bad_rows_give_status_1(tmp_path, cli):
    speakers = ["007", "NA", "[red]", "=1+1", ":smile:", "long" * 40]
    lines = [{"id": f"u{n}", "speaker": name, "text": "yes"} for n, name in enumerate(speakers)]
    reference, heard = write(tmp_path / "ref.jsonl", *lines), write(tmp_path / "hyp.jsonl", *lines)
    heard.write_text(heard.read_text() + "{broken\n")
    result = cli("score", reference, heard, reference, "--by", "speaker")
    assert result.returncode == 1
    assert "hyp.jsonl:7" in result.stderr
    assert {line.split()[0] for line in result.stdout.splitlines() if line} >= set(speakers)
    assert "WER" in result.stdout
    assert "Normalisation" in result.stdout


def test_the_command_gives_status_2_when_nothing_pairs(tmp_path, cli):
    reference = write(tmp_path / "ref.jsonl", {"id": "a", "text": "yes"})
    result = cli("score", reference, write(tmp_path / "hyp.jsonl", {"id": "b", "text": "yes"}))
    assert (result.returncode, result.stdout) == (2, "")
    assert "pairs" in result.stderr


def test_an_empty_text_in_a_file_is_silence_on_either_side(tmp_path):
    said = write(tmp_path / "ref.jsonl", {"id": "a", "text": ""}, {"id": "b", "text": "yes"})
    heard = write(tmp_path / "hyp.jsonl", {"id": "a", "text": "you"}, {"id": "b", "text": ""})
    (system,) = score(said, heard).systems
    assert (system.errors, system.missing) == (Errors(insertions=1, deletions=1, length=1), 0)


def test_a_glob_is_called_unused_only_if_no_source_uses_it(tmp_path):
    kept = {"id": "a", "audio": "a.wav", "text": "yes"}
    said = write(tmp_path / "ref.jsonl", kept, {"id": "b", "audio": "b.wav", "text": "no"})
    scores = score(said, write(tmp_path / "hyp.jsonl", kept), exclude=["b.wav", "c.wav"])
    assert scores.systems[0].error_rate == 0
    assert [str(problem.origin) for problem in scores.problems] == ["c.wav"]
