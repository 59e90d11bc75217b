"""Sends an organizer's image."""

from flask import Response, request

from competition.tables import Image
from web.context import platform

# An SVG that is opened on its own is a document, which must run nothing and load nothing.
_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"


def send_image(image: Image) -> Response:
    """The browser keeps it, and asks each time whether it may still show it."""
    is_known = request.if_none_match.contains_weak(image.digest)
    response = Response(
        b"" if is_known else platform().store.read(image.digest),
        304 if is_known else 200,
        {"Cache-Control": "private, no-cache", "Content-Security-Policy": _POLICY},
        content_type=image.media_type,
    )
    response.set_etag(image.digest)
    return response
