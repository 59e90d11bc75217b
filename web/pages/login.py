"""The pages for signing in and out."""

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from competition.accounts import identities
from competition.accounts.logins import authenticate
from competition.base.errors import RequestError
from web import login, oidc
from web.context import client_address, platform, site_url, viewer
from web.pages.forms import flash_and_redirect, text

blueprint = Blueprint("login", __name__)

_PROVIDER_VISIT = "visit to the provider"


@blueprint.route("/login", methods=["GET", "POST"])
def form() -> ResponseReturnValue:
    if not viewer() and request.method == "POST":
        if user := authenticate(platform(), text("email"), text("password"), client_address()):
            login.sign_in(user)
        else:
            g.error = "The e-mail address or the password is wrong."
    if viewer():
        return redirect(login.local_url_or_home(request.args.get("next", "")))
    return render_template("accounts/login.html")


@blueprint.get("/login/provider")
def start() -> ResponseReturnValue:
    """A GET, since the site's policy lets no form lead elsewhere.

    Only a link on the account page may connect an identity, so that no other site can cause it.
    """
    user = viewer()
    if user and not (request.referrer or "").startswith(f"{site_url()}/account"):
        return redirect(url_for("account.show"))
    session[_PROVIDER_VISIT] = [user and user.id, request.args.get("next", "")[:200]]
    return oidc.redirect_to_provider(f"{site_url()}/login/provider/callback")


@blueprint.get("/login/provider/callback")
def callback() -> ResponseReturnValue:
    user, (started_by, next_url) = viewer(), session.pop(_PROVIDER_VISIT, (None, ""))
    try:
        claims = oidc.read_callback()
        if started_by != (user and user.id):
            raise RequestError("You signed in or out meanwhile. Try again.")
        if user:
            identities.connect(platform(), user, claims)
            return flash_and_redirect("You can now sign in that way.", "account.show")
        login.sign_in(identities.user_for(platform(), claims))
    except RequestError as error:
        return flash_and_redirect(
            str(error), "account.show" if user else ".form", next=next_url or None
        )
    return redirect(login.local_url_or_home(next_url))


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    login.sign_out()
    return redirect(url_for("home.front"))
