"""Changes an account's address. On a site with mail, a link to the new one confirms it first."""

from contextlib import suppress

from itsdangerous import BadData, URLSafeTimedSerializer
from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError

from competition.accounts.logins import Proof, require_owner
from competition.accounts.signup import BY_ADDRESS, LINK_LIFETIME, revealing_addresses
from competition.accounts.trust import is_unsandboxed
from competition.base.email_addresses import mailable_email
from competition.base.errors import Conflict, RequestError
from competition.infrastructure.notices import add_notice
from competition.infrastructure.platform import Platform
from competition.infrastructure.rate_limit import RateLimit
from competition.tables import Event, Mail, MutedTopic, User

LINK_PATH = "/account/address/"

_BY_ACCOUNT = RateLimit("changes of your address", 10)


def change_email(platform: Platform, user: User, email: str, proof: Proof) -> bool:
    """Change the address, or mail the link that does. True if it has changed already.

    Giving the present address confirms it.
    """
    email = mailable_email(email)
    require_owner(platform, user, proof)
    _BY_ACCOUNT.spend(platform, user.id)
    if platform.settings.smtp_url:
        BY_ADDRESS.spend(platform, email)
        with platform.writing() as session:
            add_notice(session, Event.ADDRESS_LINK, subject_id=user.id, email=email)
        return False
    if email != user.email:
        with revealing_addresses(
            platform, proof.client, "That address cannot be used. Try another"
        ):
            _set_email(platform, user, email, is_confirmed=False)
    return True


def link_path(platform: Platform, user: User, email: str) -> str:
    return LINK_PATH + _signer(platform, user).dumps(email)


def read_link(platform: Platform, user: User, token: str) -> str:
    """The new address. The link works only for the account that asked for it."""
    with suppress(BadData):
        return str(_signer(platform, user).loads(token, int(LINK_LIFETIME.total_seconds())))
    raise RequestError("This link has expired, has been used, or is for another account.")


def follow_link(platform: Platform, user: User, token: str) -> None:
    # Without a sandbox a confirmed account may run code, so mail alone must not confirm one.
    may_confirm = user.is_confirmed or user.is_invited or not is_unsandboxed(platform)
    _set_email(platform, user, read_link(platform, user, token), is_confirmed=may_confirm)


def _set_email(platform: Platform, user: User, email: str, *, is_confirmed: bool) -> None:
    try:
        with platform.writing() as session:
            row = session.get_one(User, user.id)
            old, was_confirmed = row.email, row.is_confirmed
            # So that it may still upload where there is no sandbox.
            row.is_invited |= was_confirmed
            row.email, row.is_confirmed = email, is_confirmed
            if email == old:
                return
            row.former_emails = [*row.former_emails, old]
            own_topics = select(MutedTopic.topic).filter_by(email=old)
            session.execute(
                delete(MutedTopic).filter_by(email=email).where(MutedTopic.topic.in_(own_topics))
            )
            for table in (MutedTopic, Mail):
                session.execute(update(table).filter_by(email=old).values(email=email))
            if was_confirmed:
                add_notice(session, Event.ADDRESS_CHANGED, subject_id=user.id, email=old)
    except IntegrityError:
        raise Conflict(f"{email} already has an account.") from None


def _signer(platform: Platform, user: User) -> URLSafeTimedSerializer:
    salt = f"new address of {user.fs_uniquifier} {user.email}"
    return URLSafeTimedSerializer(platform.secret_key, salt=salt)
