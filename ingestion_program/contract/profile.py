"""The parts of a slot's hardware, settings and libraries that a model's value depends on."""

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
    """What one framework runs with on a slot.

    `version` is the framework's minor version, such as 2.21, and `gpu` the card's model. A field is
    None where it was not recorded. On the CPU, so is `gpu`.
    """

    framework: Framework
    version: str | None = None
    device: Device | None = None
    gpu: str | None = None
    threads: int | None = None
    onednn: bool | None = None

    @classmethod
    def from_record(cls, framework: Framework, runtime: Mapping[str, Any]) -> Self:
        """Reads what a supervisor stored with a result, in this or an earlier release."""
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
