"""Makes `pgdl check` find the modules that a site would have, and no others."""

from dataclasses import replace
from pathlib import Path

from ingestion_program.contract.environment import Environment, describe_environment
from ingestion_program.contract.imports import top_level
from ingestion_program.contract.missing_packages import MissingPackages, provided
from ingestion_program.contract.standard_environment import standard_environment, with_dependencies
from ingestion_program.contract.submission import SubmissionFiles
from pgdl.bundling.bundle import bundle, describe_missing, providers
from pgdl.bundling.pack import choose_environment
from pgdl.client import ApiError
from pgdl.login import connect, is_logged_in
from pgdl.terminal import note
from tasks_data.base.errors import listing
from tasks_data.runtime.frameworks import Framework

_ABSENT_MODULE = b'raise ModuleNotFoundError(f"No module named {__name__!r}", name=__name__)\n'


class MissingImports(Exception):
    """Every run on the site would fail, for lack of these `modules`."""

    def __init__(self, message: str, modules: list[str]) -> None:
        super().__init__(message)
        self.modules = modules


def as_on_site(
    submission: SubmissionFiles, framework: Framework, source: Path, is_in_image: bool
) -> SubmissionFiles:
    """The submission with the listed packages that this machine lacks, and without the unlisted.

    `is_in_image` says that it will run in a sandbox image, which has nothing of this installation.
    """
    standard = standard_environment(framework)
    if not MissingPackages(submission, standard).imports:
        return submission
    site = _site_environment(framework)
    here = standard if is_in_image else describe_environment(framework)
    missing = MissingPackages(submission, site)
    installed = with_dependencies(providers(missing.listed, missing.imports))
    to_be_bundled = describe_environment(framework, installed).modules
    if not submission.bundled_files:
        submission = bundle(submission, here, source, note)
        missing = MissingPackages(submission, site)
    lacking = missing.imports - provided(to_be_bundled, missing.imports)
    if certain := lacking & missing.certain_imports:
        modules = sorted(set(map(top_level, certain)))
        raise MissingImports(describe_missing(missing, certain), modules)
    if not lacking:
        return submission
    names = set(map(top_level, lacking))
    note(f"The site lacks {listing(sorted(names))}, which the submission imports in some cases.")
    if any(b"find_spec" in content for content in submission.own_files.values()):
        return submission  # It would take a module that only raises for one that is there.
    # A folder that is shared, such as google, must stay.
    names -= provided([*site.modules, *to_be_bundled], names)
    absent = {f"{name}.py": _ABSENT_MODULE for name in names if name.isidentifier()}
    return replace(submission, files={**absent, **submission.files})


def _site_environment(framework: Framework) -> Environment:
    published = []
    if is_logged_in():
        try:
            with connect() as client:
                published = client.environments()
        except ApiError as error:
            note(f"{error}\nAssuming the libraries that every site has.")
    return choose_environment(published, framework, None)
