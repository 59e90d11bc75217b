"""Helpers for views: reading form fields, showing errors and redirecting."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from apiflask import APIBlueprint
from flask import Blueprint, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import login_required
from pydantic import BaseModel
from werkzeug.datastructures import FileStorage

from competition.base.errors import RequestError
from competition.base.paging import Paging
from competition.specs.methods import Method
from tasks_data.base.errors import InputError
from tasks_data.readers.documents import validate
from tasks_data.runtime.frameworks import Framework
from web.context import fresh_db_session
from web.errors import status_of

Model = TypeVar("Model", bound=BaseModel)
View = Callable[..., ResponseReturnValue]


def signed_in_blueprint(name: str, prefix: str = "") -> Blueprint:
    """A blueprint whose views redirect an anonymous visitor to the sign-in page."""
    # APIFlask cannot write its description if a plain blueprint has a `before_request`.
    blueprint = APIBlueprint(name, __name__, url_prefix=prefix, enable_openapi=False)
    blueprint.before_request(login_required(lambda: None))
    return blueprint


def show_errors_on(page: Callable[..., str]) -> Callable[[View], View]:
    """Decorate a view so that an `InputError` renders `page`, with the error and what was typed."""
    parameters = inspect.signature(page).parameters

    def decorate(action: View) -> View:
        @wraps(action)
        def view(**view_args: Any) -> ResponseReturnValue:
            try:
                return action(**view_args)
            except InputError as error:
                g.error = error
                fresh_db_session()
                shown = page(**{key: view_args[key] for key in parameters if key in view_args})
                return shown, status_of(error)

        return view

    return decorate


def flash_and_redirect(message: str | None, endpoint: str, **view_args: Any) -> ResponseReturnValue:
    if message:
        flash(message)
    return redirect(url_for(endpoint, **view_args), 303)


def text(name: str) -> str:
    """A form field's value, which is empty if the field was not sent."""
    return request.form.get(name, "")


def is_checked(name: str) -> bool:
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
    """Validate the form as `model`. `given` overrides fields, and a blank one takes its default."""
    typed = {name: value for name in model.model_fields if (value := text(name).strip())}
    return validate(typed | given, model, "Not saved")


def typed_method() -> Method:
    return parse(Method, may_publish_code=is_checked("may_publish_code"))


def read_rules_version() -> int | None:
    """The version of the rules that the form's page showed."""
    return request.form.get("rules_version", type=int)


def parse_query(model: type[Model], **defaults: object) -> Model:
    return validate(defaults | request.args.to_dict(), model, "The address")


def paging() -> Paging:
    return parse_query(Paging)
