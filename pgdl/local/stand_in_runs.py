"""Runs a submission on each stand-in, and goes on after a failure."""

import threading
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome
from ingestion_program.sandboxes.base import Launcher, SandboxError
from ingestion_program.supervision.runner import distribute
from ingestion_program.supervision.supervisor import Supervisor
from pgdl.local.machine import Machine
from starting_kit.stand_ins import STAND_INS, StandIn
from tasks_data.base.errors import InputError, listing
from tasks_data.runtime.frameworks import Framework


def choose_stand_ins(names: Collection[str], skipped: Collection[str] = ()) -> list[StandIn]:
    """The named stand-ins, or all if none is named, without the skipped ones."""
    known = [stand_in.name for stand_in in STAND_INS]
    if unknown := [name for name in (*names, *skipped) if name not in known]:
        there = listing(known, len(known))
        raise InputError(f"There is no stand-in {listing(unknown)}. There are {there}.")
    if not (chosen := set(names or known) - set(skipped)):
        raise InputError("Every stand-in is skipped.")
    return [stand_in for stand_in in STAND_INS if stand_in.name in chosen]


def run_stand_ins(
    submission: SubmissionFiles,
    framework: Framework,
    stand_ins: Sequence[StandIn],
    machine: Machine,
) -> dict[StandIn, Outcome]:
    """Runs the submission once on each stand-in, spread over the machine's slots."""
    outcomes: dict[StandIn, Outcome] = {}
    row = machine.bar.add_task("Rehearsing", total=len(stand_ins))

    def work(launcher: Launcher, share: Iterable[StandIn], stop: threading.Event) -> None:
        for stand_in in share:
            with TemporaryDirectory(prefix="pgdl-") as name:
                model = stand_in.write(Path(name))
                settings = (machine.limits, machine.runtime)
                with Supervisor(launcher, submission, Path(name), *settings) as supervisor:
                    outcome = outcomes[stand_in] = supervisor.run(model, cancelled=stop.is_set)
            if outcome.verdict.is_our_fault:
                raise SandboxError(f"{stand_in.name}: {outcome.error}")
            machine.show_prints(stand_in.name, outcome)
            machine.bar.advance(row)

    # The slowest is last; start it first.
    distribute(stand_ins[::-1], machine.launchers[framework], work)
    return {stand_in: outcomes[stand_in] for stand_in in stand_ins}
