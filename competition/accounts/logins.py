"""Limits on guessing passwords. They are the same for an address that has no account."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from competition.accounts.users import has_password, reset_password
from competition.base.email_addresses import clean_email
from competition.base.errors import RequestError
from competition.infrastructure.platform import Platform
from competition.infrastructure.rate_limit import RateLimit, refund
from competition.tables import User

_QUARTER = timedelta(minutes=15)
# One client meets the first long before the last, so it cannot lock the owner out.
_BY_BOTH = RateLimit("wrong passwords", 10, _QUARTER)
_BY_CLIENT = RateLimit("wrong passwords from your network", 100, _QUARTER)
_BY_ACCOUNT = RateLimit("wrong passwords for this address", 100)


def attempt_login(
    platform: Platform, email: str, client: str, is_right: Callable[[], bool]
) -> bool:
    """Raises `TooOften` without asking `is_right`. Only failures count."""
    with suppress(RequestError):
        email = clean_email(email)
    attempts = (
        _BY_BOTH.spend(platform, (email, client)),
        _BY_CLIENT.spend(platform, client),
        _BY_ACCOUNT.spend(platform, email),
    )
    if not is_right():
        return False
    refund(platform, *attempts)
    return True


def change_password(platform: Platform, user: User, old: str, new: str, client: str) -> None:
    if not attempt_login(platform, user.email, client, lambda: has_password(user, old)):
        raise RequestError("The current password is wrong.")
    reset_password(platform, user.email, new)
