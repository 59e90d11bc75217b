"""Which account a person gets who has signed in at an OpenID Connect provider.

An address joins an identity to an account only if both the provider and the site have verified it.
Otherwise anyone who could type that address on one side would get the account on the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from competition.accounts.signup import NEEDS_KEY
from competition.accounts.trust import is_unsandboxed
from competition.base.email_addresses import mailable_email
from competition.base.errors import Conflict, NotAllowed
from competition.base.text import derive_name
from competition.infrastructure.platform import Platform
from competition.tables import Identity, User

_CONNECT = "Sign in or sign up with a password, and connect it on your account page."


@dataclass(frozen=True)
class Claims:
    """What a provider says of a person. `email` is None unless it has verified the address."""

    issuer: str
    subject: str
    email: str | None
    name: str


def user_for(platform: Platform, claims: Claims) -> User:
    """The identity's account, which is found by its address or created if it has none yet."""
    may_sign_up = not is_unsandboxed(platform)
    try:
        with platform.writing() as session:
            if identity := _find(session, claims):
                return identity.user
            user = _user_by_address(session, claims, may_sign_up)
            session.add(Identity(user=user, issuer=claims.issuer, subject=claims.subject))
    except IntegrityError:
        raise Conflict("The account was created at the same moment. Sign in again.") from None
    return user


def connect(platform: Platform, user: User, claims: Claims) -> None:
    """Let a signed-in user sign in with this identity, whatever its address."""
    with platform.writing() as session:
        identity = _find(session, claims)
        if identity is None:
            session.add(Identity(user_id=user.id, issuer=claims.issuer, subject=claims.subject))
        elif identity.user_id != user.id:
            raise Conflict("That identity is connected to another account here.")


def disconnect(platform: Platform, user: User) -> None:
    if not user.password:
        raise Conflict("Choose a password first, or you could not sign in.")
    with platform.writing() as session:
        session.execute(delete(Identity).filter_by(user_id=user.id))


def identities_of(session: Session, user: User) -> Sequence[Identity]:
    return session.scalars(select(Identity).filter_by(user_id=user.id).order_by(Identity.id)).all()


def _find(session: Session, claims: Claims) -> Identity | None:
    return session.scalar(select(Identity).filter_by(issuer=claims.issuer, subject=claims.subject))


def _user_by_address(session: Session, claims: Claims, may_sign_up: bool) -> User:
    if claims.email is None:
        raise NotAllowed(f"The provider has not verified your e-mail address. {_CONNECT}")
    email = mailable_email(claims.email)
    if user := session.scalar(select(User).filter_by(email=email)):
        # An address that passed to someone else at the provider comes with another subject.
        has_other = any(each.issuer == claims.issuer for each in identities_of(session, user))
        if has_other or not user.is_confirmed:
            raise NotAllowed(f"An account here has {email}, and may be someone else's. {_CONNECT}")
        return user
    if not may_sign_up:
        raise NotAllowed(NEEDS_KEY)
    name = derive_name(claims.name) or derive_name(email.partition("@")[0])
    return User(email=email, name=name, password="", is_confirmed=True)
