"""Creates and finds accounts, and sets their passwords. Addresses are case-insensitive."""

import hmac
import json
import secrets
import unicodedata
from typing import Final

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerifyMismatchError
from sqlalchemy import ColumnElement, Text, cast, delete, or_, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from competition.base.email_addresses import clean_email, mailable_email
from competition.base.errors import Conflict, NotFound, RequestError
from competition.base.text import clean_name
from competition.infrastructure.platform import Platform
from competition.tables import ApiToken, Identity, User

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 128
PASSWORD_FORM: Final = "NFKD"


def create_user(
    platform: Platform,
    email: str,
    name: str,
    password: str,
    *,
    is_admin: bool = False,
    is_confirmed: bool = True,
    is_invited: bool = False,
) -> User:
    """Raises `Conflict`, and changes nothing, if the address has an account."""
    user = User(
        email=mailable_email(email),
        name=clean_name(name, "A name"),
        password=_hash_password(password),
        is_admin=is_admin,
        is_confirmed=is_confirmed,
        is_invited=is_invited,
    )
    try:
        with platform.writing() as session:
            session.add(user)
    except IntegrityError:
        raise Conflict(f"{user.email} already has an account.") from None
    return user


def reset_password(
    platform: Platform, email: str, password: str, *, by_mail: bool = False, by_owner: bool = False
) -> User:
    """Set a new password, and end the account's sessions, reset links and API tokens.

    Unless it is `by_owner`, its identities go too, as whoever had the account before may have
    connected them. `by_mail` also confirms the address.
    """
    hashed = _hash_password(password)
    with platform.writing() as session:
        user = find_user(session, email)
        user.password, user.fs_uniquifier = hashed, secrets.token_hex(16)
        user.is_confirmed |= by_mail
        for table in (ApiToken,) if by_owner else (ApiToken, Identity):
            session.execute(delete(table).filter_by(user_id=user.id))
    return user


def rename_user(platform: Platform, user: User, name: str) -> None:
    with platform.writing() as session:
        session.get_one(User, user.id).name = clean_name(name, "A name")


def invite_user(platform: Platform, user: User) -> None:
    with platform.writing() as session:
        session.get_one(User, user.id).is_invited = True


def has_password(user: User, password: str) -> bool:
    """Whether this is the user's password."""
    try:
        return PasswordHasher().verify(
            user.password, unicodedata.normalize(PASSWORD_FORM, password)
        )
    except (InvalidHashError, UnicodeEncodeError, VerifyMismatchError):
        return False


def address_hash(platform: Platform, email: str) -> str:
    """What a deleted account keeps of an address: enough to recognize it, and not to read it."""
    return hmac.new(platform.secret_key.encode(), email.encode(), "sha256").hexdigest()


def had_address(platform: Platform, email: str) -> ColumnElement[bool]:
    """The condition that an account has given this address up, or was deleted with it."""
    stored = cast(User.former_emails, Text)
    forms = (email, address_hash(platform, email))
    return or_(*(stored.contains(json.dumps(each), autoescape=True) for each in forms))


def find_user(session: Session, email: str) -> User:
    user = session.scalar(select(User).filter_by(email=clean_email(email)))
    if user is None:
        raise NotFound(f"No account has the address {email}.")
    return user


def _hash_password(password: str) -> str:
    password = unicodedata.normalize(PASSWORD_FORM, password)
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise RequestError(
            f"A password needs {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters."
        )
    return PasswordHasher().hash(password)
