import json

import pytest

from auricle import AuricleError
from auricle.store.run import earlier_record, locked, read_delivery
from auricle.store.stages import Stages
from auricle.store.study import claim


def test_a_stage_is_made_once_and_only_a_whole_one_counts(tmp_path):
    stages, found = Stages(tmp_path, "common"), []

    def make(folder):
        found.append([path.name for path in folder.iterdir()])
        (folder / "part").touch()
        if len(found) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stages.get("kind", {"a": 1, "b": 2}, make)
    first = stages.get("kind", {"a": 1, "b": 2}, make)
    assert stages.get("kind", {"b": 2, "a": 1}, make) == first
    assert found == [[], ["part"]]
    assert stages.get("kind", {"a": 2, "b": 2}, make) != first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        (json.dumps({"format": 99}), "newer"),
        (json.dumps({"format": 1}), "no model yet"),
    ],
)
def test_a_run_that_cannot_be_used_says_why(write, content, message):
    with pytest.raises(AuricleError, match=message):
        read_delivery(write("run.json", content).parent)


def test_a_folder_of_other_things_is_not_taken_for_a_run(write):
    with pytest.raises(AuricleError, match="not a run"):
        earlier_record(write("report.html", "mine").parent)


def test_only_one_command_holds_a_run(tmp_path):
    with locked(tmp_path), pytest.raises(AuricleError, match="Another command"), locked(tmp_path):
        pass


def test_a_newer_study_folder_is_refused_and_left_as_it_is(write):
    record = write("study/study.json", '{"format": 99}')
    with pytest.raises(AuricleError, match="newer Auricle"), claim(record.parent):
        pass
    assert record.read_text() == '{"format": 99}'
