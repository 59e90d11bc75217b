"""Responses that are put together from cached bodies, and are 304 for a client that has them.

The ETag is a hash of what the viewer is shown. So it is the same in every process, and it does not
change with anything that is hidden from them.
"""

import hashlib
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from flask import Response, g, render_template, request, session
from flask_wtf.csrf import generate_csrf

from competition.infrastructure.read_cache import cached
from competition.tables import Scope
from web.context import AS_PARTICIPANT, current_path, db_session, viewer

_CSRF_TOKEN = "csrf_token"  # Its name in the session, and where Flask-WTF keeps it in `g`.


@dataclass(frozen=True)
class Body:
    """Content, in which a part that is a `str` names a value that is filled in for each request."""

    parts: tuple[bytes | str, ...]
    digest: bytes

    @classmethod
    def of(cls, *parts: bytes | str) -> "Body":
        content = b"\0".join(part.encode() if isinstance(part, str) else part for part in parts)
        return cls(parts, hashlib.sha256(content).digest())

    def fill(self, values: Mapping[str, "Body"]) -> bytes:
        return b"".join(
            values[part].fill(values) if isinstance(part, str) else part for part in self.parts
        )


def render_body(template: str, **context: object) -> Body:
    """Render a template. `placeholder(NAME)` and the CSRF token are left to be filled in."""
    marker = secrets.token_hex(16)  # So that no user's text can stand for the token.

    def placeholder(name: str) -> str:
        return f"{marker}:{name}:"

    g.csrf_token = placeholder(_CSRF_TOKEN)
    try:
        text = render_template(template, placeholder=placeholder, **context)
    finally:
        del g.csrf_token
    pieces = enumerate(re.split(rf"{marker}:(\w+):", text))
    return Body.of(*(piece if index % 2 else piece.encode() for index, piece in pieces))


def cached_layout(render: Callable[[], Body]) -> Body:
    """This viewer's page at this path, which `render` makes from `Scope.SETUP` alone."""
    if "_flashes" in session:  # They are shown once.
        return render()
    user, view = viewer(), session.get(AS_PARTICIPANT)
    key = (cached_layout, current_path(), user and user.id, view)
    return cached(db_session(), Scope.SETUP, key, render)


def respond(body: Body, mimetype: str, *, may_be_stored: bool, **values: Body) -> Response:
    """Unless it `may_be_stored`, a browser keeps no copy that could outlast signing out."""
    shown = hashlib.sha256(b"".join(each.digest for each in (body, *values.values())))
    if any(part == _CSRF_TOKEN for part in body.parts if isinstance(part, str)):
        values[_CSRF_TOKEN] = Body.of(generate_csrf().encode())
        # The token holds the time. A copy with an earlier one is valid while the session lasts.
        shown.update(session[_CSRF_TOKEN].encode())
    etag = shown.hexdigest()[:32]
    headers = {"ETag": f'W/"{etag}"', "Vary": "Authorization"}
    if may_be_stored:
        headers["Cache-Control"] = "private, no-cache"
    if request.if_none_match.contains_weak(etag):
        return Response(status=304, headers=headers)
    return Response(body.fill(values), headers=headers, mimetype=mimetype)
