"""Checks a team's upload and queues it. Pages and the API both call `admit`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import PureWindowsPath
from typing import IO, TypeVar

import structlog
from sqlalchemy import bindparam, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction
from competition.access.lookup import load_tasks
from competition.access.roles import (
    OPERATOR,
    require_team,
    visible_phase,
)
from competition.access.team_sentences import TeamSentence
from competition.accounts.trust import require_trusted
from competition.base.errors import NotAllowed, OverQuota, RequestError
from competition.base.text import clean_name, derive_name, format_utc
from competition.infrastructure.database import lock, lock_shared
from competition.infrastructure.platform import Platform
from competition.infrastructure.rate_limit import RateLimit
from competition.infrastructure.store import digest_of
from competition.queue.environments import environment_of
from competition.queue.frameworks import assign_framework, trial_task
from competition.queue.scheduling import schedule_if_ready
from competition.queue.stages import open_evaluation
from competition.statistics.publication import published_at, revise_after_runs
from competition.tables import Charge, Competition, Evaluation, Kind, Phase, Submission, Team, User
from competition.teams.quota import Quota, deadline_of, quota_of
from competition.teams.rules import has_rules_to_accept
from ingestion_program.contract.missing_packages import require_bundled
from ingestion_program.contract.reading import read_upload
from ingestion_program.contract.requirements import REQUIREMENTS_FILE
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework

T = TypeVar("T")

_DUPLICATES = (
    select(Submission.id)
    .filter_by(**{name: bindparam(name) for name in ("phase_id", "team_id", "framework")})
    .where(Submission.digest.in_(bindparam("digests", expanding=True)))
    .join(Evaluation)
    .where(
        Evaluation.is_official, Evaluation.verdict.is_(None) | (Evaluation.verdict == Verdict.OK)
    )
    .order_by(Submission.id)
)

log = structlog.get_logger()


@dataclass(frozen=True)
class Upload:
    """An uploaded file. Without a `name`, the submission is named after the file.

    `framework` is used for files that state none.
    """

    content: IO[bytes]
    filename: str
    name: str = ""
    framework: Framework | None = None


@dataclass(frozen=True)
class Admission:
    """The result of `admit`.

    For files that the team has sent before, for the same framework, `is_new` is false and
    `submission_id` is that of the earlier submission.
    """

    submission_id: int
    is_new: bool


def admit(
    platform: Platform, user: User, slug: str, phase_slug: str, upload: Upload, now: datetime
) -> Admission:
    """Record an upload, or raise an `InputError` and record only that it was attempted.

    `now` is when it had arrived. It waits for as long as the database is busy. If the phase has
    been published since it arrived, it counts all the same, through a revision.
    """
    with platform.reading() as session:
        phase = visible_phase(session, user, slug, phase_slug)
        team = require_team(session, user, phase.competition)
        _require_open(session, team, phase, deadline_of(session, team, phase), now)
        if error := rules_error(session, user, phase.competition):
            raise error
    require_trusted(platform, user)
    limit = RateLimit("uploads by your team", platform.settings.uploads_per_hour)
    _retry_while_busy(lambda: limit.spend(platform, team.id))
    name = derive_name(PureWindowsPath(upload.filename).name) or "Unnamed"
    if upload.name.strip():
        name = clean_name(upload.name, "A submission's name")
    files = read_upload(upload.content, upload.filename)
    stated, archive, competition = files.framework, files.to_zip(), phase.competition
    if REQUIREMENTS_FILE in files.files:
        with platform.reading() as session:
            phase = visible_phase(session, user, slug, phase_slug)
            framework = assign_framework(session, phase, stated, upload.framework)
            environment = environment_of(session, framework)
        if environment:
            require_bundled(files, environment)
    # The same files may have come before in a zip that has no executable bits, as Windows makes.
    without_bits = SubmissionFiles(files.files).to_zip() if files.executables else archive
    digests = {digest_of(archive), digest_of(without_bits)}

    def record() -> Admission:
        with platform.writing() as session:
            lock_shared(session, Competition, competition.id)
            lock(session, Team, require_team(session, user, competition).id)
            phase = visible_phase(session, user, slug, phase_slug)
            team = require_team(session, user, phase.competition)
            load_tasks(session, phase)
            quota = quota_of(session, team, phase, now)
            _require_open(session, team, phase, quota.closes_at, now)
            if error := _tasks_error(phase):
                raise error
            framework = assign_framework(session, phase, stated, upload.framework)
            if earlier := _find_duplicate(session, team.id, phase, digests, framework):
                return Admission(earlier, is_new=False)
            if error := _quota_error(phase, quota):
                raise error
            submission = Submission(
                phase=phase,
                team=team,
                user_id=user.id,
                name=name,
                # Stored only now, so that the store keeps no file of a refused upload.
                digest=platform.store.add_bytes(archive),
                framework=framework,
                submitted_at=now,
                charge=Charge.RESERVED,
            )
            kind = Kind.TRIAL if trial_task(phase, framework) else Kind.SCORED
            enqueue(session, submission, kind)
            if phase.is_published:
                _request_revision(session, submission, team)
        log.info("submission admitted", submission=submission.id, team=team.id, phase=phase.id)
        return Admission(submission.id, is_new=True)

    return _retry_while_busy(record)


def upload_error(team: Team, phase: Phase, quota: Quota, now: datetime) -> RequestError | None:
    """The error that a new upload by this team would get now, if any."""
    closed = _closed_error(team, phase, quota.closes_at, now, phase.is_finished)
    return closed or _tasks_error(phase) or _quota_error(phase, quota)


def rules_error(session: Session, user: User, competition: Competition) -> RequestError | None:
    if not has_rules_to_accept(session, user, competition):
        return None
    return NotAllowed(
        "The rules have changed. Accept them on the Rules page, or with "
        "`pgdl join --accept-rules`, before you upload."
    )


def _find_duplicate(
    session: Session, team_id: int, phase: Phase, digests: Collection[str], framework: Framework
) -> int | None:
    """The team's submission of these files on this framework, unless it ended without a score."""
    same = {"team_id": team_id, "phase_id": phase.id, "framework": framework}
    return session.scalar(_DUPLICATES, same | {"digests": list(digests)})


def enqueue(session: Session, submission: Submission, kind: Kind) -> None:
    """Save a new submission, and create and schedule its first evaluation."""
    session.add(submission)
    session.flush()
    schedule_if_ready(session, open_evaluation(session, submission, kind))


def _request_revision(session: Session, submission: Submission, team: Team) -> None:
    """Request a revision of the published ranking, for an upload that had arrived in time."""
    phase = lock(session, Phase, submission.phase_id)
    revise_after_runs(phase, TeamSentence.SCORED_LATE.format(team=team.name))
    AuditedTransaction(session, OPERATOR, phase.competition).record(
        TeamSentence.ADMITTED_LATE.format(id=submission.id, team=team.name, phase=phase.title)
    )


def _retry_while_busy(write: Callable[[], T]) -> T:
    """Retry a write whenever SQLite's lock times out. PostgreSQL waits for locks by itself."""
    while True:
        try:
            return write()
        except OperationalError as error:
            if getattr(error.orig, "sqlite_errorname", None) != "SQLITE_BUSY":
                raise
            log.warning("an upload waits for the database")


def _require_open(
    session: Session, team: Team, phase: Phase, closes_at: datetime | None, now: datetime
) -> None:
    was_over = phase.is_finished and (published_at(session, phase) or now) <= now
    if error := _closed_error(team, phase, closes_at, now, was_over):
        raise error


def _closed_error(
    team: Team, phase: Phase, closes_at: datetime | None, now: datetime, is_over: bool
) -> RequestError | None:
    if team.disqualified:
        return NotAllowed(f"Your team is disqualified: {team.disqualified}")
    if not phase.takes_uploads:
        return NotAllowed(f"{phase.title} takes no uploads. The organizers carry entries into it.")
    if not phase.has_opened(now):
        return NotAllowed(f"{phase.title} opens on {format_utc(phase.opens_at)}.")
    if closes_at and closes_at <= now:
        return NotAllowed(f"{phase.title} closed on {format_utc(closes_at)}.")
    if is_over:
        return NotAllowed(f"{phase.title} is over: its results are published.")
    return None


def _tasks_error(phase: Phase) -> RequestError | None:
    return None if phase.scored_tasks else NotAllowed(f"{phase.title} has no tasks yet.")


def _quota_error(phase: Phase, quota: Quota) -> RequestError | None:
    if quota.left == 0:
        return OverQuota(
            f"Your team has no submission left in {phase.title}: "
            f"the limit is {phase.max_submissions}."
        )
    if quota.is_out_of_slot_hours:
        return OverQuota(
            f"Your team has used its computing time in {phase.title}: "
            f"the limit is {phase.max_slot_hours:g} slot hours."
        )
    if quota.left_today == 0:
        return OverQuota(
            f"Your team has no submission left today: the limit is "
            f"{phase.max_submissions_per_day} a day. The next day starts on "
            f"{format_utc(quota.renews_at)}."
        )
    return None
