"""Creating an account."""

import re

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_security import anonymous_user_required, login_user

from competition import accounts
from tasks_data.errors import InputError
from web.context import platform, records
from web.errors import status_of
from web.login import Account

blueprint = Blueprint("signup", __name__)

_OWN_PATH = re.compile(r"(/[a-z0-9_-]+)+/?")


@blueprint.get("/register")
@anonymous_user_required
def form(error: InputError | None = None) -> str:
    return render_template("signup.html", error=error, min_length=accounts.MIN_PASSWORD_LENGTH)


@blueprint.post("/register")
@anonymous_user_required
def register() -> ResponseReturnValue:
    email, name, password = (request.form.get(key, "") for key in ("email", "name", "password"))
    try:
        user = accounts.create_user(platform(), email, name, password)
    except InputError as error:
        return form(error), status_of(error)
    login_user(records().get_one(Account, user.id))
    wanted = request.args.get("next", "")
    return redirect(wanted if _OWN_PATH.fullmatch(wanted) else url_for("home.front"), 303)
