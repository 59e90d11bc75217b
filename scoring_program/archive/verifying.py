"""Checks an archive: its checksums, what is made from its record, and its scores and ranks."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from scoring_program.archive.record import (
    CHECKSUMS_FILE,
    RECORD_FILE,
    EntryRecord,
    PhaseRecord,
    ResultsRecord,
)
from scoring_program.archive.rendering import render
from scoring_program.scores import Scores, score_submission
from tasks_data.base.errors import InputError
from tasks_data.readers.archives import is_clutter, open_folder
from tasks_data.readers.documents import parse_json
from tasks_data.reference import Reference, parse_reference

MAX_FILE_BYTES = 64 * 2**20

_TOLERANCE = 1e-9
"""For sums that another machine rounds differently."""


@dataclass(frozen=True)
class Verification:
    """`fingerprint` is the SHA-256 of the list of checksums, so it identifies the archive."""

    results: ResultsRecord
    fingerprint: str
    problems: list[str]


def verify_archive(path: Path) -> Verification:
    """`path` is the zip, or the folder that it was unpacked into."""
    with open_folder(path) as folder:
        files = _Files(_find_root(folder, path))
        results = parse_json(files.read(RECORD_FILE), ResultsRecord, RECORD_FILE)
        problems = [*_checksum_problems(files), *_rendering_problems(files, results)]
        for phase in results.phases:
            try:
                found = list(_phase_problems(files, phase))
            except InputError as error:
                found = [str(error)]
            problems += [f"{phase.title}: {problem}" for problem in found]
        return Verification(results, files.digests.get(CHECKSUMS_FILE, ""), problems)


class _Files:
    """Reads only the archive's own files, whatever paths its record names."""

    def __init__(self, root: Path) -> None:
        found = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        self._paths = {p.as_posix(): root / p for p in found if not any(map(is_clutter, p.parts))}
        self.digests = {name: hashlib.sha256(self.read(name)).hexdigest() for name in self._paths}

    def read(self, name: str) -> bytes:
        if name not in self._paths:
            raise InputError(f"{name} is missing.")
        if self._paths[name].stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 2**20} MB.")
        return self._paths[name].read_bytes()


def _find_root(folder: Path, path: Path) -> Path:
    found = list(folder.glob(RECORD_FILE)) or list(folder.glob(f"*/{RECORD_FILE}"))
    if len(found) != 1:
        raise InputError(f"{path} is no results.zip: it must have one {RECORD_FILE}.")
    return found[0].parent


def _checksum_problems(files: _Files) -> Iterator[str]:
    if CHECKSUMS_FILE not in files.digests:
        yield f"{CHECKSUMS_FILE} is missing."
        return
    lines = files.read(CHECKSUMS_FILE).decode(errors="replace").splitlines()
    listed = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    for name in sorted({*listed, *files.digests} - {CHECKSUMS_FILE}):
        if name not in listed:
            yield f"{name} was added."
        elif name not in files.digests:
            yield f"{name} is missing."
        elif listed[name] != files.digests[name]:
            yield f"{name} was changed: its checksum differs."


def _rendering_problems(files: _Files, results: ResultsRecord) -> Iterator[str]:
    try:
        made = render(results)
    except OverflowError:
        yield f"{RECORD_FILE} has a number or a date that is out of range."
        return
    for name, text in made.items():
        if files.digests.get(name) != hashlib.sha256(text.encode()).hexdigest():
            yield f"{name} does not say what {RECORD_FILE} says."
    known = {RECORD_FILE, CHECKSUMS_FILE, *made}
    for phase in results.phases:
        known.update(task.reference for task in phase.tasks if task.reference)
        known.update(
            path for entry in phase.entries for path in _value_paths(phase, entry).values()
        )
    for name in sorted(files.digests.keys() - known):
        yield f"{name} is no part of the results."


def _value_paths(phase: PhaseRecord, entry: EntryRecord) -> dict[str, str]:
    return {t.name: f"{entry.values}/{t.name}.predict" for t in phase.tasks if entry.values}


def _phase_problems(files: _Files, phase: PhaseRecord) -> Iterator[str]:
    ranked = phase.ranked
    if [entry.rank for entry in ranked] != list(range(1, len(ranked) + 1)):
        yield "The ranks do not count up from 1."
    references = {}
    for task in (task for task in phase.tasks if task.reference):
        references[task.name] = parse_reference(files.read(str(task.reference)), task.name)
        if files.digests[str(task.reference)] != task.reference_sha256:
            yield f"The reference data of {task.name} does not have its published hash."
    exact = {}
    for entry in phase.entries:
        if references and not entry.is_outdated:
            scores = _recompute(files, phase, entry, references)
            exact[entry.rank] = scores.average
            yield from _score_problems(entry, scores)
    for ahead, behind in pairwise(ranked):
        first, second = (exact.get(each.rank, each.score) for each in (ahead, behind))
        is_late_tie = bool(exact) and first == second and ahead.submitted_at > behind.submitted_at
        if second - first > _TOLERANCE or is_late_tie:
            yield f"{behind.team} should rank ahead of {ahead.team}."


def _recompute(
    files: _Files, phase: PhaseRecord, entry: EntryRecord, references: Mapping[str, Reference]
) -> Scores:
    values = {
        task: parse_json(files.read(path), dict[str, float], path)
        for task, path in _value_paths(phase, entry).items()
    }
    return score_submission(references, values)


def _score_problems(entry: EntryRecord, scores: Scores) -> Iterator[str]:
    pairs = {f"on {task}": (entry.tasks.get(task), score) for task, score in scores.tasks.items()}
    for where, (stated, computed) in {"in all": (entry.score, scores.average), **pairs}.items():
        if stated is None or not math.isclose(stated, computed, abs_tol=0.005 + _TOLERANCE):
            yield f"{entry.team} is given {stated} {where}, and its values score {computed:.2f}."
