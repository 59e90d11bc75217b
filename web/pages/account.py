"""A person's own account: name, address, password, mail, API tokens and data."""

from flask import Response, render_template
from flask.typing import ResponseReturnValue

from competition.accounts import addresses, identities, preferences
from competition.accounts.logins import change_password
from competition.accounts.tokens import issue_token, revoke_token, tokens_of
from competition.accounts.users import rename_user
from competition.privacy.deletion import delete_account
from competition.privacy.own_data import download_own_data
from competition.tables import Topic
from web.context import current_user, db_session, fresh_db_session, platform
from web.login import proof, sign_in, sign_out
from web.pages.forms import (
    flash_and_redirect,
    is_checked,
    show_errors_on,
    signed_in_blueprint,
    text,
)
from web.transfers import send

blueprint = signed_in_blueprint("account", "/account")


@blueprint.get("")
def show(new_token: str | None = None) -> str:
    tokens = tokens_of(fresh_db_session() if new_token else db_session(), current_user())
    return render_template(
        "accounts/account.html",
        tokens=tokens,
        new_token=new_token,
        topics=preferences.TOPIC_LABELS,
        wanted=preferences.wanted_topics(db_session(), current_user().email),
        identities=identities.identities_of(db_session(), current_user()),
    )


@blueprint.post("/name")
@show_errors_on(show)
def rename() -> ResponseReturnValue:
    rename_user(platform(), current_user(), text("full_name"))
    return flash_and_redirect("Your name is saved.", ".show")


@blueprint.post("/address")
@show_errors_on(show)
def change_address() -> ResponseReturnValue:
    if addresses.change_email(platform(), current_user(), text("email"), proof(text("current"))):
        return flash_and_redirect("Your address is saved.", ".show")
    return flash_and_redirect(
        "We have sent a link to that address. Open it within an hour.", ".show"
    )


@blueprint.get("/address/<token>")
def new_address(token: str) -> str:
    email = addresses.read_link(platform(), current_user(), token)
    return render_template("accounts/new_address.html", email=email)


@blueprint.post("/address/<token>")
@show_errors_on(show)
def confirm_address(token: str) -> ResponseReturnValue:
    addresses.follow_link(platform(), current_user(), token)
    return flash_and_redirect("Your address is saved.", ".show")


@blueprint.post("/mail")
def choose_mail() -> ResponseReturnValue:
    wanted = [topic for topic in Topic if is_checked(topic)]
    preferences.choose_topics(platform(), current_user().email, wanted)
    return flash_and_redirect("Your choice of mail is saved.", ".show")


@blueprint.post("/disconnect")
@show_errors_on(show)
def disconnect() -> ResponseReturnValue:
    identities.disconnect(platform(), current_user())
    return flash_and_redirect("You now sign in with your password.", ".show")


@blueprint.get("/data.zip")
def download_data() -> Response:
    return send(download_own_data(db_session(), platform().store, current_user()))


@blueprint.post("/delete")
@show_errors_on(show)
def delete() -> ResponseReturnValue:
    delete_account(platform(), current_user(), proof(text("current")))
    sign_out()
    return flash_and_redirect("Your account is deleted.", "home.front")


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
    change_password(platform(), current_user(), proof(text("current")), text("password"))
    sign_in(current_user())
    return flash_and_redirect("Your password is changed.", ".show")
