"""The caller's account and tokens."""

from datetime import datetime

from pydantic import BaseModel

from api_models.accounts import Account
from api_models.base import ResponseModel
from competition.accounts.tokens import issue_token, revoke_token, tokens_of
from competition.base.paging import Paged, Paging
from competition.tables import ApiToken, User
from web.api.routing import Routes, caller
from web.context import db_session, platform

routes = Routes("account")


class Token(ResponseModel):
    id: int
    name: str
    created_at: datetime


class NewToken(BaseModel):
    name: str


class Secret(ResponseModel):
    token: str


@routes.get("/me", gives=Account)
def me() -> User:
    """Read whose token this is."""
    return caller()


@routes.get("/tokens", lists=Token)
def list_tokens(paging: Paging) -> Paged[ApiToken]:
    """List your tokens."""
    return paging.of_list(tokens_of(db_session(), caller()))


@routes.post("/tokens", takes=NewToken, gives=Secret, status=201)
def create_token(body: NewToken) -> Secret:
    """Create a token. It is shown only now."""
    return Secret(token=issue_token(platform(), caller().email, body.name))


@routes.delete("/tokens/<int:token_id>")
def revoke(token_id: int) -> None:
    """Revoke one of your tokens."""
    revoke_token(platform(), caller(), token_id)
