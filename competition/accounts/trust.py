"""Who may upload to a site that has no sandbox, where an upload runs as the worker's user.

Only invited and confirmed accounts may, and a worker without a sandbox runs no other's code.
Meanwhile only the site's secret sign-up key invites an account, and only an administrator confirms.
"""

import hmac

from competition.base.errors import NotAllowed
from competition.infrastructure.platform import Platform
from competition.infrastructure.read_cache import site_state
from competition.tables import User


def is_unsandboxed(platform: Platform) -> bool:
    """Whether the site's own setting, or any live worker, has no sandbox.

    The setting covers the time before the site's worker has started.
    """
    if platform.settings.sandbox == "none":
        return True
    with platform.reading() as session:
        return site_state(session).has_unsandboxed_worker


def signup_key(platform: Platform) -> str:
    """The secret in the sign-up link. It is derived from the site's secret key."""
    return hmac.new(platform.secret_key.encode(), b"sign-up key", "sha256").hexdigest()[:32]


def signup_path(platform: Platform) -> str:
    return f"/register?key={signup_key(platform)}"


def is_valid_signup_key(platform: Platform, key: str) -> bool:
    """Whether this is the site's sign-up key. It is valid only while the site has no sandbox."""
    is_match = hmac.compare_digest(key.encode(errors="replace"), signup_key(platform).encode())
    return is_match and is_unsandboxed(platform)


def require_trusted(platform: Platform, user: User) -> None:
    """On a site without a sandbox, raise `NotAllowed` unless the user is invited or confirmed."""
    if not (user.is_confirmed or user.is_invited) and is_unsandboxed(platform):
        raise NotAllowed(
            "This site has no sandbox, so it runs only the code of people whom its owner has "
            "invited. Ask for its secret sign-up link, and open that while you are signed in."
        )
