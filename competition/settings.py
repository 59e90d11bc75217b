"""Where a site keeps its things. Each setting is also a `PGDL_*` variable."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AnyUrl,
    EmailStr,
    HttpUrl,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    UrlConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL

from competition.errors import Refusal

_SmtpUrl = Annotated[
    AnyUrl, UrlConstraints(allowed_schemes=["smtp", "smtp+starttls", "smtps"], host_required=True)
]


class Settings(BaseSettings):
    """A URL that is left empty points into the data directory."""

    model_config = SettingsConfigDict(env_prefix="PGDL_", env_ignore_empty=True)

    data_dir: Path = Path("pgdl-data")
    database_url: str = ""
    broker_url: str = ""
    store_url: str = ""
    sandbox: Literal["auto", "docker", "bubblewrap", "none"] = "auto"
    secret_key: SecretStr | None = None
    site_url: HttpUrl | None = None
    trusted_proxies: NonNegativeInt = 0
    mail_from: EmailStr | None = None
    smtp_url: _SmtpUrl | None = None
    uploads_per_hour: PositiveInt = 60

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the environment, and refuse a bad value by the name of its variable."""
        try:
            return cls(**overrides)
        except ValidationError as error:
            problems = (f"PGDL_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
            raise Refusal("\n".join(problems)) from None

    @field_validator("smtp_url")
    @classmethod
    def _can_write_mail(cls, url: AnyUrl | None, info: ValidationInfo) -> AnyUrl | None:
        if url and not (info.data.get("site_url") and info.data.get("mail_from")):
            raise ValueError("mail also needs PGDL_SITE_URL for its links, and PGDL_MAIL_FROM.")
        return url

    @model_validator(mode="after")
    def _fill_in_urls(self) -> Self:
        self.data_dir = self.data_dir.expanduser().resolve()
        self.database_url = self.database_url or self._sqlite_url("records.sqlite")
        self.broker_url = self.broker_url or "sqla+" + self._sqlite_url("broker.sqlite")
        self.store_url = self.store_url or (self.data_dir / "files").as_uri()
        return self

    def _sqlite_url(self, filename: str) -> str:
        return URL.create("sqlite", database=str(self.data_dir / filename)).render_as_string()
