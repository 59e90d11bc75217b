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
    """The runtime that a phase requires of a slot.

    A field that is None, or a framework that is missing from `versions`, is open: any slot matches
    it.
    """

    device: Device | None = None
    gpu: str | None = None
    threads: int | None = None
    onednn: bool | None = None
    versions: Mapping[Framework, str] = field(default_factory=dict)

    def profile(self, framework: Framework) -> RuntimeProfile:
        """The profile that a slot needs in order to run this framework."""
        version = self.versions.get(framework)
        return RuntimeProfile(framework, version, self.device, self.gpu, self.threads, self.onednn)

    def matches(self, profile: RuntimeProfile) -> bool:
        """Whether the profile agrees with the pin in every field that both set."""
        return not differences(self.profile(profile.framework), profile)

    def covers(self, profile: RuntimeProfile) -> bool:
        """Whether the pin sets every field that the profile sets, to the same value."""
        pinned = self.profile(profile.framework)
        return all(getattr(profile, name) in (None, getattr(pinned, name)) for name in _FIELDS)

    def filled(self, *profiles: RuntimeProfile) -> Self:
        """A copy whose open fields are taken from these profiles, which must match the pin."""
        pin = self
        for profile in profiles:
            shared = {n: getattr(profile, n) for n in _SHARED_FIELDS if getattr(pin, n) is None}
            version = {profile.framework: profile.version} if profile.version else {}
            pin = replace(pin, versions={**version, **pin.versions}, **shared)
        return pin

    def moved_to(self, other: Self) -> Self:
        """The pin after a change to `other`.

        Versions that `other` leaves open are kept, unless the hardware or the settings change.
        """
        if replace(other, versions=self.versions) != self:
            return other
        return replace(other, versions={**self.versions, **other.versions})

    def __str__(self) -> str:
        profiles = [self.profile(framework) for framework in Framework]
        parts = [
            _describe_field(profiles[0], name) for name in _set_fields(profiles[0], _SHARED_FIELDS)
        ]
        parts += [_describe_field(profile, "version") for profile in profiles if profile.version]
        return ", ".join(parts) or "any runtime"


def differences(pinned: RuntimeProfile, offered: RuntimeProfile) -> list[str]:
    """The names of the fields that both profiles set, to different values."""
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
    """A profile in words, such as "PyTorch 2.11, GPU (NVIDIA H100), 1 thread, oneDNN on"."""
    names = ["version", *_set_fields(profile, _SHARED_FIELDS)]
    return ", ".join(_describe_field(profile, name) for name in names)


def describe_mismatch(pinned: RuntimeProfile, offered: RuntimeProfile) -> str:
    """The differences in words, such as "4 threads instead of 1 thread"."""
    return "; ".join(
        f"{_describe_field(offered, name)} instead of {_describe_field(pinned, name)}"
        for name in differences(pinned, offered)
    )


def _set_fields(profile: RuntimeProfile, names: Iterable[str]) -> list[str]:
    """The fields that are set. `device` is left out beside `gpu`, whose phrase includes it."""
    stated = [name for name in names if getattr(profile, name) is not None]
    return [name for name in stated if not (name == "device" and profile.gpu)]


def _describe_field(profile: RuntimeProfile, name: str) -> str:
    match name:
        case "version":
            return f"{profile.framework.label} {profile.version or ''}".rstrip()
        case "device" | "gpu":
            return f"GPU ({profile.gpu})" if profile.gpu else str(profile.device).upper()
        case "threads":
            return "1 thread" if profile.threads == 1 else f"{profile.threads} threads"
        case _:
            return f"oneDNN {'on' if profile.onednn else 'off'}"
