"""Who may upload to a site that has no sandbox, where an upload runs as the worker's user.

Only invited and confirmed accounts may, and a worker without a sandbox runs no other's code.
Meanwhile only the site's secret sign-up key invites an account, and only an administrator confirms.
"""

import hmac

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from competition.base.errors import NotAllowed, Refusal
from competition.infrastructure.platform import Platform
from competition.queue.heartbeats import live_fleet
from competition.tables import Evaluation, Submission, User
from tasks_data.base.errors import listing

IS_UNTRUSTED = exists().where(User.id == Submission.user_id, ~User.is_confirmed, ~User.is_invited)
"""A submission that may run only in a sandbox."""


def is_unsandboxed(platform: Platform) -> bool:
    """By the site's own setting, which holds before its worker is up, or by any live worker's."""
    with platform.reading() as session:
        return platform.settings.sandbox == "none" or live_fleet(session).has_unsandboxed_worker


def signup_key(platform: Platform) -> str:
    return hmac.new(platform.secret_key.encode(), b"sign-up key", "sha256").hexdigest()[:32]


def signup_path(platform: Platform) -> str:
    return f"/register?key={signup_key(platform)}"


def opens_signup(platform: Platform, key: str) -> bool:
    is_right = hmac.compare_digest(key.encode(errors="replace"), signup_key(platform).encode())
    return is_right and is_unsandboxed(platform)


def require_trusted(platform: Platform, user: User) -> None:
    if not (user.is_confirmed or user.is_invited) and is_unsandboxed(platform):
        raise NotAllowed(
            "This site has no sandbox, so it runs only the code of people whom its owner has "
            "invited. Ask for its secret sign-up link, and open that while you are signed in."
        )


def needs_sandbox(session: Session, submission_id: int) -> bool:
    found = select(Submission.id).where(Submission.id == submission_id, IS_UNTRUSTED)
    return session.scalar(found) is not None


def require_no_untrusted_work(session: Session) -> None:
    """For a worker without a sandbox to start: such uploads may be from when there was one."""
    waiting = session.scalars(
        select(Submission.id)
        .join(Evaluation)
        .where(Evaluation.verdict.is_(None), IS_UNTRUSTED)
        .distinct()
        .order_by(Submission.id)
    ).all()
    if waiting:
        raise Refusal(
            "Without a sandbox, these submissions by unconfirmed accounts would run as you: "
            f"{listing(waiting)}. Run them in a sandbox, cancel them, or give their authors the "
            "secret sign-up link."
        )
