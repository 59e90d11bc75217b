"""Stores and finds the descriptions of methods.

A submission takes each detail that it lacks from the one that it was carried from, and then from
its team.
"""

from collections.abc import Collection

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction
from competition.access.roles import require_team, visible_competition
from competition.access.team_sentences import TeamSentence
from competition.base.errors import Conflict, NotAllowed
from competition.infrastructure.platform import Platform
from competition.specs.methods import Method, MethodDetail
from competition.tables import Competition, Submission, Team, User

_METHODS = (
    select(Submission.id, Submission.method, Submission.carried_from_id, Team.method)
    .outerjoin(Team)
    .where(Submission.id.in_(bindparam("ids", expanding=True)))
)


def methods_of(session: Session, submission_ids: Collection[int]) -> dict[int, Method]:
    """Each submission's method, with what it inherits."""
    rows = session.execute(_METHODS, {"ids": list(submission_ids)}).all()
    sources = {source for _, _, source, _ in rows if source}
    inherited = methods_of(session, sources) if sources else {}
    return {
        key: Method.merged(own, inherited[source].column() if source else of_team)
        for key, own, source, of_team in rows
    }


def describe_own_team(platform: Platform, user: User, slug: str, method: Method) -> None:
    with platform.writing() as session:
        competition = visible_competition(session, user, slug)
        team = require_team(session, user, competition)
        transaction = AuditedTransaction(session, user, competition)
        set_method(transaction, team, method, is_own=True)


def set_method(
    transaction: AuditedTransaction, row: Team | Submission, method: Method, *, is_own: bool
) -> None:
    """Replace a method. Organizers may correct another's, but cannot give its consent."""
    before = Method.merged(row.method)
    if method.column() == before.column():
        return
    if is_own:
        _require_kept(transaction.competition, before, method)
    elif method.may_publish_code and not before.may_publish_code:
        raise NotAllowed("Only a team can consent to the publication of its code.")
    row.method = method.column()
    consent = f"{'with' if method.may_publish_code else 'without'} consent to publish its code"
    if isinstance(row, Team):
        transaction.record(TeamSentence.DESCRIBED.format(team=row.name, consent=consent))
    else:
        transaction.record(f"Described the method of submission {row.id}, {consent}.")


def describe_details(details: Collection[str]) -> str:
    """Such as "a description, affiliations and a link to a paper"."""
    *others, last = (MethodDetail(detail).label for detail in details)
    return f"{', '.join(others)} and {last}" if others else last


def _require_kept(competition: Competition, before: Method, after: Method) -> None:
    """Raise if the team takes back a required detail once results are published."""
    required = competition.required_details
    removed = [each for each in after.missing(required) if each not in before.missing(required)]
    if removed and any(phase.is_published for phase in competition.phases):
        raise Conflict(
            f"The published results require {describe_details(removed)}. "
            "Only the organizers can remove that."
        )
