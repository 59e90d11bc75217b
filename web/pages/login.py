"""The pages for signing in and out."""

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from web import login
from web.context import viewer
from web.pages.forms import text

blueprint = Blueprint("login", __name__)


@blueprint.route("/login", methods=["GET", "POST"])
def form() -> ResponseReturnValue:
    if not viewer() and request.method == "POST":
        if user := login.authenticate(text("email"), text("password")):
            login.sign_in(user)
        else:
            g.error = "The e-mail address or the password is wrong."
    if viewer():
        return redirect(login.local_url_or_home(request.args.get("next", "")))
    return render_template("accounts/login.html")


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    login.sign_out()
    return redirect(url_for("home.front"))
