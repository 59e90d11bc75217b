"""Signing in and out, by Flask-Security over the accounts that `competition` keeps."""

from datetime import timedelta
from typing import Any

from flask import Flask
from flask_security import MailUtil, Security, SQLAlchemySessionUserDatastore, UserMixin
from werkzeug.local import LocalProxy

from competition.accounts import PASSWORD_FORM
from competition.tables import User
from web.context import records


class Account(User, UserMixin):  # type: ignore[misc]
    """A row of `users`, with the methods that Flask-Security calls."""


class _LowerCaseMail(MailUtil):
    def normalize(self, email: str) -> str:
        return super().normalize(email.strip()).lower()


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
    session: Any = LocalProxy(records)
    no_roles: Any = None
    accounts = SQLAlchemySessionUserDatastore(session, Account, no_roles)
    Security(app, accounts, mail_util_cls=_LowerCaseMail)
