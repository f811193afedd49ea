"""Correcting whole recordings, in a folder that `transcribe` wrote and in a person's own."""

import shutil
from unittest.mock import Mock

import pytest
import rustling

from auricle import AuricleError, read_corpus
from auricle.adaptation.intake import take_in
from auricle.adaptation.request import identify_recordings
from auricle.adaptation.reviewed import Reviewed, read_corrections
from auricle.adaptation.sides import divide
from auricle.corpus.folder import CORRECTIONS
from auricle.corpus.naming import shown_name
from auricle.corpus.transcripts.writers import WRITERS
from auricle.recognition.output import Output
from auricle.reviewing.desk import Conflict

STOOL = "the boy is on a stool"


def labels(path):
    return [row.label for row in read_corpus(path)]


def who(desk):
    return " ".join(shown_name(line.row) for line in desk.lines(0))


def replace_in(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")


def test_every_format_gets_the_corrections_and_the_rest_stays_the_models(
    transcribed, desk_at, correct
):
    out = transcribed()
    desk = desk_at(out)
    (
        correct(desk, 0, "what do you see"),
        correct(desk, 1, STOOL),
        correct(desk, 3, "[unintelligible]"),
    )
    for kind, (suffix, _) in WRITERS.items():
        assert desk.save(0, kind).files == [out / f"visit{suffix}"]
        rows = read_corpus(out / f"visit{suffix}")
        assert "stool" in " ".join(row.text for row in rows)
        assert not any("water" in (row.label or "") for row in rows), kind
    for name in ("transcripts.jsonl", "visit.cha", "visit.eaf", "visit.TextGrid", "visit.vtt"):
        assert labels(out / name) == ["what do you see", STOOL, None, None, None]
    rustling.read_chat(out / "visit.cha", strict=True)
    assert all(row.words for row in read_corpus(out / "transcripts.jsonl"))
    assert not any(problem.is_error for problem in read_corpus(out.parent).problems)
    (kept,) = (out / CORRECTIONS / "replaced").iterdir()
    assert "stall" in kept.read_text()


@pytest.mark.parametrize("saved_as", [None, "cha", "srt"])
def test_adapt_finds_the_corrections_whether_or_not_they_were_saved(
    transcribed, desk_at, correct, sample, tmp_path, saved_as
):
    desk = desk_at(transcribed())
    correct(desk, 1, "3 boys"), correct(desk, 3, "[unintelligible]")
    if saved_as:
        desk.save(0, saved_as)
    correct(desk, 1, "4 boys")
    intake = take_in([tmp_path], [sample / "dev.jsonl"], (), None)
    digests = identify_recordings([*intake.corpus, *intake.tests[0]])
    reviewed = Reviewed(read_corrections(intake.corpus.corrections), digests, intake.lengths)
    sides = divide(intake.corpus, intake.tests[0], {}, None, (), (), 0, reviewed)
    assert [(u.start, u.label) for u in sides.labelled] == [(4.4, "4 boys")]
    assert [u.start for u in sides.set_aside] == [9.5]
    assert not {4.4, 9.5} & {u.start for u in sides.unlabelled}


def test_undo_reaches_back_over_a_save(transcribed, desk_at, correct):
    out = transcribed()
    before = {path: path.read_bytes() for path in out.glob("[!.]*")}
    desk = desk_at(out)
    changes = [correct(desk, 1, STOOL), desk.swap(0, "S1", "S2")]
    desk.save(0, "cha")
    assert all(path.read_bytes() != content for path, content in before.items())
    for change in reversed(changes):
        desk.undo(change)
    desk.save(0, "cha")
    assert {path: path.read_bytes() for path in before} == before


def test_speakers_are_swapped_merged_and_renamed_without_confirming_text(transcribed, desk_at):
    out = transcribed()
    desk = desk_at(out)
    desk.swap(0, "S1", "S2")
    assert who(desk) == "S2 S1 S1 S2 S3"
    desk.rename(0, "S3", "S1", None)
    desk.rename(0, "S1", "../=1+1", "Participant")
    desk.rename(0, "S2", "007", "nurse")
    desk.save(0, "jsonl")
    rows = read_corpus(out / "transcripts.jsonl")
    nurse, other = ("visit/007", "nurse"), ("visit/../=1+1", "participant")
    assert [(u.speaker, u.role) for u in rows] == [nurse, other, other, nurse, other]
    assert not any(u.label or u.role_guessed for u in rows)
    assert '"visit/007","nurse"' in (out / "measures.csv").read_text("utf-8-sig")


def test_corrections_survive_new_segmentation(transcribed, desk_at, correct):
    desk = desk_at(transcribed())
    correct(desk, 1, STOOL), desk.rename(0, "S1", "Ann", "investigator")
    stale = desk.lines(0)[2]
    transcribed([("S2", 0.3, 4.0, "so what now"), ("S1", 4.1, 8.9, "toy in stall then falls down")])
    assert [(shown_name(line.row), line.row.text, line.row.source) for line in desk.lines(0)] == [
        ("Ann", "so what now", "model"),
        ("S2", STOOL, "review"),
        ("S1", "then falls down", "model"),
    ]
    with pytest.raises(Conflict):
        desk.correct(0, stale.seen, "text", None)
    correct(desk, 2, "he falls down")
    assert [line.row.label for line in desk.lines(0)] == [None, STOOL, "he falls down"]


def test_a_persons_chat_file_is_read_spared_and_keeps_its_codes(transcribed, desk_at, correct):
    out = transcribed()
    own = out / "visit.cha"
    replace_in(own, "the boy is on a stall", "&=laughs the boy [!] is on a stall")
    replace_in(own, "*PAR:\the ", "%mor:\tstale\n%com:\tpoints\n*PAR:\the ")
    replace_in(own, "anything else .", "anything more ?")
    replace_in(own, "*S3:", "%mor:\tpro|anything adv|more ?\n@G:\tsink\n*S3:")
    before, desk = own.read_bytes(), desk_at(out)
    assert desk.lines(0)[3].row.label == "anything more"
    assert who(desk) == "S1 S2 S2 S1 S3"
    correct(desk, 1, STOOL)
    saved = desk.save(0, "cha")
    assert (saved.spared, own.read_bytes()) == ([own], before)
    (copy,) = saved.files
    text = copy.read_text("utf-8")
    for kept in ("&=laughs the boy [!] is on a stool", "%com:\tpoints", "adv|more", "@G:\tsink"):
        assert kept in text
    assert "stale" not in text
    assert (
        labels(copy)
        == labels(out / "transcripts.jsonl")
        == [None, STOOL, None, "anything more", None]
    )

    # The copy is edited in its turn, over the correction.
    replace_in(copy, "on a stool", "on a chair")
    edited = copy.read_bytes()
    assert desk.lines(0)[1].row.label == "the boy is on a chair"
    correct(desk, 0, "what do you see")
    (third,) = desk.save(0, "cha").files
    assert copy.read_bytes() == edited
    assert "[!] is on a chair" in third.read_text("utf-8")


@pytest.mark.parametrize("name", ["visit.eaf", "visit.TextGrid", "visit.vtt", "visit.stm"])
def test_edits_in_other_formats_are_shown_and_spared(transcribed, desk_at, correct, name):
    out, kind = transcribed(), name.partition(".")[2].lower()
    desk = desk_at(out)
    desk.save(0, kind)
    (out / name).write_text(edited := (out / name).read_text().replace("water", "tap"))
    correct(desk, 1, STOOL)
    (copy,) = desk.save(0, kind).files
    assert (out / name).read_text() == edited
    assert who(desk) == "S1 S2 S2 S1 S3"
    expected = [None, STOOL, None, None, "the tap runs over"]
    assert labels(copy) == labels(out / "transcripts.jsonl") == expected


def test_a_corpus_of_transcripts_is_never_changed(shared, desk_at, correct, tmp_path):
    corpus = shared / "speech/call"
    desk = desk_at(corpus, out=tmp_path / "run")
    correct(desk, 3, "oh hi")
    (saved,) = desk.save(0, "cha").files
    assert saved.is_relative_to(tmp_path / "run")
    assert saved.read_text() == (corpus / "call.cha").read_text().replace("\thi .", "\toh hi .")


def test_two_commands_cannot_overwrite_each_other_unseen(transcribed, desk_at, correct):
    out = transcribed()
    one, other = desk_at(out), desk_at(out)
    seen = other.lines(0)[1]
    first = correct(one, 1, STOOL)
    with pytest.raises(Conflict):
        other.correct(0, seen.seen, "something else", None)
    correct(other, 1, "seen and changed"), correct(other, 0, "hello")
    with pytest.raises(Conflict):
        one.undo(first)
    one.save(0, "jsonl")
    assert labels(out / "transcripts.jsonl")[:2] == ["hello", "seen and changed"]


def test_moved_recordings_are_named_and_found_again(transcribed, desk_at, correct, tmp_path):
    out = transcribed()
    correct(desk_at(out), 1, STOOL)
    moved = shutil.move(tmp_path / "in", tmp_path / "elsewhere")
    with pytest.raises(AuricleError, match=r"visit\.opus is not there.*--corpus"):
        desk_at(out)
    desk = desk_at(out, corpus=moved)
    assert desk.progress() == [(1, 5)]
    assert desk.clip(0, desk.lines(0)[4].key).startswith(b"RIFF")


@pytest.fixture
def two_corrected(transcribed, wav, model_rows, desk_at, correct):
    """A desk, with a correction in `visit` and one in `with`."""
    output, audio = Output(transcribed()), wav("in/with.wav", seconds=5)
    rows = model_rows(audio, [("S1", 1, 3, "hello")])
    output.plan({audio: rows}, {audio: "key"}, {audio.parent})
    output.add({audio: rows}, {audio: "key"})
    output.save(rows)
    desk = desk_at(output.folder)
    correct(desk, 1, STOOL), correct(desk, 0, "yellow", sheet=1)
    return output.folder, desk


def test_saving_passes_over_what_is_saved_unless_it_was_cut_short(
    two_corrected, desk_at, monkeypatch
):
    out, desk = two_corrected
    with monkeypatch.context() as patch:
        patch.setattr(Output, "write_formats", Mock(side_effect=OSError("No space left")))
        with pytest.raises(OSError, match="No space"):
            desk.save(1, "cha")
    assert desk_at(out).save(1, "cha").files == [out / "with.cha", out / "visit.cha"]
    assert STOOL in labels(out / "visit.cha")
    assert desk_at(out).save(1, "cha").files == [out / "with.cha"]


def test_one_damaged_file_does_not_keep_the_others_from_opening(two_corrected):
    out, desk = two_corrected
    (out / "visit.eaf").write_text("<half")
    with pytest.raises(AuricleError, match=r"visit\.eaf"):
        desk.lines(0)
    assert desk.progress()[1] == (1, 1)


def test_a_corpus_shows_the_corrections_of_its_parts(transcribed, desk_at, correct, tmp_path):
    correct(desk_at(transcribed()), 1, STOOL)
    whole = desk_at(tmp_path)
    correct(whole, 0, "hello")
    assert [line.row.label for line in whole.lines(0)[:2]] == ["hello", STOOL]
    assert len(read_corrections([tmp_path / CORRECTIONS]).changes) == 1
