"""Signing in and out, by Flask-Security over the accounts that `competition` keeps."""

from datetime import timedelta
from functools import partial
from typing import Any

from flask import Flask
from flask import session as cookie
from flask_login import user_logged_out
from flask_security import (
    LoginForm,
    MailUtil,
    Security,
    SQLAlchemySessionUserDatastore,
    UserMixin,
    login_user,
)
from werkzeug.local import LocalProxy

from competition.accounts.logins import attempt_login
from competition.accounts.users import MIN_PASSWORD_LENGTH, PASSWORD_FORM
from competition.tables import User
from web.context import AS_PARTICIPANT, client, db_session, fresh_db_session, platform


class Account(User, UserMixin):  # type: ignore[misc]
    """A row of `users`, with the methods that Flask-Security calls."""


class _LowerCaseMail(MailUtil):
    def normalize(self, email: str) -> str:
        return super().normalize(email.strip()).lower()


class _LimitedLogin(LoginForm):
    def validate(self, **options: Any) -> bool:
        is_right = partial(super().validate, **options)
        return attempt_login(platform(), str(self.email.data), client(), is_right)


def sign_in(user: User) -> None:
    user_id = user.id
    login_user(fresh_db_session().get_one(Account, user_id))


def _forget_view(_app: Flask, user: User) -> None:
    cookie.pop(AS_PARTICIPANT, None)


def install(app: Flask) -> None:
    app.config.update(
        SECURITY_API_ENABLED_METHODS=["session"],
        SECURITY_RETURN_GENERIC_RESPONSES=True,
        SECURITY_FRESHNESS=timedelta(-1),  # No page asks for the password again.
        SECURITY_MSG_GENERIC_AUTHN_FAILED=("The e-mail address or the password is wrong.", "error"),
        SECURITY_MSG_LOGIN=("Sign in to see that page.", "info"),
        # Plain Argon2, as `competition.accounts` writes it.
        SECURITY_PASSWORD_SINGLE_HASH={"argon2"},
        SECURITY_PASSWORD_NORMALIZE_FORM=PASSWORD_FORM,
    )
    user_logged_out.connect(_forget_view, app)
    session: Any = LocalProxy(db_session)
    no_roles: Any = None
    accounts = SQLAlchemySessionUserDatastore(session, Account, no_roles)
    Security(app, accounts, mail_util_cls=_LowerCaseMail, login_form=_LimitedLogin)
    app.jinja_env.globals["min_password_length"] = MIN_PASSWORD_LENGTH
