"""Runs a submission over tasks on disk, on one sandbox or several at once."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ingestion_program.limits import Limits
from ingestion_program.sandbox import Launcher
from ingestion_program.submission import Submission
from ingestion_program.supervisor import Supervisor
from ingestion_program.verdicts import Outcome, Verdict
from tasks_data.decoded import decode
from tasks_data.layout import Task
from tasks_data.runtime import Runtime


@dataclass
class TaskResult:
    """The models that ran, in the task's order. After a failure the rest do not run."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    runtime: dict[str, object] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, float]:
        return {model: o.value for model, o in self.outcomes.items() if o.value is not None}

    @property
    def failure(self) -> tuple[str, Outcome] | None:
        failures = (pair for pair in self.outcomes.items() if pair[1].verdict is not Verdict.OK)
        return next(failures, None)


@contextmanager
def decoded(task: Task) -> Iterator[Path]:
    with TemporaryDirectory(prefix="pgdl-") as folder:
        decode(task.train_shards, Path(folder))
        yield Path(folder)


def run_task(
    submission: Submission,
    task: Task,
    launchers: Sequence[Launcher],
    limits: Limits,
    runtime: Runtime,
    on_outcome: Callable[[str, Outcome], object] = lambda *_: None,
) -> TaskResult:
    """Each launcher runs one model at a time. `on_outcome` is called from their threads."""
    result, waiting, stop = TaskResult(), deque(task.models), threading.Event()

    def work(launcher: Launcher, dataset: Path) -> None:
        try:
            with Supervisor(launcher, submission, dataset, limits, runtime) as supervisor:
                for model in _take(waiting):
                    outcome = supervisor.run(task.models[model], cancelled=stop.is_set)
                    if outcome.verdict is not Verdict.CANCELLED:
                        result.outcomes[model], result.runtime = outcome, supervisor.runtime
                        on_outcome(model, outcome)
                    if outcome.verdict is not Verdict.OK:
                        stop.set()
                        return
        except BaseException:
            stop.set()
            raise

    with decoded(task) as dataset, ThreadPoolExecutor(len(launchers)) as threads:
        try:
            for job in [threads.submit(work, one, dataset) for one in launchers[: len(waiting)]]:
                job.result()
        finally:
            stop.set()
    result.outcomes = {m: result.outcomes[m] for m in task.models if m in result.outcomes}
    return result


def _take(waiting: deque[str]) -> Iterator[str]:
    while True:
        try:
            yield waiting.popleft()
        except IndexError:
            return
