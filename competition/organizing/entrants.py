"""Organizers' decisions about people and teams."""

from collections.abc import Iterable, Sequence

from pydantic import Field
from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session, selectinload

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import organized_competition
from competition.access.team_sentences import TeamSentence
from competition.base.errors import Conflict, NotFound, RequestError
from competition.base.paging import Paged, Paging
from competition.base.text import clean_reason
from competition.infrastructure.platform import Platform
from competition.organizing.judging import restore_to_ranking
from competition.queue.advancing import rescore
from competition.queue.stages import cancel_official
from competition.specs.competition import GrantSettings
from competition.specs.fields import Count, StrictModel
from competition.specs.methods import Method
from competition.statistics.publication import public_reason, revise_now
from competition.tables import (
    UNFINISHED,
    Competition,
    Evaluation,
    Event,
    Grant,
    Invitation,
    Membership,
    Phase,
    Submission,
    Team,
    User,
)
from competition.teams.membership import approve_membership, end_membership, set_team_name
from competition.teams.methods import set_method
from tasks_data.base.names import name_key


class TeamQuery(Paging):
    """`search` is part of a team's name, or of a member's name or address."""

    search: str = Field(default="", max_length=200)


class Approval(StrictModel):
    """The ids of the registrations to approve."""

    members: list[Count] = Field(max_length=2000)


def list_teams(session: Session, viewer: User, slug: str, query: TeamQuery) -> Paged[Team]:
    """A page of the teams. Those with a member who awaits approval come first."""
    competition = organized_competition(session, viewer, slug)
    teams = select_teams(competition)
    if wanted := name_key(query.search):
        # Compared here, as SQLite folds the case of ASCII letters only.
        people = (
            select(Team.id, Team.name, User.name, User.email).join_from(Team, Membership).join(User)
        )
        rows = session.execute(people.where(Team.competition_id == competition.id))
        found = {key for key, *texts in rows if any(wanted in name_key(text) for text in texts)}
        teams = teams.where(Team.id.in_(found))
    return query.of_query(session, teams)


def pending_members(session: Session, competition: Competition) -> Sequence[Membership]:
    """The registrations that await approval, the oldest first."""
    waiting = (
        select(Membership)
        .options(selectinload(Membership.team))
        .filter_by(competition_id=competition.id, is_approved=False, left_at=None)
    )
    return session.scalars(waiting.order_by(Membership.id)).all()


def list_grants(session: Session, viewer: User, slug: str, paging: Paging) -> Paged[Grant]:
    """A page of the teams' extensions and extra submissions, by phase and then by team."""
    competition = organized_competition(session, viewer, slug)
    return paging.of_query(
        session,
        select(Grant)
        .join(Phase)
        .join(Team)
        .where(Team.competition_id == competition.id, Team.name_key.is_not(None))
        .where((Grant.extra_submissions > 0) | Grant.closes_at.is_not(None))
        .options(selectinload(Grant.team))
        .order_by(Phase.position, Team.name_key),
    )


def find_team(session: Session, viewer: User, slug: str, team_id: int) -> Team:
    teams = select_teams(organized_competition(session, viewer, slug))
    team = session.scalar(teams.where(Team.id == team_id))
    if team is None:
        raise NotFound(f"There is no team {team_id}.")
    return team


def approve_members(platform: Platform, actor: User, slug: str, member_ids: Iterable[int]) -> int:
    """Approve all of these registrations or none, and return how many had been waiting."""
    with audited_transaction(platform, actor, slug) as transaction:
        members = [_find_member(transaction, member_id) for member_id in dict.fromkeys(member_ids)]
        waiting = [member for member in members if not member.is_approved]
        for member in waiting:
            approve_membership(transaction.session, member)
            transaction.record(_about(member, TeamSentence.APPROVED))
            transaction.tell(Event.APPROVED, member.id)
    return len(waiting)


def rename_team(platform: Platform, actor: User, slug: str, team_id: int, name: str) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        set_team_name(transaction, find_team(transaction.session, actor, slug, team_id), name)


def describe_team(platform: Platform, actor: User, slug: str, team_id: int, method: Method) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        team = find_team(transaction.session, actor, slug, team_id)
        set_method(transaction, team, method, is_own=False)


def remove_member(platform: Platform, actor: User, slug: str, member_id: int) -> None:
    """Remove a member from a team, or decline a registration. Their invitation ends too."""
    with audited_transaction(platform, actor, slug) as transaction:
        member = _find_member(transaction, member_id)
        end_membership(transaction.session, member)
        transaction.session.execute(
            delete(Invitation).filter_by(
                competition_id=member.competition_id, user_id=member.user_id
            )
        )
        transaction.record(_about(member, TeamSentence.REMOVED))


def disqualify_team(platform: Platform, actor: User, slug: str, team_id: int, reason: str) -> None:
    """Take a team off every leaderboard, and cancel its unfinished runs. It sees the reason."""
    with audited_transaction(platform, actor, slug) as transaction:
        team = find_team(transaction.session, actor, slug, team_id)
        is_busy = Submission.evaluations.any(
            Evaluation.is_official & Evaluation.state.in_(UNFINISHED)
        )
        for submission in transaction.session.scalars(
            select(Submission).filter_by(team=team).where(is_busy)
        ).all():
            cancel_official(transaction.session, submission)
        team.disqualified = clean_reason(reason)  # Last: a slot locks in this order too.
        why = public_reason(TeamSentence.PUBLICLY_DISQUALIFIED.format(team=team.name), reason)
        for phase in transaction.competition.phases:
            revise_now(transaction.session, phase, why)
        transaction.record(
            TeamSentence.DISQUALIFIED.format(team=team.name, reason=team.disqualified)
        )
        transaction.tell(Event.TEAM_JUDGED, team.id)
    rescore(platform)


def reinstate_team(
    platform: Platform, actor: User, slug: str, team_id: int, reason: str = ""
) -> None:
    """Undo a team's disqualification. `reason` is public, in a published ranking's revision."""
    with audited_transaction(platform, actor, slug) as transaction:
        team = find_team(transaction.session, actor, slug, team_id)
        if team.disqualified:
            team.disqualified = None
            transaction.record(TeamSentence.REINSTATED.format(team=team.name))
            transaction.tell(Event.TEAM_JUDGED, team.id)
            why = public_reason(TeamSentence.PUBLICLY_REINSTATED.format(team=team.name), reason)
            for phase in transaction.competition.phases:
                restore_to_ranking(transaction, phase, Submission.team_id == team.id, why)
    rescore(platform)


def grant(
    platform: Platform,
    actor: User,
    slug: str,
    team_id: int,
    phase_slug: str,
    settings: GrantSettings,
) -> None:
    """Set a team's extra submissions and deadline in a phase. This replaces any earlier grant."""
    with audited_transaction(platform, actor, slug) as transaction:
        team = find_team(transaction.session, actor, slug, team_id)
        phase = phase_of(transaction.competition, phase_slug)
        row = next((row for row in team.grants if row.phase_id == phase.id), None)
        if row is None:
            row = Grant(phase_id=phase.id, extra_submissions=0)
            team.grants.append(row)
        _require_effect(phase, row, settings)
        if row.closes_at != settings.closes:
            transaction.session.flush()
            transaction.tell(Event.DEADLINE_EXTENDED, row.id)
        transaction.update_grant(
            row,
            team.name,
            phase,
            extra_submissions=settings.extra_submissions,
            closes_at=settings.closes,
        )


def _require_effect(phase: Phase, row: Grant, settings: GrantSettings) -> None:
    """Raise if the grant would give the team nothing that it can use."""
    deadline = settings.closes if settings.closes != row.closes_at else None
    if phase.is_finished and (deadline or settings.extra_submissions > row.extra_submissions):
        raise Conflict(f"The results of {phase.title} are published, so it takes no more uploads.")
    if deadline and not phase.takes_uploads:
        raise Conflict(f"{phase.title} takes no uploads, so it has no deadline to extend.")
    if deadline and not phase.has_closed(deadline):
        raise RequestError(f"A team's deadline must be later than the close of {phase.title}.")


def select_teams(competition: Competition) -> Select[Team]:
    """The teams with their members and grants. Those that await an approval come first."""
    return (
        select(Team)
        .where(Team.competition_id == competition.id, Team.name_key.is_not(None))
        .options(*map(selectinload, (Team.members, Team.former_members, Team.grants)))
        .order_by(Team.members.any(~Membership.is_approved).desc(), Team.name_key)
    )


def _find_member(transaction: AuditedTransaction, member_id: int) -> Membership:
    member = transaction.session.get(Membership, member_id)
    if member is None or member.competition_id != transaction.competition.id or member.left_at:
        raise NotFound(f"There is no member {member_id}.")
    return member


def _about(member: Membership, sentence: TeamSentence) -> str:
    return sentence.format(email=member.user.email, team=member.team.name)
