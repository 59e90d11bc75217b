"""API tokens. Only a token's hash is stored, so the token can be shown only once."""

import hashlib
import secrets
from collections.abc import Sequence

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from competition.accounts.users import find_user
from competition.base.errors import NotFound
from competition.base.text import clean_name
from competition.infrastructure.platform import Platform
from competition.tables import ApiToken, User

_OWNER = select(User).join(ApiToken).where(ApiToken.digest == bindparam("digest"), User.active)


def issue_token(platform: Platform, email: str, name: str) -> str:
    token = f"pgdl_{secrets.token_urlsafe(32)}"
    with platform.writing() as session:
        user = find_user(session, email)
        session.add(
            ApiToken(user=user, name=clean_name(name, "A token's name"), digest=_digest(token))
        )
    return token


def tokens_of(session: Session, user: User) -> Sequence[ApiToken]:
    return session.scalars(select(ApiToken).filter_by(user_id=user.id).order_by(ApiToken.id)).all()


def revoke_token(platform: Platform, user: User, token_id: int) -> None:
    with platform.writing() as session:
        deletion = delete(ApiToken).filter_by(id=token_id, user_id=user.id)
        if session.scalar(deletion.returning(ApiToken.id)) is None:
            raise NotFound(f"You have no token {token_id}.")


def token_owner(session: Session, token: str) -> User | None:
    """The active user whose token this is, if there is one."""
    return session.scalar(_OWNER, {"digest": _digest(token)})


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
