"""Signing up, and resetting a forgotten password.

On a site with mail, signing up and resetting a password are one request: it mails a link to the
address, so the response is the same whether or not the address has an account.

On a site without a sandbox, a new account needs the secret `key` instead, mail or no mail.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto

from itsdangerous import BadData, URLSafeTimedSerializer
from sqlalchemy import select

from competition.accounts.trust import is_unsandboxed, is_valid_signup_key
from competition.accounts.users import create_user, invite_user, reset_password
from competition.base.email_addresses import mailable_email
from competition.base.errors import Conflict, NotAllowed, RequestError
from competition.infrastructure.notices import add_notice
from competition.infrastructure.platform import Platform
from competition.infrastructure.rate_limit import RateLimit, refund
from competition.tables import Event, User

LINK_LIFETIME = timedelta(hours=1)
LINK_PATH = "/welcome/"
NEEDS_KEY = (
    "This site has no sandbox, so signing up needs its secret link. The command that started the "
    "site printed it, and administrators find it on their account page."
)

# A lecture hall may be one client.
_BY_CLIENT = RateLimit("requests for an account from your network", 1000)
BY_ADDRESS = RateLimit("messages to this address", 5)
_ADDRESSES_IN_USE = RateLimit("addresses from your network that were in use", 100)


@dataclass(frozen=True)
class Link:
    """The address that a mailed link was sent to, and whether it has an account."""

    email: str
    has_account: bool


class Method(Enum):
    """How someone can sign up. With `FORM` the address is not verified."""

    FORM = auto()
    MAIL = auto()
    KEY = auto()
    CLOSED = auto()


def method_for(platform: Platform, key: str) -> Method:
    """The sign-up method for a visitor who has this sign-up key, which may be empty."""
    if is_unsandboxed(platform):
        return Method.KEY if is_valid_signup_key(platform, key) else Method.CLOSED
    return Method.MAIL if platform.settings.smtp_url else Method.FORM


def sign_up(
    platform: Platform, email: str, name: str, password: str, client: str, key: str = ""
) -> User:
    """Create an unconfirmed account, where the method is `FORM` or `KEY`."""
    method = method_for(platform, key)
    if method is Method.CLOSED:
        raise NotAllowed(NEEDS_KEY)
    if method is Method.MAIL:
        raise NotAllowed("Ask for a link by mail to create your account.")
    _BY_CLIENT.spend(platform, client)
    with revealing_addresses(platform, client, "No account was created. Try signing in"):
        return create_user(
            platform, email, name, password, is_confirmed=False, is_invited=method is Method.KEY
        )


@contextmanager
def revealing_addresses(platform: Platform, client: str, advice: str) -> Iterator[None]:
    """Limit how often a client can learn from a `Conflict` that an address has an account."""
    attempt = _ADDRESSES_IN_USE.spend(platform, client)
    try:
        yield
    except Conflict:
        raise RequestError(f"{advice}, or ask the site's administrator.") from None
    except RequestError:
        refund(platform, attempt)
        raise
    refund(platform, attempt)


def invite_by_key(platform: Platform, user: User, key: str) -> None:
    """Mark an existing account as invited. It may date from when the site had a sandbox."""
    if not is_valid_signup_key(platform, key):
        raise NotAllowed("This sign-up link is not valid.")
    invite_user(platform, user)


def mail_link(platform: Platform, email: str, client: str) -> None:
    """Mail a link that creates an account for the address, or resets its password."""
    settings, email = platform.settings, mailable_email(email)
    if not settings.smtp_url:
        raise NotAllowed("This site sends no mail. Ask its administrator for a new password.")
    _BY_CLIENT.spend(platform, client)
    BY_ADDRESS.spend(platform, email)
    with platform.writing() as session:
        add_notice(session, Event.ACCOUNT_LINK, email=email)


def link_path(platform: Platform, email: str) -> tuple[str, bool]:
    """A new link's path, and whether the address has an account."""
    uniquifier = _find_uniquifier(platform, email)
    return LINK_PATH + _signer(platform).dumps([email, uniquifier]), uniquifier is not None


def read_link(platform: Platform, token: str) -> Link:
    """Verify a link's token. It works once, because using it changes `fs_uniquifier`."""
    try:
        email, uniquifier = _signer(platform).loads(
            token, max_age=int(LINK_LIFETIME.total_seconds())
        )
        if uniquifier == _find_uniquifier(platform, email):
            return Link(email, has_account=uniquifier is not None)
    except BadData:
        pass
    raise RequestError("This link has expired or has been used. Ask for a new one.")


def follow_link(platform: Platform, token: str, name: str, password: str) -> User:
    """Create the account, or give it a new password, in which case `name` is not used."""
    link, is_closed = read_link(platform, token), is_unsandboxed(platform)
    if link.has_account:
        return reset_password(platform, link.email, password, by_mail=not is_closed)
    if is_closed:
        raise NotAllowed(NEEDS_KEY)
    return create_user(platform, link.email, name, password)


def _find_uniquifier(platform: Platform, email: str) -> str | None:
    with platform.reading() as session:
        return session.scalar(select(User.fs_uniquifier).filter_by(email=email))


def _signer(platform: Platform) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(platform.secret_key, salt="mailed link")
