"""The authors of a submission, who stay the same whoever joins or leaves its team afterwards."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import select, union
from sqlalchemy.orm import Session

from competition.tables import Membership, Submission, User


def authors_of(session: Session, submission_ids: Collection[int]) -> dict[int, list[User]]:
    """By submission, its uploader and the others who were in the team at that time."""
    was_member = (
        (Membership.team_id == Submission.team_id)
        & (Membership.approved_at <= Submission.submitted_at)
        & (Membership.left_at.is_(None) | (Membership.left_at > Submission.submitted_at))
    )
    wanted = Submission.id.in_(submission_ids)
    pairs = union(
        select(Submission.id.label("submission_id"), Submission.user_id).where(wanted),
        select(Submission.id, Membership.user_id).join(Membership, was_member).where(wanted),
    ).subquery()
    authors = defaultdict(list)
    for submission_id, user in session.execute(
        select(pairs.c.submission_id, User).join(User, User.id == pairs.c.user_id).order_by(User.id)
    ):
        authors[submission_id].append(user)
    return authors
