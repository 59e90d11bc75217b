"""The defences that every request and response passes."""

from typing import Any

from flask import Blueprint, Flask, Response, request
from flask.json.provider import DefaultJSONProvider
from flask_wtf import CSRFProtect

from ingestion_program.submission import MAX_UPLOAD_BYTES

MAX_FORM_BYTES = 64 * 1024

_HEADERS = {
    # Bootstrap draws its form controls with data: images.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Json(DefaultJSONProvider):
    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        try:
            return super().loads(s, **kwargs)
        except RecursionError:
            raise ValueError("The JSON is nested too deeply.") from None


def install(app: Flask, cookieless: Blueprint) -> None:
    """`cookieless` views ignore the session cookie, so they need no CSRF token."""
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_FORM_BYTES,
        SESSION_COOKIE_NAME="pgdl_session",
        SESSION_COOKIE_SAMESITE="Lax",
        REMEMBER_COOKIE_SAMESITE="Lax",
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.json_provider_class = _Json  # Flask-Security derives the app's provider from this.
    app.before_request(_make_room_for_a_file)  # Before the CSRF check, which reads the form.
    CSRFProtect(app).exempt(cookieless)
    app.after_request(_add_headers)


def _make_room_for_a_file() -> None:
    if request.mimetype == "multipart/form-data":
        request.max_content_length = MAX_UPLOAD_BYTES + MAX_FORM_BYTES


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
