"""One of a worker's slots, and whether its GPU can be used now."""

import math
import time
from collections.abc import Callable, Iterable

import structlog

from competition.queue.heartbeats import SlotReport
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.sandboxes.gpus import current_problem, persistent_problem
from ingestion_program.supervision.self_test import self_test
from ingestion_program.supervision.slots import Slot
from ingestion_program.supervision.spares import Spares
from worker.context import WorkerContext

log = structlog.get_logger()

ASK_FOR_CPU = "To run submissions on the CPU instead, pass --slots."
RETEST_SECONDS = 20
SLOT_MEMORY_MB = Limits.memory_mb + 1024
"""The default limit, and room for the slot's spare and suspended sandboxes."""


class WorkerSlot:
    """A slot and the state of its GPU.

    A GPU is *paused* while it is lost, used by others or failing its self-test. One that did not
    work when the worker started is *out*, and its `unlock` is called.
    """

    def __init__(self, tested: Slot, unlock: Callable[[], object] = lambda: None) -> None:
        self.gpu, self.launchers, self.profiles = tested.gpu, tested.launchers, tested.profiles
        self.environments = tested.environments
        self.spares = Spares(tested.launchers)
        self._problems = tested.problems
        self._pause: str | None = None
        self._failure: str | None = None
        self._retest_at = math.inf
        self.cores: tuple[int, ...] = ()
        """Those that its sandboxes have to themselves, where there are enough."""
        self.other_holder: str | None = None
        """Another worker that has this GPU, according to the database."""
        if self.is_out:
            unlock()

    @property
    def is_out(self) -> bool:
        return not self.profiles

    @property
    def has_failed(self) -> bool:
        return self.is_out or bool(self._failure)

    @property
    def is_due_for_test(self) -> bool:
        return time.monotonic() >= self._retest_at and not self.other_holder

    @property
    def offered_profiles(self) -> tuple[RuntimeProfile, ...]:
        """The runtime profiles for which it takes work. Empty while it is paused."""
        return () if self._pause else tuple(self.profiles.values())

    @property
    def needs_spare(self) -> bool:
        return bool(self.offered_profiles) and not self.spares.are_all_started

    def check_gpu(self) -> None:
        """Pauses or resumes the slot by its GPU's state. Call it only while the slot is idle."""
        if self.gpu is None or self.is_out:
            return
        holder, was_paused = self.other_holder, bool(self._pause)
        find_problem = current_problem if was_paused else persistent_problem
        self._pause = held_by(holder) if holder else self._failure or find_problem(self.gpu)
        if self._pause and not was_paused:
            log.error(f"pausing {self.gpu.label}", reason=self._pause)
            self.spares.close()  # They hold its device, which may need a reset or be another's.
        elif was_paused and not self._pause:
            log.warning(f"using {self.gpu.label} again")

    def accepts_work(self) -> bool:
        self.check_gpu()
        return bool(self.offered_profiles)

    def fail(self, reason: str) -> None:
        """Pauses its GPU until `retest` passes, unless another cause has paused it."""
        if self.accepts_work() or self._failure:
            self._failure, self._retest_at = reason, time.monotonic() + RETEST_SECONDS
            self.check_gpu()

    def retest(self, context: WorkerContext) -> None:
        """Runs the self-tests again, and clears the failure if they pass."""
        try:
            for launcher in self.launchers.values():
                self_test(launcher, context.runtime, context.workspace, context.stopping.is_set)
        except SandboxError as error:
            self.fail(str(error))
        else:
            self._failure, self._retest_at = None, math.inf

    def report(self) -> SlotReport:
        problems = (self._pause, *self._problems) if self._pause else tuple(self._problems)
        return SlotReport(self.offered_profiles, self.gpu.label if self.gpu else None, problems)


def held_by(worker: str) -> str:
    return f"The worker {worker} has it."


def no_usable_gpu(slots: Iterable[WorkerSlot]) -> str:
    """The error message for a worker none of whose GPUs works, with each one's cause."""
    reports = [slot.report() for slot in slots]
    causes = [f"{report.gpu}: {problem}" for report in reports for problem in report.problems]
    return "\n".join(["None of this machine's GPUs can be used.", *causes, ASK_FOR_CPU])
