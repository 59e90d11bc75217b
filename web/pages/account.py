"""A person's own account: API tokens and the password."""

from flask import render_template
from flask.typing import ResponseReturnValue

from competition.accounts.logins import change_password
from competition.accounts.tokens import issue_token, revoke_token, tokens_of
from web.context import client_address, current_user, db_session, fresh_db_session, platform
from web.login import sign_in
from web.pages.forms import flash_and_redirect, show_errors_on, signed_in_blueprint, text

blueprint = signed_in_blueprint("account", "/account")


@blueprint.get("")
def show(new_token: str | None = None) -> str:
    tokens = tokens_of(fresh_db_session() if new_token else db_session(), current_user())
    return render_template("accounts/account.html", tokens=tokens, new_token=new_token)


@blueprint.post("/tokens")
@show_errors_on(show)
def create_token() -> str:
    return show(issue_token(platform(), current_user().email, text("name")))


@blueprint.post("/tokens/<int:token_id>/revoke")
@show_errors_on(show)
def revoke(token_id: int) -> ResponseReturnValue:
    revoke_token(platform(), current_user(), token_id)
    return flash_and_redirect("The token is revoked.", ".show")


@blueprint.post("/password")
@show_errors_on(show)
def password() -> ResponseReturnValue:
    change_password(platform(), current_user(), text("current"), text("password"), client_address())
    sign_in(current_user())
    return flash_and_redirect("Your password is changed.", ".show")
