"""The authors of a submission, who stay the same whoever joins or leaves its team afterwards."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import bindparam, select, union
from sqlalchemy.orm import Session

from competition.tables import Membership, Submission, User

_WAS_MEMBER = (
    (Membership.team_id == Submission.team_id)
    & (Membership.approved_at <= Submission.submitted_at)
    & (Membership.left_at.is_(None) | (Membership.left_at > Submission.submitted_at))
)
_IS_WANTED = Submission.id.in_(bindparam("ids", expanding=True))
_PAIRS = union(
    select(Submission.id.label("submission_id"), Submission.user_id).where(_IS_WANTED),
    select(Submission.id, Membership.user_id).join(Membership, _WAS_MEMBER).where(_IS_WANTED),
).subquery()
_AUTHORS = (
    select(_PAIRS.c.submission_id, User).join(User, User.id == _PAIRS.c.user_id).order_by(User.id)
)


def authors_of(session: Session, submission_ids: Collection[int]) -> dict[int, list[User]]:
    """By submission, its uploader and the others who were in the team at that time."""
    authors = defaultdict(list)
    for submission_id, user in session.execute(_AUTHORS, {"ids": list(submission_ids)}):
        authors[submission_id].append(user)
    return authors
