"""Keeps tasks' code and unconfirmed, uninvited accounts away from workers without a sandbox."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from competition.base.errors import RequestError
from competition.tables import Evaluation, Submission, TaskRun, TaskVersion, User
from tasks_data.base.errors import listing

IS_UNTRUSTED = exists().where(User.id == Submission.user_id, ~User.is_confirmed, ~User.is_invited)
"""A submission that may run only in a sandbox."""
HAS_TASK_CODE = exists().where(TaskVersion.id == TaskRun.task_version_id, TaskVersion.has_code)
"""A task run that may run only in a sandbox."""


def needs_sandbox(session: Session, submission_id: int) -> bool:
    found = select(Submission.id).where(Submission.id == submission_id, IS_UNTRUSTED)
    return session.scalar(found) is not None


def require_no_untrusted_work(session: Session) -> None:
    """Raise if untrusted uploads are waiting. They may be from when the site had a sandbox."""
    waiting = session.scalars(
        select(Submission.id)
        .join(Evaluation)
        .where(Evaluation.verdict.is_(None), IS_UNTRUSTED)
        .distinct()
        .order_by(Submission.id)
    ).all()
    if waiting:
        raise RequestError(
            "Without a sandbox, these submissions by unconfirmed accounts would run as you: "
            f"{listing(waiting)}. Run them in a sandbox, cancel them, or give their authors the "
            "secret sign-up link."
        )
