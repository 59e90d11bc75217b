"""Opens a worker's slots, with only those GPUs and frameworks that pass the self-test."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

import structlog
from sqlalchemy.exc import OperationalError

from competition.queue.gpu_claims import claim_gpus
from ingestion_program.sandboxes.base import ISOLATING, SandboxError
from ingestion_program.sandboxes.cgroups import prepare_cgroups
from ingestion_program.sandboxes.cores import split_cores
from ingestion_program.sandboxes.docker.launcher import remove_orphans
from ingestion_program.sandboxes.gpu_locks import hold_gpus
from ingestion_program.sandboxes.gpus import Gpu, wanted_gpus
from ingestion_program.sandboxes.select import Launchers
from ingestion_program.supervision.slots import Slot, cpu_slots, self_test_slots
from tasks_data.base.errors import InputError
from worker.context import WorkerContext
from worker.heartbeat import BEAT_SECONDS
from worker.periodic import every
from worker.slot import ASK_FOR_CPU, SLOT_MEMORY_MB, WorkerSlot, held_by, no_usable_gpu

log = structlog.get_logger()


@contextmanager
def open_tested_slots(
    launchers: Launchers, context: WorkerContext, gpus: str | None, count: int | None
) -> Iterator[list[WorkerSlot]]:
    """Yields `count` slots on the CPU. Without it, one for each GPU, or the CPU's if there is none.

    Raises if nothing passes, or if a framework that the settings name passes nowhere.
    """
    kind = launchers.choose()
    if kind == "docker":
        remove_orphans(launchers.owner)
    elif kind == "bubblewrap":
        try:
            prepare_cgroups()
        except OSError as error:
            log.info("not using cgroups", reason=str(error))
    frameworks = launchers.frameworks(kind)
    test = partial(self_test_slots, launchers, kind, frameworks, workspace=context.workspace)
    with ExitStack() as stack:
        if cards := [] if count else _find_gpus(gpus):
            locks = [stack.enter_context(ExitStack()) for _ in cards]
            held = [
                lock.enter_context(hold_gpus([card]))[0]
                for lock, card in zip(locks, cards, strict=True)
            ]
            tested = _claim_and_test(context, held, test)
            slots = [WorkerSlot(s, lock.close) for s, lock in zip(tested, locks, strict=True)]
            if all(slot.is_out for slot in slots):
                raise SandboxError(no_usable_gpu(slots))
        else:
            tested = test([None])
            count = count or cpu_slots(launchers.settings.threads, SLOT_MEMORY_MB)
            slots = [WorkerSlot(tested[0]) for _ in range(count)]
        _report_failures(tested, are_named=bool(launchers.settings.frameworks))
        if kind in ISOLATING:
            _share_cores([slot for slot in slots if not slot.is_out], launchers.settings.threads)
        yield slots


def _share_cores(slots: Sequence[WorkerSlot], threads: int) -> None:
    for slot, cores in zip(slots, split_cores(len(slots), threads), strict=True):
        slot.cores = cores
    if len(slots) > 1 and not slots[0].cores:
        log.warning("the slots share their cores, so one submission can slow another")


def _find_gpus(names: str | None) -> list[Gpu]:
    try:
        return wanted_gpus(names)
    except InputError as error:
        raise SandboxError(f"{error}\n{ASK_FOR_CPU}") from error


def _claim_and_test(
    context: WorkerContext, cards: Sequence[Gpu], test: Callable[[Sequence[Gpu]], list[Slot]]
) -> list[Slot]:
    """Claims the cards in the database, and runs `test` on them.

    A file lock does not reach other containers, which have other device files. The database does.
    """
    claim = partial(claim_gpus, context.platform, context.name)
    holders = claim([card.uuid for card in cards if not card.problem])
    cards = [
        replace(c, problem=held_by(holders[c.uuid])) if c.uuid in holders else c for c in cards
    ]

    def renew() -> None:
        with suppress(OperationalError):
            claim([card.uuid for card in cards if not card.problem])

    with every(BEAT_SECONDS, renew):
        return test(cards)


def _report_failures(slots: Sequence[Slot], are_named: bool) -> None:
    """Logs what is left out, and raises if the worker cannot do without it."""
    working = {framework for slot in slots for framework in slot.launchers}
    missing = {f: why for slot in slots for f, why in slot.failures.items() if f not in working}
    if missing and (are_named or not working):
        raise SandboxError("\n".join(missing.values()))
    for framework, reason in missing.items():
        log.warning(f"taking no {framework.label} submissions", reason=reason)
    for slot in slots:
        for framework, reason in slot.failures.items():
            if slot.gpu and framework in working:
                log.error(f"not using {slot.gpu.label} for {framework.label}", reason=reason)
