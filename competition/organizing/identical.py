"""Finds the programs that several teams have sent, ignoring comments and layout."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.access.roles import organized_competition
from competition.tables import Phase, Submission, Team, User
from ingestion_program.contract.fingerprint import fingerprint
from starting_kit.catalog import measure_names, measure_path, sample_path
from tasks_data.runtime.frameworks import Framework


@dataclass(frozen=True)
class Copy:
    submission_id: int
    team: str
    phase: str
    submitted_at: datetime


@dataclass(frozen=True)
class IdenticalProgram:
    """One program's submissions, the earliest first."""

    teams: list[str]
    submissions: list[Copy]


def identical_programs(session: Session, viewer: User, slug: str) -> list[IdenticalProgram]:
    """Over all phases. The starting kit's own programs are left out, since everyone has them."""
    in_competition = Team.competition_id == organized_competition(session, viewer, slug).id
    shared = (
        select(Submission.fingerprint)
        .join(Team)
        .where(in_competition, Submission.fingerprint.not_in(_kit_fingerprints()))
        .group_by(Submission.fingerprint)
        .having(func.count(Submission.team_id.distinct()) > 1)
        .correlate(None)
    )
    groups = defaultdict(list)
    for key, submission_id, team, phase, submitted_at in session.execute(
        select(
            Submission.fingerprint, Submission.id, Team.name, Phase.slug, Submission.submitted_at
        )
        .join(Team)
        .join(Phase)
        .where(in_competition, Submission.fingerprint.in_(shared))
        .order_by(Submission.submitted_at, Submission.id)
    ):
        groups[key].append(Copy(submission_id, team, phase, submitted_at))
    return [
        IdenticalProgram(list(dict.fromkeys(copy.team for copy in copies)), copies)
        for copies in groups.values()
    ]


def count_uncompared(session: Session, viewer: User, slug: str) -> int:
    """How many submissions still await the fingerprint that a worker computes."""
    competition = organized_competition(session, viewer, slug)
    waiting = select(func.count(Submission.id)).filter_by(fingerprint=None).join(Team)
    return session.execute(waiting.filter_by(competition_id=competition.id)).scalar_one()


@cache
def _kit_fingerprints() -> list[str]:
    samples = (sample_path(framework) / "complexity.py" for framework in Framework)
    paths = (*samples, *map(measure_path, measure_names()))
    return [fingerprint({path.name: path.read_bytes()}) for path in paths]
