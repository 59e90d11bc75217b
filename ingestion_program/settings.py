"""The base of all settings. Each field is also a `PGDL_*` variable."""

from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from tasks_data.base.errors import InputError


class MachineSettings(BaseSettings):
    """The settings that a site, a worker and a local command all have."""

    model_config = SettingsConfigDict(env_prefix="PGDL_", env_ignore_empty=True)

    data_dir: Path = Path("pgdl-data")

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Reads the environment. A bad value raises `InputError` with its variable's name."""
        try:
            return cls(**overrides)
        except ValidationError as error:
            problems = (f"PGDL_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
            raise InputError("\n".join(problems).replace("Value error, ", "")) from None

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()
