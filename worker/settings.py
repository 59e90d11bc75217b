"""A worker's settings: the site's, the sandboxes' and its own."""

from pydantic import NonNegativeInt, PositiveFloat

from competition.infrastructure.settings import Settings
from ingestion_program.sandboxes.settings import SandboxSettings


class WorkerSettings(Settings, SandboxSettings):
    slice_seconds: PositiveFloat = 30
    cache_mb: NonNegativeInt = 50_000
    min_free_mb: NonNegativeInt = 1000
