"""Chooses which listed packages a submission needs, and adds their files to it."""

import io
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.environment import Environment, installed_modules
from ingestion_program.contract.imports import top_level
from ingestion_program.contract.libraries import canonical_name
from ingestion_program.contract.limits import MB
from ingestion_program.contract.missing_packages import MissingPackages, named_like, provided
from ingestion_program.contract.packing import BUNDLE_FOLDER
from ingestion_program.contract.reading import is_program, read_upload
from ingestion_program.contract.requirements import REQUIREMENTS_FILE
from ingestion_program.contract.submission import SubmissionFiles
from pgdl.bundling.downloading import Downloader
from pgdl.bundling.wheels import Wheel, can_load, headers_of
from tasks_data.base.errors import listing
from tasks_data.base.temporary import temporary_folder

Note = Callable[[str], object]

_MAX_SEARCHED_PACKAGES = 10


def bundle(
    submission: SubmissionFiles, environment: Environment, source: Path, note: Note
) -> SubmissionFiles:
    """Adds the listed packages that it imports and the environment lacks, with their dependencies.

    `source` is the folder or the zip that it was read from. With nothing to add, pip is not run.
    """
    missing = MissingPackages(submission, environment)
    if submission.bundled_files:
        if _is_bundle_usable(submission, missing, environment):
            return submission
        own = submission.own_files
        submission = SubmissionFiles(own, submission.executables.intersection(own))
        missing = MissingPackages(submission, environment)
    if not missing.listed or not missing.imports:
        _note_unused(missing.listed, note)
        return submission
    with temporary_folder() as scratch:
        if not (source / REQUIREMENTS_FILE).is_file():
            submission.write_to(source := scratch)
        downloader = Downloader(missing.requirements, environment, source)
        needed = providers(missing.listed, missing.certain_imports)
        wheels = _download(downloader, needed, note)
        if found := _search(downloader, missing, wheels):
            wheels = _download(downloader, needed := needed + found, note)
        bundled = _with_wheels(submission, wheels)
        optional = [n for n in providers(missing.listed, missing.imports) if n not in needed]
        if not {wheel.name for wheel in wheels}.issuperset(optional):
            try:
                more = _download(downloader, needed + optional, note)
                bundled, wheels = _with_wheels(submission, more), more
            except SubmissionError as error:
                note(f"{error}\nLeaving out {listing(optional)}, which a run may not import.")
    if wheels:
        note(f"Bundled {listing((f'{w.name} {w.version}' for w in wheels), len(wheels))}.")
    _note_unused(set(missing.listed).difference(optional, (wheel.name for wheel in wheels)), note)
    return bundled


def providers(packages: Iterable[str], imports: Collection[str]) -> list[str]:
    """The packages that provide one of the imports, by their names or as they are installed."""
    return [
        name
        for name in packages
        if named_like(name, imports) or provided(_modules_here(name), imports)
    ]


def describe_missing(missing: MissingPackages, imports: Iterable[str]) -> str:
    """Says that the site lacks these imports, and what to do."""
    unread = missing.requirements.unread
    return (
        f"The submission imports {listing(sorted(set(map(top_level, imports))))}, which the site "
        f"does not have. List a package in a {REQUIREMENTS_FILE} beside complexity.py, and pgdl "
        "pack or pgdl submit bundles it. Put a module of your own there too, and name the folder."
    ) + (f"\nNot understood as a requirement: {listing(unread, 3)}." if unread else "")


def _modules_here(package: str) -> set[str]:
    return set().union(*map(installed_modules, metadata.distributions(name=package)))


def _download(downloader: Downloader, names: list[str], note: Note) -> list[Wheel]:
    if not names:
        return []
    note(f"Downloading {listing(names)} with pip.")
    return downloader.with_dependencies(names)


def _search(downloader: Downloader, missing: MissingPackages, wheels: list[Wheel]) -> list[str]:
    """Looks inside listed packages that are not installed here, for imports that none explains."""
    imports = missing.certain_imports
    imports -= provided(set().union(*(wheel.modules for wheel in wheels)), imports)
    known = {wheel.name for wheel in wheels}
    unknown = [name for name in missing.listed if name not in known and not _modules_here(name)]
    found = []
    for name in unknown if len(unknown) <= _MAX_SEARCHED_PACKAGES else ():
        with suppress(SubmissionError):
            if imports and (explained := provided(downloader.alone(name).modules, imports)):
                imports -= explained
                found.append(name)
    return found


def _with_wheels(submission: SubmissionFiles, wheels: list[Wheel]) -> SubmissionFiles:
    """The submission with these packages. Raises unless a site would take it."""
    if not wheels:
        return submission
    files, executables = dict(submission.files), set(submission.executables)
    for wheel in wheels:
        files |= {f"{BUNDLE_FOLDER}/{name}": content for name, content in wheel.files.items()}
        programs = (name for name in wheel.executables if is_program(name, wheel.files[name]))
        executables |= {f"{BUNDLE_FOLDER}/{name}" for name in programs}
    archive = SubmissionFiles(files, frozenset(executables)).to_zip()
    try:
        return read_upload(io.BytesIO(archive), "the zip")
    except SubmissionError as error:
        sizes = sorted((-sum(map(len, w.files.values())), len(w.files), w.name) for w in wheels)
        each = (f"{name} ({-size / MB:,.1f} MB, {count:,} files)" for size, count, name in sizes)
        raise SubmissionError(f"Cannot bundle {listing(each)}: {error}") from error


def _is_bundle_usable(
    submission: SubmissionFiles, missing: MissingPackages, environment: Environment
) -> bool:
    """Whether what was bundled earlier is complete, in the listed versions, and can be loaded."""
    files, listed = submission.bundled_files.items(), missing.requirements.listed
    versions = {
        canonical_name(f.get("Name", "")): f["Version"] for f in headers_of(files, "METADATA")
    }
    return (
        not providers(set(missing.listed).difference(versions), missing.certain_imports)
        and not versions.keys() & environment.libraries.keys()
        and all(can_load(environment, f.get_all("Tag", ())) for f in headers_of(files, "WHEEL"))
        and all(
            each.specifier.contains(version, prereleases=True)
            for name, version in versions.items()
            for each in listed.get(name, ())
        )
    )


def _note_unused(packages: Collection[str], note: Note) -> None:
    if packages:
        note(f"Not bundling {listing(sorted(packages))}: no import of the submission needs that.")
