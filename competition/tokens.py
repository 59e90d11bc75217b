"""API tokens. Only a token's hash is kept, so it is shown once."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.accounts import find_user
from competition.names import clean_name
from competition.platform import Platform
from competition.tables import ApiToken, User


def issue_token(platform: Platform, email: str, name: str) -> str:
    token = f"pgdl_{secrets.token_urlsafe(32)}"
    with platform.writing() as session:
        user = find_user(session, email)
        session.add(
            ApiToken(user=user, name=clean_name(name, "A token's name"), digest=_digest(token))
        )
    return token


def token_owner(session: Session, token: str) -> User | None:
    return session.scalar(
        select(User).join(ApiToken).where(ApiToken.digest == _digest(token), User.active)
    )


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
