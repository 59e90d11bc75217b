"""Responses that have an ETag, and are 304 for a client that has them already.

The ETag is a hash of what the viewer is shown. So it is the same in every process, and it does not
change with anything that is hidden from them.
"""

import hashlib
import secrets
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from flask import Response, g, request, session
from flask_wtf.csrf import generate_csrf

from web.context import AS_PARTICIPANT, current_path, viewer


@dataclass(frozen=True)
class Body:
    """A response's content, which is cut wherever the session's CSRF token goes."""

    parts: tuple[bytes, ...]
    digest: str

    @classmethod
    def of(cls, *parts: bytes) -> "Body":
        return cls(parts, hashlib.sha256(b"\0".join(parts)).hexdigest())


def cached_page(
    remember: Callable[[Hashable, Callable[[], Body]], Body],
    render: Callable[[], str],
    *,
    may_be_stored: bool,
) -> Response:
    """Respond with a page, which `remember` caches under a key of all that the layout shows."""
    if "_flashes" in session:  # Messages are shown once.
        body, may_be_stored = _render_body(render), False
    else:
        key = page_address(), (user := viewer()) and user.id, session.get(AS_PARTICIPANT)
        body = remember(key, lambda: _render_body(render))
    return respond(body, "text/html", may_be_stored=may_be_stored)


def page_address() -> Hashable:
    """All of the request that a page's links may repeat."""
    return current_path(), request.query_string, request.method


def respond(body: Body, mimetype: str, *, may_be_stored: bool) -> Response:
    """Unless it `may_be_stored`, a browser keeps no copy that could outlast signing out."""
    token, etag = b"", body.digest
    if len(body.parts) > 1:
        token = generate_csrf().encode()
        # A copy from an earlier session has a token that is no longer valid.
        etag = hashlib.sha256(f"{etag} {session['csrf_token']}".encode()).hexdigest()
    headers = {"ETag": f'W/"{etag[:32]}"', "Vary": "Authorization"}
    if may_be_stored:
        headers["Cache-Control"] = "private, no-cache"
    if request.if_none_match.contains_weak(etag[:32]):
        return Response(status=304, headers=headers)
    return Response(token.join(body.parts), headers=headers, mimetype=mimetype)


def _render_body(render: Callable[[], str]) -> Body:
    """Render a page without its CSRF token, which belongs to one session and holds the time."""
    g.csrf_token = marker = secrets.token_hex(16)  # Where Flask-WTF keeps the request's token.
    try:
        return Body.of(*render().encode().split(marker.encode()))
    finally:
        del g.csrf_token
