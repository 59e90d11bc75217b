"""Checks passwords under rate limits, which also apply to an address that has no account."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from argon2 import PasswordHasher

from competition.accounts.users import find_user, has_password, reset_password
from competition.base.email_addresses import clean_email
from competition.base.errors import NotAllowed, RequestError
from competition.infrastructure.platform import Platform
from competition.infrastructure.rate_limit import RateLimit, refund
from competition.tables import User
from competition.tables.base import utc_now

RECENT_SIGN_IN = timedelta(minutes=10)

_PERIOD = timedelta(minutes=15)
# One client reaches the first limit long before the last, so it cannot lock the owner out.
_BY_ACCOUNT_AND_CLIENT = RateLimit("wrong passwords", 10, _PERIOD)
_BY_CLIENT = RateLimit("wrong passwords from your network", 100, _PERIOD)
_BY_ACCOUNT = RateLimit("wrong passwords for this address", 100)


def authenticate(platform: Platform, email: str, password: str, client: str) -> User | None:
    """The active account that has this address and password. Failures are rate-limited."""
    user = None
    with suppress(RequestError), platform.reading() as session:
        user = find_user(session, email)
    is_right = partial(_is_right_password, user, password)
    return user if _attempt_login(platform, email, client, is_right) else None


def _is_right_password(user: User | None, password: str) -> bool:
    if user is None or not user.password:
        PasswordHasher().hash(password)  # As slow as a check, so the time reveals no account.
        return False
    return has_password(user, password) and user.active


def _attempt_login(
    platform: Platform, email: str, client: str, check_password: Callable[[], bool]
) -> bool:
    """Call `check_password` and return its result. Only failures count against the limits.

    Over a limit, it raises `TooOften` without checking.
    """
    with suppress(RequestError):
        email = clean_email(email)
    attempts = (
        _BY_ACCOUNT_AND_CLIENT.spend(platform, (email, client)),
        _BY_CLIENT.spend(platform, client),
        _BY_ACCOUNT.spend(platform, email),
    )
    if not check_password():
        return False
    refund(platform, *attempts)
    return True


@dataclass(frozen=True)
class Proof:
    """What shows that an account's owner is at the keyboard, and not a stolen token or cookie.

    An account that has no password must have signed in within `RECENT_SIGN_IN`.
    """

    password: str = field(repr=False)
    client: str
    signed_in_at: datetime | None = None


def require_owner(platform: Platform, user: User, proof: Proof) -> None:
    if user.password:
        is_right = partial(has_password, user, proof.password)
        if not _attempt_login(platform, user.email, proof.client, is_right):
            raise RequestError("The current password is wrong.")
    elif proof.signed_in_at is None or utc_now() - proof.signed_in_at > RECENT_SIGN_IN:
        raise NotAllowed(
            "Your account has no password, so sign out and in again, and do this on its page "
            f"within {RECENT_SIGN_IN // timedelta(minutes=1)} minutes."
        )


def change_password(platform: Platform, user: User, proof: Proof, password: str) -> None:
    require_owner(platform, user, proof)
    reset_password(platform, user.email, password, by_owner=True)
