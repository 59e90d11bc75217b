"""Checks that a task's models load, in the sandbox in which submissions will get them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ingestion_program.backends import BACKENDS
from ingestion_program.backends.torch.backend import TorchBackend
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.base import Launcher, SandboxError
from ingestion_program.sandboxes.gpus import persistent_problem
from ingestion_program.supervision.self_test import self_test
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.base.errors import InputError, printable
from tasks_data.base.temporary import temporary_folder
from tasks_data.check import Problem
from tasks_data.models.torch_support import task_obstacles
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.decoded import decode, write_decoded
from tasks_data.storage.layout import Task

_EXAMPLES = 3


class ModelLoader(ExitStack):
    """Loads and calls models in sandboxes, each of which starts when it is first needed.

    One sandbox serves all tasks of Keras layers, as our measure reads no data. It uses TensorFlow
    where it is given that, since a config means whatever Keras does with it. A PyTorch task gets a
    sandbox of its own, with a few of its examples.
    """

    def __init__(
        self,
        launchers: Mapping[Framework, Launcher],
        runtime: Runtime,
        workspace: Path | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        super().__init__()
        self._torch_launcher = launchers.get(Framework.TORCH)
        self._launcher = next(launchers[each] for each in Framework if each in launchers)
        self._runtime = runtime
        self._workspace, self._cancelled = workspace, cancelled
        self._supervisor: Supervisor | None = None

    def task_problems(self, task: Task, found: Sequence[Problem]) -> list[str]:
        """`found`, the problems with its files, and then those of the models that have none."""
        invalid = {problem.model for problem in found}
        valid = {name: files for name, files in task.models.items() if name not in invalid}
        return [*(problem.text for problem in found), *self.problems(replace(task, models=valid))]

    def obstacle(self, task: Task) -> str | None:
        """What a PyTorch task needs and this machine lacks, or None."""
        if task.is_torch and self._torch_launcher is None:
            return "It is for PyTorch only, and was checked where there is no PyTorch."
        if task.has_code and self._torch_launcher and not self._torch_launcher.may_run_task_code:
            return "Its code may run only in a sandbox, and it was checked where there is none."
        return None

    def problems(self, task: Task) -> list[str]:
        """A line for each model that fails. Raises `SandboxError` if the sandbox is at fault."""
        if obstacle := self.obstacle(task):
            return [f"{task.name}: {obstacle}"]
        if task.is_torch and self._torch_launcher:
            return self._torch_problems(task, self._torch_launcher)
        if self._launcher.framework is Framework.TORCH and (
            obstacles := task_obstacles({name: files.config for name, files in task.models.items()})
        ):
            lacking = "It is for TensorFlow only, and was checked where there is no TensorFlow."
            return [f"{task.name}: {line}" for line in (lacking, *obstacles)]
        return self._run(task, self._ensure_supervisor(), self._launcher) if task.models else []

    def _torch_problems(self, task: Task, launcher: Launcher) -> list[str]:
        with temporary_folder(self._workspace) as folder:
            try:
                decode(task.train_shards, folder, task.input_kind(), _EXAMPLES)
            except InputError:  # `check_task` reports it.
                return []
            with self._supervise(launcher, TorchBackend.factory_pass, folder) as supervisor:
                return self._run(task, supervisor, launcher)

    def _run(self, task: Task, supervisor: Supervisor, launcher: Launcher) -> list[str]:
        found = []
        for name, files in task.models.items():
            outcome = supervisor.run(files, cancelled=self._cancelled)
            if self._cancelled():
                return []
            if outcome.verdict is not Verdict.OK:
                found.append(f"{task.name}: {name}: {printable(' '.join(outcome.error.split()))}")
        if found and (gpu := launcher.gpu) and (problem := persistent_problem(gpu)):
            raise SandboxError(problem)
        if found and (launcher.gpu or len(found) == len(task.models)):
            self_test(launcher, self._runtime, self._workspace)
        return found

    def _ensure_supervisor(self) -> Supervisor:
        if self._supervisor is None:
            folder = self.enter_context(temporary_folder(self._workspace))
            write_decoded(folder, np.zeros((1, 1)), np.zeros(1))
            measure = BACKENDS[self._launcher.framework].forward_pass
            self._supervisor = self.enter_context(self._supervise(self._launcher, measure, folder))
        return self._supervisor

    def _supervise(self, launcher: Launcher, measure: Path, dataset: Path) -> Supervisor:
        submission = read_submission(measure)
        return Supervisor(launcher, submission, dataset, Limits(), self._runtime, self._workspace)
