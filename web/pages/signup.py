"""Creating an account, and getting back into one."""

import re

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_security import anonymous_user_required

from competition.accounts import signup
from competition.accounts.trust import is_unsandboxed, signup_path
from competition.tables import User
from web.context import client, platform, viewer
from web.login import sign_in
from web.pages.forms import done, refused_on, text

blueprint = Blueprint("signup", __name__)

_OWN_PATH = re.compile(r"(/[a-z0-9_-]+)+/?")
_WANTED = "wanted before signing up"
_KEY = "sign-up key"


@blueprint.get("/register")
def form() -> ResponseReturnValue:
    if user := viewer():
        if "key" not in request.args:
            return done(None, "home.front")
        signup.invite_by_key(platform(), user, _key())
        return done("Your account may now upload.", "home.front")
    method = signup.method_for(platform(), _key())
    if method is signup.Method.CLOSED:
        return render_template("accounts/needs_key.html", reason=signup.NEEDS_KEY)
    if method is signup.Method.MAIL:
        return render_template("accounts/ask_for_link.html", heading="Create an account")
    if method is signup.Method.KEY:
        session[_KEY] = _key()  # They may look around first.
    return render_template("accounts/signup.html")


@blueprint.post("/register")
@anonymous_user_required
@refused_on(lambda: render_template("accounts/signup.html"))
def register() -> ResponseReturnValue:
    account = text("email"), text("name"), text("password")
    user = signup.sign_up(platform(), *account, client(), _key())
    session.pop(_KEY, None)
    return _let_in(user, request.args.get("next", ""))


@blueprint.get("/forgot-password")
def forgot() -> str:
    return render_template("accounts/ask_for_link.html", heading="Reset your password")


@blueprint.post("/mail-link")
@refused_on(lambda: render_template("accounts/ask_for_link.html", heading="Get a link by mail"))
def mail_link() -> str:
    signup.mail_link(platform(), text("email"), client())
    session[_WANTED] = request.args.get("next", "")[:200]
    return render_template("accounts/link_sent.html")


@blueprint.get(f"{signup.LINK_PATH}<token>")
def welcome(token: str) -> str:
    return render_template("accounts/signup.html", link=signup.read_link(platform(), token))


@blueprint.post(f"{signup.LINK_PATH}<token>")
@refused_on(welcome)
def follow(token: str) -> ResponseReturnValue:
    user = signup.follow_link(platform(), token, text("name"), text("password"))
    return _let_in(user, session.pop(_WANTED, ""))


@blueprint.app_template_global()
def secret_signup_path() -> str | None:
    """For administrators, while the site has no sandbox."""
    user = viewer()
    return (
        signup_path(platform()) if user and user.is_admin and is_unsandboxed(platform()) else None
    )


def _key() -> str:
    return request.args.get("key") or session.get(_KEY, "")


def _let_in(user: User, wanted: str) -> ResponseReturnValue:
    sign_in(user)
    return redirect(wanted if _OWN_PATH.fullmatch(wanted) else url_for("home.front"), 303)
