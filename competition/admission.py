"""The one door by which submissions come in."""

from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.database import lock, share
from competition.errors import NotAllowed, OverQuota, Refusal
from competition.lookup import find_competition, find_phase
from competition.names import MAX_NAME_LENGTH, clean_name
from competition.platform import Platform
from competition.queue.release import release_if_ready
from competition.queue.stages import open_evaluation
from competition.quota import Quota, quota_of
from competition.tables import Charge, Competition, Kind, Phase, Submission, Team, User
from competition.teams import team_of
from ingestion_program.submission import read_submission, read_upload


def admit(
    platform: Platform,
    user: User,
    competition_slug: str,
    phase_slug: str,
    upload: IO[bytes],
    filename: str,
    now: datetime,
) -> int:
    """Record an upload and return its id, or raise an `InputError` and record nothing."""
    with platform.reading() as session:
        # Refuse early, so that the store keeps no file of a refused upload.
        phase = find_phase(session, competition_slug, phase_slug)
        team = _require_team(session, user, phase)
        _require_room(session, team, phase, now)
    digest = platform.store.add_bytes(read_upload(upload, filename).to_zip())
    with platform.writing() as session:
        share(session, Competition, phase.competition_id)
        phase = find_phase(session, competition_slug, phase_slug)
        team = lock(session, Team, team.id)
        _require_room(session, team, phase, now)
        submission = Submission(
            phase=phase,
            team=team,
            user_id=user.id,
            name=PureWindowsPath(filename).name[:MAX_NAME_LENGTH],
            digest=digest,
            submitted_at=now,
            charge=Charge.RESERVED,
        )
        _enqueue(session, submission, Kind.TRIAL if phase.competition.public_tasks else Kind.SCORED)
    return submission.id


def enter_baseline(
    platform: Platform, competition_slug: str, phase_slug: str, name: str, path: Path
) -> int:
    """Enter a measure for comparison, unless the phase has a baseline of that name already."""
    name = clean_name(name, "A baseline's name")
    digest = platform.store.add_bytes(read_submission(path).to_zip())
    with platform.writing() as session:
        lock(session, Competition, find_competition(session, competition_slug).id)
        phase = find_phase(session, competition_slug, phase_slug)
        baseline = session.scalar(select(Submission).filter_by(phase=phase, team=None, name=name))
        if baseline is None:
            baseline = Submission(
                phase=phase,
                name=name,
                digest=digest,
                submitted_at=datetime.now(UTC),
                charge=Charge.FREE,
            )
            _enqueue(session, baseline, Kind.SCORED)
    return baseline.id


def obstacle(phase: Phase, quota: Quota, now: datetime) -> Refusal | None:
    """Why a team with this quota cannot upload to the phase now."""
    if not phase.has_opened(now):
        return NotAllowed(f"{phase.title} opens on {_spell(phase.opens_at)}.")
    if phase.closes_at and phase.has_closed(now):
        return NotAllowed(f"{phase.title} closed on {_spell(phase.closes_at)}.")
    if quota.left == 0:
        return OverQuota(
            f"Your team has no submission left in {phase.title}: "
            f"the limit is {phase.max_submissions}."
        )
    if quota.left_today == 0:
        return OverQuota(
            f"Your team has no submission left today: the limit is "
            f"{phase.max_submissions_per_day} a day. The next day starts on "
            f"{_spell(quota.renews_at)}."
        )
    return None


def _require_room(session: Session, team: Team, phase: Phase, now: datetime) -> None:
    if refusal := obstacle(phase, quota_of(session, team, phase, now), now):
        raise refusal


def _require_team(session: Session, user: User, phase: Phase) -> Team:
    team = team_of(session, user, phase.competition)
    if team is None:
        raise NotAllowed(f"Join {phase.competition.title} with a team before you upload.")
    return team


def _enqueue(session: Session, submission: Submission, kind: Kind) -> None:
    session.add(submission)
    session.flush()
    release_if_ready(session, open_evaluation(session, submission, kind))


def _spell(instant: datetime) -> str:
    return f"{instant:%Y-%m-%d at %H:%M:%S} UTC"
