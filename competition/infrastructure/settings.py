"""A site's settings. Each one is also a `PGDL_*` environment variable."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self

from kombu import Connection
from pydantic import (
    AnyUrl,
    EmailStr,
    Field,
    HttpUrl,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    UrlConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from competition.base.errors import RequestError
from ingestion_program.sandboxes.base import SandboxKind
from ingestion_program.settings import MachineSettings

NO_SITE = "There is no site here. Check PGDL_DATA_DIR and PGDL_DATABASE_URL."
_ESCAPING_HINT = "In a password, write @ as %40, / as %2F, ? as %3F and # as %23."

_SmtpUrl = Annotated[
    AnyUrl, UrlConstraints(allowed_schemes=["smtp", "smtp+starttls", "smtps"], host_required=True)
]


class Settings(MachineSettings):
    """The settings of a site. A URL that is left empty points into the data directory."""

    database_url: str = Field(default="", repr=False)
    broker_url: str = Field(default="", repr=False)
    store_url: str = Field(default="", repr=False)
    secret_key: SecretStr | None = None
    metrics_token: SecretStr | None = None
    site_url: HttpUrl | None = None
    site_processes: PositiveInt = 1
    trusted_proxies: NonNegativeInt | None = None
    sandbox: Literal["auto", SandboxKind] = "auto"
    mail_from: EmailStr | None = None
    smtp_url: _SmtpUrl | None = Field(default=None, repr=False)
    uploads_per_hour: PositiveInt = 60
    oidc_name: str = "your institution"
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_issuer: HttpUrl | None = None

    @property
    def public_url(self) -> str:
        """`site_url` without its last slash, or empty if it is not set."""
        return str(self.site_url or "").rstrip("/")

    def require_site(self) -> None:
        """Raise if the SQLite file is missing, so that a command creates none in a wrong folder."""
        url = make_url(self.database_url)
        if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
            raise RequestError(f"{NO_SITE} {url.database} does not exist.")

    @field_validator("database_url")
    @classmethod
    def _validate_database_url(cls, url: str) -> str:
        """Hosting services write both postgres:// and postgresql://, and name no driver."""
        url = re.sub("^postgres(ql)?://", "postgresql+psycopg://", url)
        with suppress(ArgumentError, ValueError):
            if not url or _is_supported(make_url(url)):
                return url
        raise ValueError(f"write postgresql://USER:PASSWORD@HOST/DATABASE. {_ESCAPING_HINT}")

    @field_validator("broker_url")
    @classmethod
    def _validate_broker_url(cls, url: str) -> str:
        with suppress(KeyError, ValueError):
            if not url or ("://" in url and Connection(url).get_transport_cls()):
                return url
        raise ValueError(f"write redis://:PASSWORD@HOST. {_ESCAPING_HINT}")

    @field_validator("store_url")
    @classmethod
    def _folder_as_url(cls, url: str) -> str:
        return Path(url).as_uri() if url.startswith("/") else url

    @field_validator("smtp_url")
    @classmethod
    def _validate_smtp_url(cls, url: AnyUrl | None, info: ValidationInfo) -> AnyUrl | None:
        if url and not (info.data.get("site_url") and info.data.get("mail_from")):
            raise ValueError("mail also needs PGDL_SITE_URL for its links, and PGDL_MAIL_FROM.")
        return url

    @field_validator("site_url")
    @classmethod
    def _validate_site_url(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (
            url.query or url.fragment or not re.fullmatch(r"(/[\w.~-]+)*/?", url.path or "")
        ):
            raise ValueError(
                "write https://HOST, or https://HOST/PATH with a path of plain letters."
            )
        return url

    @field_validator("oidc_issuer")
    @classmethod
    def _validate_issuer(cls, url: HttpUrl | None, info: ValidationInfo) -> HttpUrl | None:
        if url and not (info.data.get("site_url") and info.data.get("oidc_client_id")):
            raise ValueError("OpenID Connect also needs PGDL_SITE_URL and PGDL_OIDC_CLIENT_ID.")
        if url and url.scheme != "https" and url.host not in ("localhost", "127.0.0.1", "[::1]"):
            raise ValueError("the issuer's address must start with https://.")
        return url

    @model_validator(mode="after")
    def _fill_in_urls(self) -> Self:
        self.database_url = self.database_url or self._sqlite_url("records.sqlite")
        self.broker_url = self.broker_url or "sqla+" + self._sqlite_url("broker.sqlite")
        self.store_url = self.store_url or (self.data_dir / "files").as_uri()
        return self

    def _sqlite_url(self, filename: str) -> str:
        return URL.create("sqlite", database=str(self.data_dir / filename)).render_as_string()


def _is_supported(url: URL) -> bool:
    """Whether it is SQLite or PostgreSQL, with no @ in the host.

    Such a host holds the rest of a password, which a failed look-up would print.
    """
    return url.get_backend_name() in ("sqlite", "postgresql") and "@" not in (url.host or "")
