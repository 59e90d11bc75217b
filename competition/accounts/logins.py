"""Rate limits on wrong passwords. They also apply to an address that has no account."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from competition.accounts.users import has_password, reset_password
from competition.base.email_addresses import clean_email
from competition.base.errors import RequestError
from competition.infrastructure.platform import Platform
from competition.infrastructure.rate_limit import RateLimit, refund
from competition.tables import User

_PERIOD = timedelta(minutes=15)
# One client reaches the first limit long before the last, so it cannot lock the owner out.
_BY_ACCOUNT_AND_CLIENT = RateLimit("wrong passwords", 10, _PERIOD)
_BY_CLIENT = RateLimit("wrong passwords from your network", 100, _PERIOD)
_BY_ACCOUNT = RateLimit("wrong passwords for this address", 100)


def attempt_login(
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


def require_password(platform: Platform, user: User, password: str, client: str) -> None:
    """Raise unless this is the user's password or, where they have none, their address."""
    if not user.password:
        if password.strip().lower() != user.email:
            raise RequestError("Your account has no password. Give its e-mail address instead.")
    elif not attempt_login(platform, user.email, client, lambda: has_password(user, password)):
        raise RequestError("The current password is wrong.")


def change_password(platform: Platform, user: User, old: str, new: str, client: str) -> None:
    require_password(platform, user, old, client)
    reset_password(platform, user.email, new)
