"""Protections for every request: CSRF tokens, size limits, cookie flags and security headers."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Flask, Response, request
from flask.json.provider import DefaultJSONProvider
from flask_wtf import CSRFProtect

from competition.infrastructure.settings import Settings
from competition.tasks.changes import MAX_ARCHIVE_BYTES
from web.limits import MAX_FORM_BYTES, max_body_bytes
from web.transfers import is_archive_upload

_HEADERS = {
    # Bootstrap draws its form controls with data: images.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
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


def install(app: Flask, settings: Settings, cookieless: Iterable[Blueprint]) -> None:
    """`cookieless` views ignore the session cookie, so they need no CSRF token."""
    is_https = settings.site_url is not None and settings.site_url.scheme == "https"
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_FORM_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_FORM_BYTES,
        SESSION_COOKIE_SECURE=is_https,
        SESSION_COOKIE_NAME="pgdl_session",
        SESSION_COOKIE_PATH=urlsplit(settings.public_url).path or "/",
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.json = _Json(app)
    app.before_request(_set_body_limit)  # Before the CSRF check, which reads the form.
    csrf = CSRFProtect(app)
    for blueprint in cookieless:
        csrf.exempt(blueprint)
    app.after_request(_add_headers)


def _set_body_limit() -> None:
    if is_archive_upload():
        request.max_content_length = MAX_ARCHIVE_BYTES
    else:
        request.max_content_length = max_body_bytes(request.mimetype)


def _add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
