"""Reverse proxies: their sub-path and headers, which are checked against `PGDL_TRUSTED_PROXIES`."""

from collections.abc import Iterable
from functools import cache, partial
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import structlog
from flask import Flask, Response, request
from flask import session as cookie
from flask.sessions import SecureCookieSessionInterface, SessionMixin
from werkzeug.exceptions import ServiceUnavailable
from werkzeug.http import parse_list_header
from werkzeug.middleware.proxy_fix import ProxyFix

from competition.infrastructure.settings import Settings
from web.context import platform

_LIMITED_BY_CLIENT = (
    *("login.form", "signup.register", "signup.mail_link"),
    *("account.password", "account.change_address", "account.delete"),
)
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")
_LOOPBACK = ("127.0.0.0/8", "::1/128")
_PRIVATE = (
    *_LOOPBACK,
    "10.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "100.64.0.0/10",
    "fc00::/7",
)
_OVER_HTTPS = "over https"

log = structlog.get_logger()


class _SessionInterface(SecureCookieSessionInterface):
    """Keeps a session's cookie `Secure` once it has been used over HTTPS, whatever the settings."""

    def save_session(self, app: Flask, session: SessionMixin, response: Response) -> None:
        if session.modified and session and _is_over_https():
            session[_OVER_HTTPS] = True
        super().save_session(app, session, response)

    def get_cookie_secure(self, app: Flask) -> bool:
        return super().get_cookie_secure(app) or _OVER_HTTPS in cookie


def install(app: Flask, settings: Settings) -> None:
    if proxies := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=proxies, x_proto=proxies)  # type: ignore[method-assign]
    if prefix := urlsplit(settings.public_url).path:
        app.wsgi_app = partial(_serve_under, prefix, app.wsgi_app)  # type: ignore[method-assign]
    app.session_interface = _SessionInterface()
    app.before_request(_set_https_scheme)
    app.before_request(_require_known_client)


def _serve_under(
    prefix: str, app: WSGIApplication, environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    """Put the sub-path into every link. A request may lack it, as a local health check does."""
    path = environ["PATH_INFO"]
    if f"{path}/".startswith(f"{prefix}/"):
        environ["PATH_INFO"] = path.removeprefix(prefix)
    environ["SCRIPT_NAME"] = prefix
    return app(environ, start_response)


def _is_over_https() -> bool:
    """Whether the request claims HTTPS. A false claim only makes the sender's cookies stricter."""
    return _is_known_as_https() or (request.origin or "").startswith("https://")


def _is_known_as_https() -> bool:
    """Whether this `Host`, which a proxy may have changed, is known to be served over HTTPS."""
    return (
        "https" in request.headers.get("X-Forwarded-Proto", "").lower()
        or "proto=https" in request.headers.get("Forwarded", "").lower()
        or (request.referrer or "").startswith(f"https://{request.host}/")
    )


def _set_https_scheme() -> None:
    """Set the request's scheme, from which links are built where there is no `PGDL_SITE_URL`."""
    if platform().settings.trusted_proxies != 0 and _is_known_as_https():
        request.scheme = "https"


def _require_known_client() -> None:
    """Reject a rate-limited request whose headers contradict the configured number of proxies.

    With a wrong number, one guesser would lock everyone out, or choose their own address.
    """
    if request.method != "POST" or request.endpoint not in _LIMITED_BY_CLIENT:
        return
    setting = platform().settings.trusted_proxies
    trusted = setting or 0
    named = len(parse_list_header(request.headers.get("X-Forwarded-For", "")))
    is_proxied = _is_over_https() or any(name in request.headers for name in _PROXY_HEADERS)
    is_direct = not (named or is_proxied) and (not trusted or _is_local_visit())
    if is_direct or 0 < named == trusted:
        return
    problem = _describe_mismatch(setting, min(named, trusted + 10))
    # A visitor can add addresses too, so a surplus shows a proxy only on a private network.
    if setting == 0 or (named > trusted and not _is_in(_PRIVATE, request.remote_addr)):
        _warn_once(problem)
        return
    log.error(problem)
    raise ServiceUnavailable(f"The site cannot tell its visitors apart. {problem}")


def _describe_mismatch(setting: int | None, named: int) -> str:
    start = f"PGDL_TRUSTED_PROXIES is {'not set' if setting is None else setting}, and a request"
    if named:
        return (
            f"{start} has {named} address{'' if named == 1 else 'es'} in X-Forwarded-For. "
            "The site's administrator must set it to the number of proxies."
        )
    return (
        f"{start} has no X-Forwarded-For. The site's administrator must have each proxy add "
        "to that header, and set the variable to their number."
    )


@cache
def _warn_once(problem: str) -> None:
    log.warning(problem)


def _is_local_visit() -> bool:
    """Whether the `Host` is loopback, as through an SSH tunnel that bypasses the proxy."""
    host = urlsplit(f"//{request.host}").hostname
    return host == "localhost" or _is_in(_LOOPBACK, host)


def _is_in(networks: tuple[str, ...], address: str | None) -> bool:
    try:
        return any(ip_address(address or "") in ip_network(each) for each in networks)
    except ValueError:
        return False
