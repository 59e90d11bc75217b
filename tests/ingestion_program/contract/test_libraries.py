"""Holds the copies that cannot be derived to the one list of a sandbox's libraries."""

import subprocess
import sys
import tomllib
from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ingestion_program.contract import libraries
from ingestion_program.contract.libraries import LIBRARIES, TORCH_LIBRARIES, describe_libraries


def test_an_image_installs_every_library_and_only_dependencies_of_the_project(pytestconfig):
    # With -S no package can be imported, as at that point of a Dockerfile.
    script = [sys.executable, "-I", "-S", libraries.__file__]
    installed = set(subprocess.check_output(script, text=True).split())
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"]}
    assert {library.distribution for library in LIBRARIES} <= installed <= declared


def test_the_pytorch_image_installs_its_own_libraries(pytestconfig):
    pins = (pytestconfig.rootpath / "requirements-torch.txt").read_text().splitlines()
    shared = subprocess.check_output([sys.executable, libraries.__file__], text=True).split()
    installed = {Requirement(line).name for line in pins}.union(shared)
    assert {library.distribution for library in TORCH_LIBRARIES} <= installed


def test_each_distribution_provides_its_module():
    for library in LIBRARIES:
        assert f"{library.module}/__init__.py" in distribution(library.distribution).read_text(
            "RECORD"
        )
        assert all(name.split(".")[0] == library.module for name in library.preloaded)


def test_the_docs_name_the_same_libraries(pytestconfig):
    page = (pytestconfig.rootpath / "docs/submissions.md").read_text()
    for listed in (LIBRARIES, TORCH_LIBRARIES):
        assert describe_libraries(listed) in " ".join(page.split())
