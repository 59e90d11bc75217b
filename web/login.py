"""Sessions, by Flask-Login: which account a cookie stands for, and signing in and out."""

import re

from flask import Flask, g, session, url_for
from flask_login import LoginManager, UserMixin, login_user, logout_user
from sqlalchemy import bindparam, select

from competition.accounts.logins import Proof
from competition.accounts.users import MIN_PASSWORD_LENGTH
from competition.tables import User
from web.context import AS_PARTICIPANT, client_address, db_session, fresh_db_session, now

SIGNED_IN_AT = "signed in at"

# Browsers read `//` as the start of another host, take `\` for `/`, and drop tabs and line breaks.
_LOCAL_URL = re.compile(r"/(?!/)[^\\\x00-\x20\x7f]*")
_ACTIVE_USER = select(User).where(User.fs_uniquifier == bindparam("login_id"), User.active)


class _Login(UserMixin):
    """A signed-in account. Its id changes with the password, which ends its other sessions."""

    def __init__(self, user: User) -> None:
        self.user, self.id = user, user.fs_uniquifier


def install(app: Flask) -> None:
    manager = LoginManager(app, add_context_processor=False)
    manager.login_view = "login.form"
    manager.login_message = "Sign in to see that page."
    manager.user_loader(_load_login)
    app.jinja_env.globals["min_password_length"] = MIN_PASSWORD_LENGTH


def sign_in(user: User) -> None:
    """Start a session. The row is read again, because this request may have set its password."""
    user_id = user.id
    login_user(_Login(fresh_db_session().get_one(User, user_id)))
    session[SIGNED_IN_AT] = now()


def proof(password: str) -> Proof:
    return Proof(password, client_address(), session.get(SIGNED_IN_AT))


def sign_out() -> None:
    """End the session. Its CSRF token goes too, so the browser's next user gets another."""
    logout_user()
    session.pop(AS_PARTICIPANT, None)
    session.pop("csrf_token", None)
    g.pop("csrf_token", None)


def local_url_or_home(url: str) -> str:
    """A redirect's target from untrusted input: `url` if it is a path on this site."""
    return url if _LOCAL_URL.fullmatch(url) else url_for("home.front")


def _load_login(login_id: str) -> _Login | None:
    user = db_session().scalar(_ACTIVE_USER, {"login_id": login_id})
    return _Login(user) if user else None
