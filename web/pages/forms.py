"""Reading forms, and answering them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from apiflask import APIBlueprint
from flask import Blueprint, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_security import auth_required
from pydantic import BaseModel
from werkzeug.datastructures import FileStorage

from competition.base.errors import RequestError
from competition.base.paging import Paging
from competition.results.leaderboard_query import LeaderboardQuery
from tasks_data.base.errors import InputError
from tasks_data.readers.documents import validate
from tasks_data.runtime.frameworks import Framework
from web.context import fresh_db_session
from web.errors import status_of

Model = TypeVar("Model", bound=BaseModel)
View = Callable[..., ResponseReturnValue]


def signed_in_blueprint(name: str, prefix: str = "") -> Blueprint:
    """Its views send a visitor to sign in first."""
    # APIFlask cannot write its description if a plain blueprint has a `before_request`.
    blueprint = APIBlueprint(name, __name__, url_prefix=prefix, enable_openapi=False)
    blueprint.before_request(auth_required("session")(lambda: None))
    return blueprint


def refused_on(page: Callable[..., str]) -> Callable[[View], View]:
    """Answer a refusal with this page, which shows the cause and keeps what was typed."""
    wanted = inspect.signature(page).parameters

    def decorate(action: View) -> View:
        @wraps(action)
        def view(**address: Any) -> ResponseReturnValue:
            try:
                return action(**address)
            except InputError as refusal:
                g.refusal = refusal
                fresh_db_session()
                shown = page(**{key: address[key] for key in wanted if key in address})
                return shown, status_of(refusal)

        return view

    return decorate


def done(message: str | None, endpoint: str, **address: Any) -> ResponseReturnValue:
    if message:
        flash(message)
    return redirect(url_for(endpoint, **address), 303)


def text(name: str) -> str:
    return request.form.get(name, "")


def is_ticked(name: str) -> bool:
    return name in request.form


def chosen_file(what: str) -> FileStorage:
    file = request.files.get("file")
    if not (file and file.filename):
        raise RequestError(f"Choose {what} to upload.")
    return file


def chosen_framework() -> Framework | None:
    name = text("framework")
    if name and name not in list(Framework):
        raise RequestError(f"The framework must be {' or '.join(Framework)}.")
    return Framework(name) if name else None


def parse(model: type[Model], **given: object) -> Model:
    """The form's fields of the model's names, unless `given`. A blank one takes its default."""
    typed = {name: value for name in model.model_fields if (value := text(name).strip())}
    return validate(typed | given, model, "Not saved")


def paging() -> Paging:
    return validate(request.args.to_dict(), Paging, "The address")


def leaderboard_query(per_page: int) -> LeaderboardQuery:
    return validate(
        {"per_page": per_page, **request.args.to_dict()}, LeaderboardQuery, "The address"
    )
