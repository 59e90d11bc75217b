"""For organizers: the submissions, the teams' members, and each person's best score, as CSV."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from competition.access.audit import record_download
from competition.access.roles import organized_competition
from competition.base.csv_export import to_csv
from competition.base.download import Download
from competition.infrastructure.platform import Platform
from competition.organizing.entrants import select_teams
from competition.statistics.ranking import (
    IS_OUTDATED,
    AnyRow,
    published_submissions,
    rankable_submissions,
)
from competition.tables import (
    Competition,
    Evaluation,
    Invitation,
    Membership,
    Phase,
    Role,
    Submission,
    Team,
    User,
)

_SUBMISSION_COLUMNS: dict[str, Any] = {
    "id": Submission.id,
    "phase": Phase.slug,
    "team": Team.name,
    "name": Submission.name,
    "uploader": User.email,
    "submitted_at": Submission.submitted_at,
    "framework": Submission.framework,
    "verdict": Evaluation.verdict,
    "score": Evaluation.score,
    "standard_error": Evaluation.standard_error,
    "seconds": Evaluation.seconds,
    "is_outdated": IS_OUTDATED,
    "is_baseline": Submission.team_id.is_(None),
    "is_picked": Submission.is_picked,
    "carried_from": Submission.carried_from_id,
    "disqualified": Submission.disqualified,
    "team_disqualified": Team.disqualified,
    "sha256": Submission.digest,
}


def submissions_csv(session: Session, platform: Platform, viewer: User, slug: str) -> Download:
    competition = organized_competition(session, viewer, slug)
    rows = session.execute(
        select(*_SUBMISSION_COLUMNS.values())
        .select_from(Submission)
        .join(Phase)
        .join(Evaluation, Submission.evaluations)
        .outerjoin(Team, Submission.team)
        .outerjoin(User, User.id == Submission.user_id)
        .where(Phase.competition_id == competition.id, Evaluation.is_official)
        .order_by(Submission.id)
    )
    content = to_csv(list(_SUBMISSION_COLUMNS), rows)
    record_download(platform, viewer, competition, "Exported the list of submissions.")
    return Download(f"{slug}-submissions.csv", [content])


def participants_csv(session: Session, platform: Platform, viewer: User, slug: str) -> Download:
    """The participants as a CSV file, with former members, who may be authors of entries."""
    competition = organized_competition(session, viewer, slug)
    rows = [
        (
            team.name,
            member.user.name,
            member.user.email,
            member.is_approved,
            member.joined_at,
            team.disqualified,
            member.left_at,
        )
        for team in session.scalars(select_teams(competition))
        for member in (*team.members, *team.former_members)
    ]
    header = ("team", "name", "email", "approved", "joined_at", "disqualified", "left_at")
    record_download(platform, viewer, competition, "Exported the participants' addresses.")
    return Download(f"{slug}-participants.csv", [to_csv(header, rows)])


def people_csv(session: Session, platform: Platform, viewer: User, slug: str) -> Download:
    """A row for each person who has registered or is invited, with or without a score.

    A person's scores are those of their team, and those that earlier teams had when they left.
    """
    competition = organized_competition(session, viewer, slug)
    by_user = defaultdict(list)
    memberships = select(Membership).filter_by(competition_id=competition.id)
    for each in session.scalars(
        memberships.options(selectinload(Membership.team)).order_by(Membership.id)
    ):
        by_user[each.user].append(each)
    scores = [_scores_by_team(session, phase) for phase in competition.phases]
    rows = [
        [user.name, user.email, its[-1].team.name, _status(its[-1])]
        + [cell for by_team in scores for cell in _best(by_team, its)]
        for user, its in by_user.items()
    ]
    blank = [None] * 3 * len(scores)
    rows += [
        [*person, None, "invited", *blank] for person in _invited(session, competition, by_user)
    ]
    header = ["name", "email", "team", "status"] + [
        f"{phase.slug} {what}"
        for phase in competition.phases
        for what in ("best_score", "submitted_at", "submission")
    ]
    record_download(platform, viewer, competition, "Exported every person's best score.")
    rows.sort(key=lambda row: row[1])
    return Download(f"{slug}-people.csv", [to_csv(header, rows)])


def _scores_by_team(session: Session, phase: Phase) -> dict[int, list[AnyRow]]:
    """The scores that count, best first. In a published phase those are the published ones."""
    counting = published_submissions(phase) if phase.is_published else rankable_submissions(phase)
    columns = (Evaluation.score, Submission.submitted_at, Submission.id, Submission.team_id)
    by_team = defaultdict(list)
    for row in session.execute(counting.with_only_columns(*columns, maintain_column_froms=True)):
        by_team[row.team_id].append(row)
    return by_team


def _best(by_team: dict[int, list[AnyRow]], memberships: list[Membership]) -> tuple[Any, ...]:
    own = (
        row
        for each in memberships
        if each.is_approved
        for row in by_team.get(each.team_id, ())
        if each.left_at is None or row.submitted_at < each.left_at
    )
    best = min(own, key=lambda row: (-row.score, row.submitted_at), default=None)
    return tuple(best)[:3] if best else (None, None, None)


def _status(membership: Membership) -> str:
    if membership.left_at:
        return "left"
    if membership.team.disqualified:
        return "disqualified"
    return "member" if membership.is_approved else "awaiting approval"


def _invited(
    session: Session, competition: Competition, registered: Iterable[User]
) -> Iterator[tuple[str | None, str]]:
    """The names and addresses of those who are invited and have never had a team."""
    known = {user.email for user in registered}
    invitations = select(Invitation).filter_by(competition_id=competition.id, role=Role.PARTICIPANT)
    for each in session.scalars(invitations):
        name, email = (each.user.name, each.user.email) if each.user else (None, each.email)
        if email not in known:
            known.add(email)
            yield name, email
