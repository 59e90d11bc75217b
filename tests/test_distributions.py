"""Holds kit/pyproject.toml to pyproject.toml. tests/install installs both."""

import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from ingestion_program.contract.libraries import LIBRARIES
from tests.support.commands import pgdl

ROOT = Path(__file__).parents[1]
PLATFORM, KIT = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    for folder in (ROOT, ROOT / "kit")
)


def bounds(project, *extras):
    lines = [line for extra in extras for line in project["optional-dependencies"][extra]]
    listed = map(Requirement, project["dependencies"] + lines)
    return {each.name: each.specifier for each in listed if each.name != project["name"]}


def test_both_state_the_same_versions():
    for key in ("version", "requires-python", "scripts"):
        assert KIT[key] == PLATFORM[key]
    assert bounds(KIT, "local", "tensorflow", "torch").items() <= bounds(PLATFORM, "torch").items()


def test_the_extras_have_what_a_submission_can_import():
    assert {library.distribution for library in LIBRARIES} <= bounds(KIT, "local").keys()
    assert bounds(PLATFORM, "torch").keys() - bounds(PLATFORM) <= bounds(KIT, "torch").keys()


def test_help_loads_no_numpy():
    result = pgdl("--help", program=[sys.executable, "-X", "importtime", "-m", "pgdl"])
    assert "click" in result.stderr and "numpy" not in result.stderr


def test_both_in_one_environment_must_have_one_version(tmp_path):
    (folder := tmp_path / "pgdl_kit.dist-info").mkdir()
    for version, message in (("0.0.1", "pip uninstall"), (KIT["version"], "does not exist")):
        (folder / "METADATA").write_text(f"Name: pgdl-kit\nVersion: {version}\n")
        assert message in pgdl("verify", "absent.zip", PYTHONPATH=f"{ROOT}:{tmp_path}").stderr
