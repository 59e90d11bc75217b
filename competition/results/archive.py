"""Gathers the published results for `results.zip`. It is the same for everyone who gets it.

It is read as a visitor reads the leaderboards, so it has nothing that those hide.
"""

import io
import json
import threading
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from zipfile import ZipFile

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.access.roles import visible_competition
from competition.access.visibility import visibility_of
from competition.base.download import Download
from competition.base.errors import NotFound
from competition.base.pin import describe
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import digest_of
from competition.queue.values import Counts, count_values
from competition.results.entries import Entry
from competition.results.leaderboard import leaderboard
from competition.statistics.publication import published_ranking
from competition.tables import (
    Competition,
    Evaluation,
    Membership,
    ModelRun,
    Phase,
    Submission,
    TaskRun,
    TaskVersion,
    User,
)
from competition.tasks.exposure import download_limits
from scoring_program.archive.record import (
    CHECKSUMS_FILE,
    EntryRecord,
    PhaseRecord,
    ResultsRecord,
    TaskRecord,
)
from scoring_program.archive.writing import write_archive
from tasks_data.storage.layout import REFERENCE_FILE

_CACHED_ARCHIVES = 4

_Data = dict[str, Callable[[], bytes]]
"""The released files by path. They are read only if the archive has to be built."""

_built: dict[str, bytes] = {}
_building = threading.Lock()


def download_results(
    session: Session, platform: Platform, viewer: User | None, slug: str
) -> Download:
    competition, data = visible_competition(session, viewer, slug), _Data()
    phases = [phase for phase in competition.phases if phase.is_published]
    if not phases:
        raise NotFound(f"{competition.title} has published no results yet.")
    site, records = (
        platform.settings.public_url,
        [_phase_record(session, platform, phase, data) for phase in phases],
    )
    results = ResultsRecord(
        slug=slug,
        title=competition.title,
        url=f"{site}/competitions/{slug}/" if site else None,
        authors=competition.citation_authors,
        phases=records,
        **_participation(session, competition, max(p.revisions[-1].created_at for p in records)),
    )
    # The record names each revision, whose values never change, so it identifies the archive.
    key = digest_of(results.model_dump_json().encode())
    with _building:
        if key not in _built:
            _built[key] = write_archive(results, {path: read() for path, read in data.items()})
            for old in list(_built)[:-_CACHED_ARCHIVES]:
                del _built[old]
        return Download("results.zip", [_built[key]])


def results_fingerprint(
    session: Session, platform: Platform, viewer: User | None, slug: str
) -> str:
    """What `pgdl verify` prints for the archive as it is now."""
    content = b"".join(download_results(session, platform, viewer, slug).chunks)
    with ZipFile(io.BytesIO(content)) as archive:
        return digest_of(archive.read(CHECKSUMS_FILE))


def _participation(session: Session, competition: Competition, until: datetime) -> dict[str, int]:
    counts = (func.count(column.distinct()) for column in (Membership.team_id, Membership.user_id))
    approved = (
        select(*counts)
        .filter_by(competition_id=competition.id)
        .where(Membership.approved_at <= until)
    )
    return dict(zip(("teams", "people"), session.execute(approved).one(), strict=True))


def _phase_record(session: Session, platform: Platform, phase: Phase, data: _Data) -> PhaseRecord:
    board, ranking = leaderboard(session, None, phase), published_ranking(session, phase)
    assert ranking, "a published phase has one"
    versions = [session.get_one(TaskVersion, key) for key in ranking.versions]
    versions.sort(key=lambda version: version.task.shown_name)
    is_open, folder = _shares_values(session, phase, versions), f"phases/{phase.slug}"
    tasks = []
    for version in versions:
        name, digest = version.task.shown_name, version.manifest["reference"]
        reference = f"{folder}/reference_data/{name}/{REFERENCE_FILE}"
        tasks.append(
            TaskRecord(
                name=name,
                sha256=digest_of(json.dumps(version.manifest, sort_keys=True).encode()),
                reference_sha256=digest,
                chance_95=board.task_chance_95[name],
                reference=reference if is_open else None,
            )
        )
        if is_open:
            data[reference] = partial(platform.store.read, digest)
    entries = _entry_records(session, board.rows)
    for place, (row, entry) in enumerate(zip(board.rows, entries, strict=True), 1):
        if is_open and not row.is_outdated:
            entry.values = (
                f"{folder}/values/{f'rank-{row.rank}' if row.rank else f'baseline-{place}'}"
            )
            for version in versions:
                path = f"{entry.values}/{version.task.shown_name}.predict"
                data[path] = partial(_values, session, row.evaluation_id, version.id)
    counts = select(func.count(Submission.team_id.distinct()), func.count(Submission.team_id))
    teams, submissions = session.execute(counts.filter_by(phase_id=phase.id)).one()
    return PhaseRecord.model_validate(
        {
            "slug": phase.slug,
            "title": phase.title,
            "opens": phase.opens_at,
            "closes": phase.closes_at,
        }
        | {"time_limit_seconds": phase.time_limit_seconds, "memory_limit_mb": phase.memory_limit_mb}
        | {"teams": teams, "submissions": submissions, "tasks": tasks, "entries": entries}
        | {"chance_95": board.chance_95, "revisions": board.revisions, "records": board.records}
    )


def _shares_values(session: Session, phase: Phase, versions: Sequence[TaskVersion]) -> bool:
    """Whether all of these tasks' answers and values are public. A score needs every one."""
    visibility = visibility_of(session, None, phase)
    if not all(map(visibility.sees_others_values_on, versions)):
        return False
    places = ((phase.competition_id, phase.id, version.task.name) for version in versions)
    return download_limits(session).withheld.isdisjoint(places)


def _entry_records(session: Session, rows: Sequence[Entry]) -> list[EntryRecord]:
    keys = [row.evaluation_id for row in rows]
    code = select(Evaluation.id, Submission.digest).join(Submission).where(Evaluation.id.in_(keys))
    digests = dict(session.execute(code).all())
    runtimes = count_values(session, Evaluation.id.in_(keys))
    copied = EntryRecord.model_fields.keys() - {"runtime", "code_sha256", "values"}
    return [
        EntryRecord(
            **{name: getattr(row, name) for name in copied},
            runtime=_usual_runtime(row, runtimes[row.evaluation_id]),
            code_sha256=digests[row.evaluation_id],
            values=None,
        )
        for row in rows
    ]


def _usual_runtime(row: Entry, counts: Counts) -> str:
    """That of most of its values. Only a score from before the phase had a pin can mix several."""
    described = [(count, describe(profile)) for profile, count in counts.items()]
    return max(described)[1] if described else row.framework.label


def _values(session: Session, evaluation_id: int, version_id: int) -> bytes:
    found = select(ModelRun.model, ModelRun.value).join(TaskRun)
    rows = session.execute(found.filter_by(evaluation_id=evaluation_id, task_version_id=version_id))
    return json.dumps(dict(rows.all()), indent=1, sort_keys=True).encode()
