"""How many sandboxes a machine runs at once, and what works on each of its GPUs."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import structlog

from ingestion_program.backends import BACKENDS
from ingestion_program.contract.environment import Environment
from ingestion_program.contract.limits import MB
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.sandboxes.base import Launcher, SandboxError, SandboxKind
from ingestion_program.sandboxes.gpu_locks import hold_gpus
from ingestion_program.sandboxes.gpus import Gpu, current_problem, wanted_gpus
from ingestion_program.sandboxes.select import Launchers
from ingestion_program.supervision.self_test import self_test
from tasks_data.base.errors import InputError
from tasks_data.runtime.environment import usable_cores
from tasks_data.runtime.frameworks import Framework

log = structlog.get_logger()

LOCAL_SLOT_MEMORY_MB = 2048
"""The memory to assume for a slot that runs the user's own code, when counting slots."""


@dataclass(frozen=True)
class Slot:
    """A place to run one sandbox at a time: a GPU, or the CPU.

    `launchers` and `profiles` have the frameworks that passed the self-test on it, and `failures`
    says why the others did not. `environments` has what is installed for each that passed.
    """

    gpu: Gpu | None
    launchers: dict[Framework, Launcher] = field(default_factory=dict)
    profiles: dict[Framework, RuntimeProfile] = field(default_factory=dict)
    failures: dict[Framework, str] = field(default_factory=dict)
    environments: list[Environment] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        """Why its card, or a framework, is left out."""
        return list(dict.fromkeys(self.failures.values()))


def self_test_slots(
    launchers: Launchers,
    kind: SandboxKind,
    frameworks: Sequence[Framework],
    gpus: Sequence[Gpu | None],
    workspace: Path | None = None,
) -> list[Slot]:
    """Runs the self-tests: a slot for each of `gpus`, of which None stands for the CPU."""
    slots = [Slot(gpu) for gpu in gpus]

    def test_framework(slot: Slot, framework: Framework) -> None:
        try:
            if slot.gpu and (problem := gpu_problem(slot.gpu, framework)):
                raise SandboxError(problem)
            launcher = launchers.make(kind, framework, slot.gpu)
            launcher.require_usable()
            runtime, keep = launchers.settings.runtime, slot.environments.append
            record = self_test(launcher, runtime, workspace, on_environment=keep)
        except SandboxError as error:
            busy = slot.gpu and not slot.gpu.problem and current_problem(slot.gpu)
            slot.failures[framework] = f"{busy} {error}" if busy else str(error)
        else:
            slot.launchers[framework] = launcher
            slot.profiles[framework] = RuntimeProfile.from_record(framework, record)

    with ThreadPoolExecutor() as threads:
        for framework in frameworks:
            list(threads.map(test_framework, slots, [framework] * len(slots)))
    return slots


@contextmanager
def open_local_launchers(
    launchers: Launchers, kind: SandboxKind, frameworks: Sequence[Framework], count: int | None
) -> Iterator[Mapping[Framework, Sequence[Launcher]]]:
    """Yields each framework's launchers: `count` on the CPU, or else one for each GPU.

    It is for a command that runs one framework at a time. A framework that can use no GPU gets the
    CPU's cores, and the reason is logged.
    """
    with ExitStack() as held:
        try:
            gpus = [] if count else held.enter_context(hold_gpus(wanted_gpus(None)))
        except InputError as error:
            gpus = []
            log.warning("using the CPU, not the GPUs", reason=str(error))
        slots = self_test_slots(launchers, kind, frameworks, gpus)
        count = count or cpu_slots(launchers.settings.threads)
        yield {
            framework: _on_gpus(slots, framework) or [launchers.make(kind, framework)] * count
            for framework in frameworks
        }


def cpu_slots(threads: int, memory_mb: int = LOCAL_SLOT_MEMORY_MB) -> int:
    """How many slots this machine's cores and memory allow, and at least one."""
    by_memory: int = psutil.virtual_memory().total // (memory_mb * MB)
    return max(1, min(usable_cores() // threads, by_memory))


def gpu_problem(gpu: Gpu, framework: Framework) -> str | None:
    """Why the framework cannot use the card, as far as that is known without trying."""
    support = BACKENDS[framework].gpu_support
    if gpu.problem or not gpu.capability or support.lowest <= gpu.capability <= support.highest:
        return gpu.problem
    return (
        f"{framework.label} does not support its compute capability, "
        f"{'.'.join(map(str, gpu.capability))}. It supports {support.description}."
    )


def _on_gpus(slots: Sequence[Slot], framework: Framework) -> list[Launcher]:
    """The working GPUs' launchers, for one model of card only, as models round differently."""
    working = [slot for slot in slots if framework in slot.launchers]
    for slot in slots:
        if slot.gpu and framework in slot.failures:
            event = f"not using {slot.gpu.label}" + ("" if working else ", but the CPU")
            log.warning(event, reason=slot.failures[framework])
    matching = (
        slot for slot in working if slot.profiles[framework] == working[0].profiles[framework]
    )
    return [slot.launchers[framework] for slot in matching]
