"""Runs a submission on each stand-in, and goes on after a failure."""

import threading
from collections.abc import Collection, Iterable, Sequence

from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome
from ingestion_program.sandboxes.base import Launcher, SandboxError
from ingestion_program.supervision.runner import distribute
from ingestion_program.supervision.supervisor import Supervisor
from pgdl.local.machine import Machine
from starting_kit.stand_ins import STAND_INS, StandIn
from starting_kit.torch_stand_ins import TORCH_STAND_INS, TorchStandIn
from tasks_data.base.errors import InputError, listing
from tasks_data.base.temporary import temporary_folder
from tasks_data.runtime.frameworks import Framework

AnyStandIn = StandIn | TorchStandIn
_ALL: tuple[AnyStandIn, ...] = (*STAND_INS[:-1], *TORCH_STAND_INS, STAND_INS[-1])


def choose_stand_ins(names: Collection[str], skipped: Collection[str] = ()) -> list[AnyStandIn]:
    """The named stand-ins, or all if none is named, without the skipped ones."""
    known = [stand_in.name for stand_in in _ALL]
    if unknown := [name for name in (*names, *skipped) if name not in known]:
        there = listing(known, len(known))
        raise InputError(f"There is no stand-in {listing(unknown)}. There are {there}.")
    if not (chosen := set(names or known) - set(skipped)):
        raise InputError("Every stand-in is skipped.")
    return [stand_in for stand_in in _ALL if stand_in.name in chosen]


def for_framework(
    stand_ins: Sequence[AnyStandIn], framework: Framework, named: Collection[str]
) -> list[AnyStandIn]:
    """Leaves out those of PyTorch tasks for a TensorFlow entry, or raises if one is named."""
    if framework is Framework.TORCH:
        return list(stand_ins)
    kept: list[AnyStandIn] = [stand_in for stand_in in stand_ins if isinstance(stand_in, StandIn)]
    left_out = [stand_in.name for stand_in in stand_ins if stand_in not in kept]
    if not kept or set(left_out) & set(named):
        raise InputError(
            f"Only PyTorch entries run on {listing(left_out)}. "
            "For one that imports no framework, add --framework torch."
        )
    return kept


def run_stand_ins(
    submission: SubmissionFiles,
    framework: Framework,
    stand_ins: Sequence[AnyStandIn],
    machine: Machine,
) -> dict[AnyStandIn, Outcome]:
    """Runs the submission once on each stand-in, spread over the machine's slots."""
    outcomes: dict[AnyStandIn, Outcome] = {}
    row = machine.bar.add_task("Rehearsing", total=len(stand_ins))

    def work(launcher: Launcher, share: Iterable[AnyStandIn], stop: threading.Event) -> None:
        for stand_in in share:
            with temporary_folder() as folder:
                model = stand_in.write(folder)
                settings = (machine.limits, machine.runtime)
                with Supervisor(launcher, submission, folder, *settings) as supervisor:
                    outcome = outcomes[stand_in] = supervisor.run(model, cancelled=stop.is_set)
            if outcome.verdict.is_our_fault:
                raise SandboxError(f"{stand_in.name}: {outcome.error}")
            machine.show_prints(stand_in.name, outcome)
            machine.bar.advance(row)

    # The slowest is last; start it first.
    distribute(stand_ins[::-1], machine.launchers[framework], work)
    return {stand_in: outcomes[stand_in] for stand_in in stand_ins}
