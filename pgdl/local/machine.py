"""Opens this machine's slots for a local command, with a worker's sandboxes and limits."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import click
from rich.progress import Progress

from ingestion_program.contract.framework import choose_framework
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome
from ingestion_program.sandboxes.base import ISOLATING, Launcher, SandboxError, SandboxKind
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.sandboxes.select import Launchers, Workload
from ingestion_program.sandboxes.settings import SandboxSettings
from ingestion_program.sandboxes.terminal import TerminalLauncher
from ingestion_program.supervision.slots import open_local_launchers
from pgdl.local.options import RunOptions
from pgdl.logs import log_to_standard_error
from tasks_data.base.errors import InputError, printable
from tasks_data.base.progress import progress_bar
from tasks_data.models.trust import describe_untrusted, untrusted_names
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework, default_framework
from tasks_data.storage.layout import Task

_ISOLATED = "Running under {kind}, as a zip may be another's. For your own: --sandbox none"
_TASK_ISOLATED = "Running under {kind}, as a task has code that you did not import."
_NOT_ISOLATED = "Running with no sandbox, so code in it can do all that you can. See: pgdl doctor"


@dataclass(frozen=True)
class Machine:
    """What a local command runs on. `launchers` has, for each framework, one for each slot."""

    launchers: Mapping[Framework, Sequence[Launcher]]
    limits: Limits
    runtime: Runtime
    bar: Progress

    def show_prints(self, label: str, outcome: Outcome) -> None:
        """Shows what the submission printed, each line after `label`."""
        for line in outcome.log.splitlines():
            # Rich exits when the pipe is closed, which would lose the run.
            with suppress(BrokenPipeError, SystemExit):
                self.bar.console.print(printable(f"{label}: {line}"))


def with_trust(options: RunOptions, tasks: Sequence[Task], trust_code: bool) -> RunOptions:
    """The options for running on these tasks. `trust_code` is the user's word for all of them."""
    untrusted = () if trust_code else tuple(untrusted_names(tasks))
    return replace(options, trusts_tasks=not untrusted, untrusted_tasks=untrusted)


def framework_for(submission: SubmissionFiles, options: RunOptions) -> Framework:
    """The framework to run the submission on. Raises with the remedy if this machine lacks it."""
    framework = submission.framework or options.framework
    launchers, kind = _choose_sandbox(options, [framework] if framework else [])
    available = [] if framework else launchers.frameworks(kind)
    framework = choose_framework(submission.framework, options.framework, available)
    launchers.make(kind, framework).require_usable()
    return framework


@contextmanager
def open_machine(
    options: RunOptions, frameworks: Iterable[Framework] = (), hidden: Sequence[Path] = ()
) -> Iterator[Machine]:
    """Chooses a sandbox and opens the slots, for `frameworks` or else for each that is here.

    `hidden` are folders that the sandbox must not see.
    """
    log_to_standard_error()
    frameworks = list(dict.fromkeys(frameworks))
    launchers, kind = _choose_sandbox(options, frameworks, hidden)
    if options.untrusted_tasks and not options.sandbox:
        click.echo(_TASK_ISOLATED.format(kind=kind), err=True)
    elif options.prefers_sandbox and not options.sandbox and options.terminal is None:
        click.echo(_ISOLATED.format(kind=kind) if kind in ISOLATING else _NOT_ISOLATED, err=True)
    frameworks = frameworks or launchers.frameworks(kind)
    bar = progress_bar()
    with (
        open_local_launchers(launchers, kind, frameworks, options.jobs) as by_framework,
        bar if options.terminal is None else nullcontext(),
    ):
        if options.terminal is not None:
            by_framework = {
                framework: [TerminalLauncher(cast(PlainLauncher, slots[0]), options.terminal)]
                for framework, slots in by_framework.items()
            }
        yield Machine(by_framework, options.limits, launchers.settings.runtime, bar)


def _choose_sandbox(
    options: RunOptions, frameworks: Iterable[Framework], hidden: Sequence[Path] = ()
) -> tuple[Launchers, SandboxKind]:
    settings = SandboxSettings.load(**({"sandbox": options.sandbox} if options.sandbox else {}))
    launchers = Launchers(settings, f"run-{secrets.token_hex(4)}", hidden, options.trusts_tasks)
    if options.terminal is not None:
        _require_no_need_of_sandbox(options, settings)
    if options.untrusted_tasks:
        return launchers, _isolating_kind(launchers, options.untrusted_tasks)
    workload = Workload.OTHERS_CODE if options.prefers_sandbox else Workload.OWN_CODE
    return launchers, launchers.choose(workload, needed=set(frameworks) or {default_framework()})


def _require_no_need_of_sandbox(options: RunOptions, settings: SandboxSettings) -> None:
    """The debugger runs outside any sandbox, so it needs the user's word where one is due."""
    if options.untrusted_tasks:
        refusal = describe_untrusted(options.untrusted_tasks, "add --trust-code")
        raise InputError(f"--debug runs without a sandbox. {refusal}")
    if settings.sandbox != "none" and "sandbox" in settings.model_fields_set:
        raise InputError(
            f"--debug runs without a sandbox, but the sandbox is set to {settings.sandbox}. "
            "For code that you trust, use --sandbox none."
        )
    if settings.sandbox != "none" and options.prefers_sandbox:
        raise InputError(
            "--debug runs without a sandbox, and a zip may be another's code. "
            "If you trust it, add --sandbox none."
        )


def _isolating_kind(launchers: Launchers, untrusted_tasks: Sequence[str]) -> SandboxKind:
    refusal = describe_untrusted(untrusted_tasks, "add --trust-code")
    try:
        kind = launchers.choose(Workload.TASK_CODE, needed=[Framework.TORCH])
    except SandboxError as error:
        raise InputError(f"{error}\n{refusal}") from error
    if kind not in ISOLATING:
        raise InputError(refusal)
    return kind
