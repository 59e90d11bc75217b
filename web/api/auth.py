"""Authenticates API requests by the header `Authorization: Bearer TOKEN`."""

from typing import NoReturn

from apiflask import HTTPError, HTTPTokenAuth

from competition.accounts.tokens import token_owner
from competition.tables import User
from web.context import db_session

auth = HTTPTokenAuth()


@auth.verify_token
def _verify(token: str) -> User | None:
    # Even where a token is optional, a wrong one is refused rather than ignored.
    user = token_owner(db_session(), token) if token else None
    if token and user is None:
        _raise_unauthorized("This API token is not valid.")
    return user


@auth.error_processor
def _missing(_error: HTTPError) -> NoReturn:
    _raise_unauthorized("Send an API token in the header Authorization: Bearer TOKEN.")


def _raise_unauthorized(message: str) -> NoReturn:
    raise HTTPError(401, message, headers={"WWW-Authenticate": "Bearer"})
