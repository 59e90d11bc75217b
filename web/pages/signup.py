"""The pages for creating an account and resetting a password."""

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from competition.accounts import signup
from competition.accounts.trust import is_unsandboxed, signup_path
from competition.tables import User
from web.context import client_address, platform, viewer
from web.login import local_url_or_home, sign_in
from web.pages.forms import flash_and_redirect, show_errors_on, text

blueprint = Blueprint("signup", __name__)

_NEXT_URL = "wanted before signing up"
_SIGNUP_KEY = "sign-up key"


@blueprint.get("/register")
def form() -> ResponseReturnValue:
    if user := viewer():
        if "key" not in request.args:
            return flash_and_redirect(None, "home.front")
        signup.invite_by_key(platform(), user, _key())
        return flash_and_redirect("Your account may now upload.", "home.front")
    method = signup.method_for(platform(), _key())
    if method is signup.Method.CLOSED:
        return render_template("accounts/needs_key.html", reason=signup.NEEDS_KEY)
    if method is signup.Method.MAIL:
        return render_template("accounts/ask_for_link.html", heading="Create an account")
    if method is signup.Method.KEY:
        session[_SIGNUP_KEY] = _key()  # Kept, in case they visit other pages first.
    return render_template("accounts/signup.html")


@blueprint.post("/register")
@show_errors_on(lambda: render_template("accounts/signup.html"))
def register() -> ResponseReturnValue:
    if viewer():
        return redirect(url_for("home.front"))
    account = text("email"), text("name"), text("password")
    user = signup.sign_up(platform(), *account, client_address(), _key())
    session.pop(_SIGNUP_KEY, None)
    return _sign_in_and_redirect(user, request.args.get("next", ""))


@blueprint.get("/forgot-password")
def forgot() -> str:
    return render_template("accounts/ask_for_link.html", heading="Reset your password")


@blueprint.post("/mail-link")
@show_errors_on(lambda: render_template("accounts/ask_for_link.html", heading="Get a link by mail"))
def mail_link() -> str:
    signup.mail_link(platform(), text("email"), client_address())
    session[_NEXT_URL] = request.args.get("next", "")[:200]
    return render_template("accounts/link_sent.html")


@blueprint.get(f"{signup.LINK_PATH}<token>")
def welcome(token: str) -> str:
    return render_template("accounts/signup.html", link=signup.read_link(platform(), token))


@blueprint.post(f"{signup.LINK_PATH}<token>")
@show_errors_on(welcome)
def follow(token: str) -> ResponseReturnValue:
    user = signup.follow_link(platform(), token, text("name"), text("password"))
    return _sign_in_and_redirect(user, session.pop(_NEXT_URL, ""))


@blueprint.app_template_global()
def secret_signup_path() -> str | None:
    """The secret sign-up link, for administrators of a site that has no sandbox."""
    user = viewer()
    return (
        signup_path(platform()) if user and user.is_admin and is_unsandboxed(platform()) else None
    )


def _key() -> str:
    return request.args.get("key") or session.get(_SIGNUP_KEY, "")


def _sign_in_and_redirect(user: User, next_url: str) -> ResponseReturnValue:
    sign_in(user)
    return redirect(local_url_or_home(next_url), 303)
