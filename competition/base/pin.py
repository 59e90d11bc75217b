"""A phase's pin: the runtime on which all its values are computed, as far as that is known."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from ingestion_program.contract.profile import Device, RuntimeProfile
from tasks_data.runtime.frameworks import Framework

_SHARED_FIELDS = ("device", "gpu", "threads", "onednn")
_FIELDS = ("version", *_SHARED_FIELDS)


@dataclass(frozen=True)
class Pin:
    """What is None, or missing from `versions`, is open: any slot matches it."""

    device: Device | None = None
    gpu: str | None = None
    threads: int | None = None
    onednn: bool | None = None
    versions: Mapping[Framework, str] = field(default_factory=dict)

    def profile(self, framework: Framework) -> RuntimeProfile:
        """What it asks of a slot that is to run this framework."""
        version = self.versions.get(framework)
        return RuntimeProfile(framework, version, self.device, self.gpu, self.threads, self.onednn)

    def matches(self, profile: RuntimeProfile) -> bool:
        return not differences(self.profile(profile.framework), profile)

    def covers(self, profile: RuntimeProfile) -> bool:
        """Whether it states all that the profile does, so no later value can differ from it."""
        pinned = self.profile(profile.framework)
        return all(getattr(profile, name) in (None, getattr(pinned, name)) for name in _FIELDS)

    def filled(self, *profiles: RuntimeProfile) -> Self:
        """With what is open taken from these, which must match it."""
        pin = self
        for profile in profiles:
            shared = {n: getattr(profile, n) for n in _SHARED_FIELDS if getattr(pin, n) is None}
            version = {profile.framework: profile.version} if profile.version else {}
            pin = replace(pin, versions={**version, **pin.versions}, **shared)
        return pin

    def moved_to(self, other: Self) -> Self:
        """`other`, with the versions that it leaves open kept where all else stays the same."""
        if replace(other, versions=self.versions) != self:
            return other
        return replace(other, versions={**self.versions, **other.versions})

    def __str__(self) -> str:
        profiles = [self.profile(framework) for framework in Framework]
        parts = [_phrase(profiles[0], name) for name in _stated(profiles[0], _SHARED_FIELDS)]
        parts += [_phrase(profile, "version") for profile in profiles if profile.version]
        return ", ".join(parts) or "any runtime"


def differences(pinned: RuntimeProfile, offered: RuntimeProfile) -> list[str]:
    """The fields that both state, and in which they disagree."""
    return [
        name
        for name in _FIELDS
        if (wanted := getattr(pinned, name)) is not None
        and getattr(offered, name) not in (None, wanted)
    ]


def serves(slot: Iterable[RuntimeProfile], pinned: RuntimeProfile) -> bool:
    """Whether a slot with these profiles may take work that is pinned to this one."""
    return any(
        each.framework == pinned.framework and not differences(pinned, each) for each in slot
    )


def describe(profile: RuntimeProfile) -> str:
    """Such as "PyTorch 2.11, GPU (NVIDIA H100), 1 thread, oneDNN on"."""
    names = ["version", *_stated(profile, _SHARED_FIELDS)]
    return ", ".join(_phrase(profile, name) for name in names)


def describe_mismatch(pinned: RuntimeProfile, offered: RuntimeProfile) -> str:
    """Such as "4 threads instead of 1 thread"."""
    return "; ".join(
        f"{_phrase(offered, name)} instead of {_phrase(pinned, name)}"
        for name in differences(pinned, offered)
    )


def _stated(profile: RuntimeProfile, names: Iterable[str]) -> list[str]:
    """The phrase for a GPU's model names the device too."""
    stated = [name for name in names if getattr(profile, name) is not None]
    return [name for name in stated if not (name == "device" and profile.gpu)]


def _phrase(profile: RuntimeProfile, name: str) -> str:
    match name:
        case "version":
            return f"{profile.framework.label} {profile.version or ''}".rstrip()
        case "device" | "gpu":
            return f"GPU ({profile.gpu})" if profile.gpu else str(profile.device).upper()
        case "threads":
            return "1 thread" if profile.threads == 1 else f"{profile.threads} threads"
        case _:
            return f"oneDNN {'on' if profile.onednn else 'off'}"
