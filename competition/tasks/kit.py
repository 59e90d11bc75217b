"""The starting kit and the source of `pgdl-kit`, as a participant downloads them."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from competition.base.download import Download, Member, zipped
from ingestion_program.contract.reading import read_submission
from starting_kit.catalog import sample_path
from tasks_data.runtime.frameworks import Framework

_ROOT = Path(__file__).parents[2]
_PROJECT_FILE = Path(__file__).with_name("kit_project.toml")
"""A link to kit/pyproject.toml, which the platform's wheel would otherwise lack."""
_SOURCE_FILES = ("[!.]*.py", "[!.]*.html", "[!.]*.ipynb", "[!.]*.md", "metadata")
_DATA_FILES = {
    "scoring_program/archive/templates": "[!.]*",
    "starting_kit/sample": "complexity.py",
    "starting_kit/sample_torch": "complexity.py",
    "tasks_data/recipes": "public/digits_mlp.yaml",
}
_KIT_NAME = "starting-kit.zip"
_SOURCE_NAME = "pgdl-kit.zip"
_SAMPLE_NAMES = {
    Framework.TENSORFLOW: "sample-submission.zip",
    Framework.TORCH: "sample-submission-torch.zip",
}


def sample_submission(framework: Framework) -> Download:
    return Download(_SAMPLE_NAMES[framework], [read_submission(sample_path(framework)).to_zip()])


def kit_download() -> Download:
    return Download(_KIT_NAME, [_kit_zip()])


def kit_source() -> Download:
    """What pip builds `pgdl-kit` from, in the version that this site runs."""
    return Download(_SOURCE_NAME, [_source_zip()])


@cache
def _kit_zip() -> bytes:
    """Made once, since anyone may ask for it."""
    return b"".join(zipped(_KIT_NAME, _members()).chunks)


def _members() -> Iterator[Member]:
    for sample in map(sample_submission, Framework):
        yield sample.filename, sample.chunks
    yield from _files_at("starting_kit")


@cache
def _source_zip() -> bytes:
    # In this zip, the packages are beside the project's file.
    project = _PROJECT_FILE.read_text("utf-8").replace('"../', '"')
    sources = tomllib.loads(project)["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    members: list[Member] = [("pyproject.toml", [project.encode()])]
    members += (member for source in sources for member in _files_at(source))
    return b"".join(zipped(_SOURCE_NAME, members).chunks)


def _files_at(source: str) -> Iterator[Member]:
    """A file of our source, or those of a package."""
    start = _ROOT / source
    for path in [start] if start.is_file() else _package_files(start):
        yield path.relative_to(_ROOT).as_posix(), [path.read_bytes()]


def _package_files(folder: Path) -> Iterator[Path]:
    """Only what we ship: an operator may keep hidden tasks and their recipes in a checkout."""
    for path in sorted(folder.iterdir()):
        if data := _DATA_FILES.get(path.relative_to(_ROOT).as_posix()):
            yield from sorted(path.glob(data))
        elif (path / "__init__.py").is_file():
            yield from _package_files(path)
        elif path.is_file() and any(map(path.match, _SOURCE_FILES)):
            yield path
