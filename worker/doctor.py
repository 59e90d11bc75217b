"""The checks of `pgdl doctor`. Each really tries what a worker needs, and changes nothing."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ingestion_program.backends import BACKENDS
from ingestion_program.sandboxes.base import ISOLATING, SANDBOX_KINDS, SandboxKind
from ingestion_program.sandboxes.gpus import current_problem, wanted_gpus
from ingestion_program.sandboxes.select import Launchers
from ingestion_program.supervision.self_test import self_test
from ingestion_program.supervision.slots import Slot, cpu_slots, self_test_slots
from tasks_data.base.errors import InputError
from tasks_data.runtime.frameworks import Framework
from worker.settings import WorkerSettings
from worker.slot import ASK_FOR_CPU, SLOT_MEMORY_MB


@dataclass(frozen=True)
class Finding:
    """The result of one check. With `is_needed`, a worker cannot run unless it works."""

    subject: str
    works: bool
    text: str
    is_needed: bool = False


_Passed = dict[SandboxKind, list[Framework]]
_NO_USABLE_GPU = Finding(
    "worker", False, f"It would stop, as it can use no GPU. {ASK_FOR_CPU}", is_needed=True
)


def check_machine(settings: WorkerSettings) -> Iterator[Finding]:
    """Checks the data directory, each sandbox and the GPUs, and says what a worker would do."""
    launchers = Launchers(settings, f"doctor-{secrets.token_hex(4)}")
    yield _run_check("data directory", partial(_check_data_directory, settings), is_needed=True)
    passed: _Passed = {}
    for kind in reversed(SANDBOX_KINDS):
        findings = {
            framework: _run_check(kind, partial(_check_sandbox, launchers, kind, framework))
            for framework in settings.wanted_frameworks
        }
        passed[kind] = [framework for framework, finding in findings.items() if finding.works]
        yield from dict.fromkeys(findings.values())  # A missing sandbox is reported once.
    worker = _run_check("worker", partial(_check_worker, launchers, passed), is_needed=True)
    try:
        gpus = wanted_gpus(None)
    except InputError as error:
        yield Finding("GPUs", False, str(error))
        worker = _NO_USABLE_GPU
    else:
        kind = launchers.choose() if worker.works else "none"
        slots = self_test_slots(launchers, kind, passed[kind], gpus)
        yield from _gpu_findings(slots, kind, settings.wanted_frameworks)
        if slots and worker.works:
            worker = _gpu_worker_finding(slots, kind, settings)
    yield worker


def _run_check(subject: str, check: Callable[[], str], is_needed: bool = False) -> Finding:
    try:
        return Finding(subject, True, check(), is_needed)
    except InputError as error:
        return Finding(subject, False, str(error), is_needed)


def _check_data_directory(settings: WorkerSettings) -> str:
    path = settings.data_dir
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"{nearest} is not a writable folder. Set PGDL_DATA_DIR to one.")
    return f"{path}, with {shutil.disk_usage(nearest).free / 1e9:.0f} GB free."


def _check_sandbox(launchers: Launchers, kind: SandboxKind, framework: Framework) -> str:
    launcher = launchers.make(kind, framework)
    launcher.require_usable()
    self_test(launcher, launchers.settings.runtime)
    ending = "." if kind in ISOLATING else ", unisolated: for own code."
    return f"Ran a test submission with {framework.label}{ending}"


def _gpu_findings(
    slots: Sequence[Slot], kind: SandboxKind, frameworks: Sequence[Framework]
) -> Iterator[Finding]:
    supported = [
        f"{each.label} supports compute capability {BACKENDS[each].gpu_support.description}."
        for each in frameworks
    ]
    found = (
        f"Found {len(slots)}." if slots else "None is found, and none is needed. See: nvidia-smi"
    )
    yield Finding("GPUs", bool(slots), "\n".join([found, *supported]))
    for slot in slots:
        assert slot.gpu
        subject, card = f"GPU {slot.gpu.index}", f"{slot.gpu.name}, {slot.gpu.uuid}."
        for framework in slot.launchers:
            text = f"{card} Ran a test submission with {framework.label} under {kind}."
            yield Finding(subject, True, text)
        busy = slot.launchers and current_problem(slot.gpu)
        for problem in [*slot.problems, *([f"{busy} A new worker would wait."] if busy else [])]:
            yield Finding(subject, False, f"{card} {problem}")


def _gpu_worker_finding(
    slots: Sequence[Slot], kind: SandboxKind, settings: WorkerSettings
) -> Finding:
    wanted = settings.wanted_frameworks
    counts = {each: sum(each in slot.launchers for slot in slots) for each in wanted}
    if not any(counts.values()):
        return _NO_USABLE_GPU
    if settings.frameworks and not all(counts.values()):
        text = "It would stop, as a framework of PGDL_FRAMEWORKS can use no GPU."
        return Finding("worker", False, text, is_needed=True)
    usable = " and ".join(f"{count} for {each.label}" for each, count in counts.items())
    return Finding(
        "worker", True, f"It would use {kind}. Slots, on GPUs: {usable}.", is_needed=True
    )


def _check_worker(launchers: Launchers, passed: _Passed) -> str:
    settings = launchers.settings
    try:
        kind = launchers.choose()
    except InputError as error:
        wanted = " or ".join(ISOLATING) if settings.sandbox == "auto" else settings.sandbox
        raise InputError(f"It needs {wanted}; see above.") from error
    if not passed[kind] or (settings.frameworks and passed[kind] != settings.wanted_frameworks):
        raise InputError(f"It would use {kind}; mend that, or set PGDL_SANDBOX to another.")
    frameworks = " and ".join(framework.label for framework in passed[kind])
    slots = cpu_slots(settings.threads, SLOT_MEMORY_MB)
    return f"It would use {kind}, for {frameworks}. Slots, on the CPU: {slots}."
