"""Signing in at an OpenID Connect provider, through Authlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import structlog
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Flask, current_app
from joserfc.errors import JoseError
from requests import RequestException
from werkzeug import Response

from competition.accounts.identities import Claims
from competition.base.errors import NotFound, RequestError
from competition.infrastructure.settings import Settings

_TIMEOUT_SECONDS = 10

log = structlog.get_logger()


def install(app: Flask, settings: Settings) -> None:
    if settings.oidc_issuer:
        secret, issuer = settings.oidc_client_secret, str(settings.oidc_issuer).rstrip("/")
        app.extensions["oidc"] = OAuth(app).register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=secret.get_secret_value() if secret else None,
            server_metadata_url=f"{issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "default_timeout": _TIMEOUT_SECONDS,
            },
        )


def redirect_to_provider(callback_url: str) -> Response:
    with _provider() as provider:
        return provider.authorize_redirect(callback_url)


def read_callback() -> Claims:
    """Exchange the request's code for what the provider says of the person."""
    with _provider() as provider:
        token = provider.authorize_access_token()
        if "userinfo" not in token:
            raise RequestError("The provider sent no ID token. Tell the site's administrator.")
        signed = about = token["userinfo"]
        if "email" not in signed:  # Some providers leave it to their UserInfo endpoint.
            fetched = provider.userinfo(token=token)
            about = fetched if fetched.get("sub") == signed["sub"] else signed
    is_verified = about.get("email_verified") in (True, "true")
    email = about.get("email") if is_verified else None
    return Claims(signed["iss"], signed["sub"], email, about.get("name") or "")


@contextmanager
def _provider() -> Iterator[Any]:
    if "oidc" not in current_app.extensions:
        raise NotFound("This site has no other way of signing in.")
    try:
        yield current_app.extensions["oidc"]
    except RequestException as error:
        log.error("the OpenID Connect provider does not answer", error=type(error).__name__)
        raise RequestError("The provider does not answer. Try again in a minute.") from None
    except (AuthlibBaseError, JoseError) as error:
        log.warning("a sign-in failed", error=error.error)
        raise RequestError("The provider did not confirm the sign-in. Try again.") from None
