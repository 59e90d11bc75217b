"""The settings that only a machine which runs submissions needs."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from competition.settings import Settings
from tasks_data.runtime import Runtime


class WorkerSettings(Settings):
    threads: PositiveInt = Runtime.threads
    onednn: bool = Runtime.onednn
    sandbox_image: str = "pgdl-sandbox"
    docker_runtime: str | None = None
    docker_cpus: PositiveFloat = 2
    slice_seconds: PositiveFloat = 30
    cache_mb: NonNegativeInt = 50_000
    min_free_mb: NonNegativeInt = 1000

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.threads, self.onednn)
