"""Runs a measure's calls on the chosen models, on this machine's slots."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ingestion_program.contract.local_call import LocalCall
from ingestion_program.contract.preloading import modules_for_task
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.sandboxes.base import Launcher, SandboxError
from ingestion_program.supervision.runner import distribute
from ingestion_program.supervision.supervisor import Supervisor
from pgdl.local.advice import with_real_cause
from pgdl.local.machine import Machine
from pgdl.local.measure_run import MeasureRun, Models
from pgdl.local.result import explain
from pgdl.local.saving.digests import digest_of
from pgdl.local.saving.imported_code import imported_versions
from pgdl.local.saving.journal import Entry, Journal
from pgdl.local.saving.kept_files import KEPT_FOLDER, folder_name, keep_files
from pgdl.local.sweep import describe_call
from pgdl.terminal import note
from starting_kit.catalog import submission_path
from tasks_data.base.errors import printable
from tasks_data.base.temporary import temporary_folder
from tasks_data.storage.decoded import decoded
from tasks_data.storage.input_kind import write_input_kind
from tasks_data.storage.layout import Task


@dataclass
class Evaluator:
    """Computes the outcomes that `run` lacks, and saves each to the journal as it comes.

    A failure stops its setting, under every seed, unless `keep_going` is set. With `out`, the
    files that the measure writes are kept there, under its code's hash, `label` and the setting.
    """

    machine: Machine
    submission: SubmissionFiles
    run: MeasureRun
    keep_going: bool = False
    is_debugging: bool = False
    journal: Journal | None = None
    out: Path | None = None
    label: str = ""
    _stopped: set[object] = field(default_factory=set)

    @property
    def _launchers(self) -> Sequence[Launcher]:
        assert self.run.measure.framework
        return self.machine.launchers[self.run.measure.framework]

    def evaluate(self, tasks: Sequence[Task], chosen: Models) -> None:
        calls, done = self.run.measure.calls, self.run.entries
        missing = {
            name: [(c, model) for c in calls for model in models if (c, name, model) not in done]
            for name, models in chosen.items()
        }
        bar, total = self.machine.bar, len(calls) * sum(map(len, chosen.values()))
        saved = total - sum(map(len, missing.values()))
        row = bar.add_task(printable(self.run.measure.name), total=total, completed=saved)
        with _leaving_ctrl_c_to_the_debugger(self.is_debugging):
            for task in tasks:
                jobs = [job for job in missing.get(task.name, ()) if not self._is_stopped(job[0])]
                if jobs:
                    self._run_task(task, jobs, lambda: bar.advance(row))

    def runtime(self, tasks: Sequence[Task]) -> Mapping[str, object]:
        """Starts a sandbox with every library that these tasks need, and asks it."""
        modules: set[str] = set()
        with temporary_folder() as folder:
            for task in tasks:
                write_input_kind(folder, task.input_kind())
                modules.update(*(modules_for_task(m, folder) for m in task.models.values()))
            with self._supervisor(self._launchers[0], folder) as supervisor:
                supervisor.start(modules)
                return supervisor.runtime

    def _run_task(
        self, task: Task, jobs: Sequence[tuple[LocalCall, str]], advance: Callable[[], object]
    ) -> None:
        def work(
            launcher: Launcher, share: Iterable[tuple[LocalCall, str]], stop: threading.Event
        ) -> None:
            with self._supervisor(launcher, dataset) as supervisor:
                for call, model in share:
                    if self._is_stopped(call):
                        continue
                    outcome = self._run_model(supervisor, task, model, call, stop)
                    if outcome.verdict is not Verdict.CANCELLED:
                        self._record(call, task.name, model, outcome, supervisor.runtime)
                        advance()
                    elif self.is_debugging:
                        raise KeyboardInterrupt

        with decoded(task) as dataset:
            distribute(jobs, self._launchers, work)

    def _run_model(
        self, supervisor: Supervisor, task: Task, model: str, call: LocalCall, stop: threading.Event
    ) -> Outcome:
        def cancelled() -> bool:
            return stop.is_set() or self._is_stopped(call)

        if self.is_debugging:
            note(f"{task.name}, {_place(model, call)}")
        if self.out is None:
            return supervisor.run(task.models[model], cancelled=cancelled, call=call)
        with temporary_folder(self.out) as files:
            outcome = supervisor.run(
                task.models[model], cancelled=cancelled, call=call, files=files
            )
            label = folder_name(f"{self.label} {describe_call(call)}".strip())
            code = digest_of(self.run.measure.files)[:8]
            own = model if outcome.verdict is Verdict.OK else f"{model}-failed"
            if outcome.verdict is not Verdict.CANCELLED:
                keep_files(files, self.out / KEPT_FOLDER / code / label / task.name / own)
        return outcome

    def _record(
        self, call: LocalCall, task: str, model: str, outcome: Outcome, runtime: dict[str, object]
    ) -> None:
        name = self.run.measure.name
        outcome = with_real_cause(outcome, submission_path(name))
        if outcome.verdict.is_our_fault and not self.keep_going:
            raise SandboxError(explain(f"{task}, {model}", outcome))
        entry = Entry(
            measure=name,
            call=call,
            task=task,
            model=model,
            outcome=replace(outcome, imported_files={}),
            runtime=runtime,
            imported=imported_versions(outcome.imported_files) if self.journal else {},
        )
        if self.journal:
            self.journal.add([entry])
        self.run.entries[entry.key] = entry
        self.machine.show_prints(_place(model, call), outcome)
        if outcome.verdict is not Verdict.OK and not self.keep_going:
            self._stopped.add(call.parameters)

    def _is_stopped(self, call: LocalCall) -> bool:
        return call.parameters in self._stopped

    def _supervisor(self, launcher: Launcher, dataset: Path) -> Supervisor:
        machine = self.machine
        return Supervisor(launcher, self.submission, dataset, machine.limits, machine.runtime)


def _place(model: str, call: LocalCall) -> str:
    return f"{model} {describe_call(call)}".rstrip()


@contextmanager
def _leaving_ctrl_c_to_the_debugger(is_debugging: bool) -> Iterator[None]:
    """The terminal sends it to the measure too, where it opens the debugger and ends the run."""
    with ExitStack() as undo:
        if is_debugging:
            before = signal.signal(signal.SIGINT, lambda *_: None)
            undo.callback(signal.signal, signal.SIGINT, before)
        yield
