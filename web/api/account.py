"""The caller's account, mail and tokens."""

from datetime import datetime

from flask import Response
from pydantic import BaseModel

from api_models.accounts import Account
from api_models.base import ResponseModel
from competition.accounts.addresses import change_email
from competition.accounts.logins import Proof
from competition.accounts.preferences import choose_topics, wanted_topics
from competition.accounts.tokens import issue_token, revoke_token, tokens_of
from competition.accounts.users import rename_user
from competition.base.paging import Paged, Paging
from competition.privacy.deletion import delete_account
from competition.privacy.own_data import download_own_data
from competition.tables import ApiToken, Topic, User
from web.api.routing import NewName, Routes, caller
from web.context import client_address, db_session, fresh_db_session, platform
from web.transfers import send

routes = Routes("account")


class Token(ResponseModel):
    id: int
    name: str
    created_at: datetime


class NewToken(BaseModel):
    name: str


class Password(BaseModel):
    password: str

    def proof(self) -> Proof:
        return Proof(self.password, client_address())


class NewEmail(Password):
    email: str


class EmailChange(ResponseModel):
    is_changed: bool


class MailTopics(ResponseModel):
    topics: list[Topic]


class Secret(ResponseModel):
    token: str


@routes.get("/me", gives=Account)
def me() -> User:
    """Read whose token this is."""
    return caller()


@routes.put("/me", takes=NewName, gives=Account)
def rename(body: NewName) -> User:
    """Change your name."""
    rename_user(platform(), caller(), body.name)
    return fresh_db_session().get_one(User, caller().id)


@routes.put("/me/email", takes=NewEmail, gives=EmailChange)
def change_address(body: NewEmail) -> EmailChange:
    """Change your address. On a site with mail, that waits for the link that it is sent."""
    is_changed = change_email(platform(), caller(), body.email, body.proof())
    return EmailChange(is_changed=is_changed)


@routes.delete("/me", takes=Password)
def delete(body: Password) -> None:
    """Delete your account. Rankings keep its scores, anonymously."""
    delete_account(platform(), caller(), body.proof())


@routes.get("/me/data.zip", sends="application/zip")
def download_data() -> Response:
    """Download what the site has stored of you, with the files that you uploaded."""
    return send(download_own_data(db_session(), platform().store, caller()))


@routes.get("/me/mail", gives=MailTopics)
def get_mail_topics() -> MailTopics:
    """Read the topics on which you get mail."""
    return MailTopics(topics=wanted_topics(db_session(), caller().email))


@routes.put("/me/mail", takes=MailTopics)
def set_mail_topics(body: MailTopics) -> None:
    """Choose the topics on which you get mail."""
    choose_topics(platform(), caller().email, body.topics)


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
