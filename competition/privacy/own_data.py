"""Zips what the site has stored of one person, as far as they may see it."""

from typing import Any

from pydantic_core import to_json
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from competition.access.roles import is_visible
from competition.access.visibility import visibility_of
from competition.accounts.identities import identities_of
from competition.accounts.preferences import wanted_topics
from competition.accounts.tokens import tokens_of
from competition.base.download import Download, Member, zipped
from competition.infrastructure.store import FileStore
from competition.results.reports import summarize
from competition.tables import (
    Competition,
    Invitation,
    Membership,
    Organizer,
    Submission,
    User,
)


def download_own_data(session: Session, store: FileStore, user: User) -> Download:
    """`account.json`, and the files of each submission that the user uploaded."""
    own = (
        select(Submission).filter_by(user_id=user.id).options(selectinload(Submission.evaluations))
    )
    submissions = session.scalars(own.order_by(Submission.id)).all()
    memberships = session.scalars(select(Membership).filter_by(user_id=user.id))
    organized = select(Competition.slug).join(Organizer).filter_by(user_id=user.id)
    accepted = select(Competition.slug).join(Invitation).filter_by(user_id=user.id)
    document = {
        **_fields(user, "name email former_emails is_confirmed is_admin created_at"),
        "mail_topics": wanted_topics(session, user.email),
        "tokens": [_fields(token, "name created_at") for token in tokens_of(session, user)],
        "identities": [
            _fields(i, "issuer subject created_at") for i in identities_of(session, user)
        ],
        "organizes": session.scalars(organized).all(),
        "invited_to": session.scalars(accepted).all(),
        "teams": [_team(membership) for membership in memberships],
        "submissions": [_submission(session, user, each) for each in submissions],
    }
    members: list[Member] = [("account.json", [to_json(document, indent=1)])]
    members += [
        (f"submissions/{each.id}.zip", store.stream(each.digest))
        for each in submissions
        if each.carried_from_id is None
    ]
    return zipped("pgdl-account.zip", members)


def _team(membership: Membership) -> dict[str, Any]:
    team = membership.team
    is_member = membership.is_approved and membership.left_at is None
    return {
        "competition": team.competition.slug,
        "team": team.name,
        "method": team.method if is_member else None,
        **_fields(membership, "is_approved joined_at left_at rules_version rules_accepted_at"),
    }


def _submission(session: Session, user: User, submission: Submission) -> dict[str, Any]:
    """Someone who has left the team gets their upload, and none of its results."""
    phase = submission.phase
    visibility = visibility_of(session, user, phase, as_participant=True)
    about = {"competition": phase.competition.slug, "phase": phase.slug}
    if is_visible(session, user, phase.competition) and visibility.can_open(submission.team_id):
        return about | vars(summarize(submission, visibility)) | {"method": submission.method}
    return about | _fields(submission, "id submitted_at framework")


def _fields(row: object, names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names.split()}
