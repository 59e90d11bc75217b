"""Error handlers. They give an error page or, for the API, `{"message": ...}`."""

from http import HTTPStatus
from typing import Any

from apiflask import APIFlask, HTTPError
from flask import current_app, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException

from competition.base.errors import (
    Conflict,
    NotAllowed,
    NotFound,
    OverQuota,
    TooOften,
)
from competition.infrastructure.store import StoreError
from competition.tasks.changes import MAX_ARCHIVE_BYTES
from ingestion_program.contract.limits import MB
from ingestion_program.contract.reading import MAX_UPLOAD_BYTES
from tasks_data.base.errors import InputError
from web.limits import MAX_FORM_BYTES
from web.transfers import is_archive_upload

_STATUSES: dict[type[InputError], int] = {
    NotAllowed: 403,
    NotFound: 404,
    Conflict: 409,
    OverQuota: 429,
    TooOften: 429,
}
_TITLES = {
    400: "That could not be read",
    403: "This is not open to you",
    404: "Nothing here",
    429: "Not just now",
    500: "Our fault",
    503: "Back in a moment",
}
_MESSAGES = {
    404: "There is nothing at this address.",
    413: f"That is too large. The limit is {MAX_UPLOAD_BYTES // MB} MB for a submission, "
    f"{MAX_ARCHIVE_BYTES // 2**30} GB for an archive of tasks, "
    f"and {MAX_FORM_BYTES // 1024} kB for anything else.",
    500: "Something went wrong on our side. Try again, or tell the organizers.",
}


def install(app: APIFlask) -> None:
    app.config["VALIDATION_ERROR_STATUS_CODE"] = 400
    app.register_error_handler(
        InputError, lambda error: _error_response(status_of(error), str(error))
    )
    app.register_error_handler(HTTPError, _api_error)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(CSRFError, _csrf_error)
    app.register_error_handler(OperationalError, _database_down)
    app.register_error_handler(StoreError, _store_down)


def status_of(error: InputError) -> int:
    """The HTTP status for an error."""
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def _api_error(error: HTTPError) -> ResponseReturnValue:
    problems = [
        f"{field.removeprefix('_schema') or place}: {reasons[0].removeprefix('Value error, ')}"
        for place, fields in dict(error.detail).items()
        for field, reasons in fields.items()
    ]
    return _error_response(
        error.status_code, "\n".join(problems) or str(error.message), error.headers
    )


def _http_error(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
    return _error_response(status, _MESSAGES.get(status, str(error.description)), headers)


def _csrf_error(_error: CSRFError) -> ResponseReturnValue:
    return _error_response(
        400, "This form has expired. Go back, reload the page and send it again."
    )


def _database_down(error: OperationalError) -> ResponseReturnValue:
    current_app.logger.error("The database does not answer: %s", error.orig)
    return _error_response(503, "The site cannot reach its database. Try again in a minute.")


def _store_down(error: StoreError) -> ResponseReturnValue:
    current_app.logger.error("%s", error)
    return _error_response(503, "The site cannot reach its files. Try again in a minute.")


def _error_response(status: int, message: str, headers: Any = ()) -> ResponseReturnValue:
    if request.path.startswith(("/api/", "/healthz")) or is_archive_upload():
        return {"message": message}, status, headers
    title = _TITLES.get(status) or HTTPStatus(status).phrase
    if status >= 500:  # The layout reads the database, which may be what failed.
        page = current_app.jinja_env.get_template("outage.html")
        return page.render(title=title, message=message), status
    return render_template("error.html", title=title, message=message), status, headers
