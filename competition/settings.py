"""Where a site keeps its things. Each setting is also a `PGDL_*` variable."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL

from competition.errors import Refusal


class Settings(BaseSettings):
    """A URL that is left empty points into the data directory."""

    model_config = SettingsConfigDict(env_prefix="PGDL_", env_ignore_empty=True)

    data_dir: Path = Path("pgdl-data")
    database_url: str = ""
    broker_url: str = ""
    store_url: str = ""
    sandbox: Literal["auto", "docker", "bubblewrap", "none"] = "auto"
    secret_key: SecretStr | None = None

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the environment, and refuse a bad value by the name of its variable."""
        try:
            return cls(**overrides)
        except ValidationError as error:
            problems = (f"PGDL_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
            raise Refusal("\n".join(problems)) from None

    @model_validator(mode="after")
    def _fill_in_urls(self) -> Self:
        self.data_dir = self.data_dir.expanduser().resolve()
        self.database_url = self.database_url or self._sqlite_url("records.sqlite")
        self.broker_url = self.broker_url or "sqla+" + self._sqlite_url("broker.sqlite")
        self.store_url = self.store_url or (self.data_dir / "files").as_uri()
        return self

    def _sqlite_url(self, filename: str) -> str:
        return URL.create("sqlite", database=str(self.data_dir / filename)).render_as_string()
