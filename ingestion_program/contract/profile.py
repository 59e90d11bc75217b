"""What of a slot's hardware, settings and libraries a model's value depends on."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from tasks_data.runtime.frameworks import Framework


class Device(StrEnum):
    GPU = "gpu"
    CPU = "cpu"


@dataclass(frozen=True)
class RuntimeProfile:
    """For one framework. `version` is its minor version, such as 2.21, and `gpu` a card's model.

    A field is None where it was not recorded. On the CPU, so is `gpu`.
    """

    framework: Framework
    version: str | None = None
    device: Device | None = None
    gpu: str | None = None
    threads: int | None = None
    onednn: bool | None = None

    @classmethod
    def from_record(cls, framework: Framework, runtime: Mapping[str, Any]) -> Self:
        """`runtime` is what a supervisor recorded with a result, in this or an earlier release."""
        version, device = runtime.get(framework), None
        if "sandbox" in runtime:
            device = Device.GPU if "gpu" in runtime else Device.CPU
        return cls(
            framework=framework,
            version=".".join(version.split(".")[:2]) if version else None,
            device=device,
            gpu=runtime.get("gpu"),
            threads=runtime.get("threads"),
            onednn=runtime.get("onednn"),
        )
