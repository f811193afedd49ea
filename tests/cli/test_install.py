import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_pip_may_take_the_tested_versions_and_no_later_major_one():
    for text in [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["export"]]:
        needed = Requirement(text)
        tested = Version(version(needed.name))
        assert tested in needed.specifier, text
        assert f"{tested.major + 1}.0" not in needed.specifier, text
