"""Makes what `pgdl pack` writes and `pgdl submit` sends."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from ingestion_program.contract.environment import Environment
from ingestion_program.contract.framework import choose_framework
from ingestion_program.contract.missing_packages import MissingPackages
from ingestion_program.contract.packing import Packing
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.requirements import REQUIREMENTS_FILE
from ingestion_program.contract.standard_environment import standard_environment
from ingestion_program.contract.submission import SubmissionFiles
from pgdl.bundling.bundle import Note, bundle, describe_missing
from tasks_data.runtime.frameworks import Framework, installed_frameworks


def pack(
    path: Path,
    packing: Packing,
    environment_for: Callable[[Framework | None], Environment],
    note: Note,
) -> SubmissionFiles:
    """Reads a submission, and bundles what it needs from its requirements.txt, if it has one.

    `environment_for` is given the framework that the submission states.
    """
    submission = read_submission(path, packing)
    if REQUIREMENTS_FILE not in submission.files:
        return submission
    environment = environment_for(submission.framework)
    submission = bundle(submission, environment, path, note)
    missing = MissingPackages(submission, environment)
    if imports := missing.certain_imports:
        note(f"Warning: {describe_missing(missing, imports)}")
    return submission


def choose_environment(
    environments: Sequence[Environment],
    stated: Framework | None,
    requested: Framework | None,
    accepted: Collection[Framework] = tuple(Framework),
) -> Environment:
    """The site's environment in which a submission would run, or else the standard one."""
    published = {each.framework: each for each in environments}
    available = [each for each in accepted if each in (published or installed_frameworks())]
    framework = choose_framework(stated, requested, available or accepted)
    return published.get(framework) or standard_environment(framework)
