"""Checks that a task's models load, in the sandbox in which submissions will get them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ingestion_program.backends import BACKENDS
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import read_submission
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.base import Launcher, SandboxError
from ingestion_program.sandboxes.gpus import persistent_problem
from ingestion_program.supervision.self_test import self_test
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.check import Problem
from tasks_data.models.torch_support import task_obstacles
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.decoded import write_decoded
from tasks_data.storage.layout import ModelFiles, Task


class ModelLoader(ExitStack):
    """Loads and calls models in one sandbox, which starts when it is first needed.

    That sandbox can serve every task, as our measure reads no data. It uses TensorFlow where it is
    given that, since a config means whatever Keras does with it.
    """

    def __init__(
        self,
        launchers: Mapping[Framework, Launcher],
        runtime: Runtime,
        workspace: Path | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        super().__init__()
        self._launcher = next(launchers[each] for each in Framework if each in launchers)
        self._runtime = runtime
        self._workspace, self._cancelled = workspace, cancelled
        self._supervisor: Supervisor | None = None

    def task_problems(self, task: Task, found: Sequence[Problem]) -> list[str]:
        """`found`, the problems with its files, and then those of the models that have none."""
        invalid = {problem.model for problem in found}
        valid = {name: files for name, files in task.models.items() if name not in invalid}
        return [*(problem.text for problem in found), *self.problems(task.name, valid)]

    def problems(self, task_name: str, models: Mapping[str, ModelFiles]) -> list[str]:
        """A line for each model that fails. Raises `SandboxError` if the sandbox is at fault."""
        if self._launcher.framework is Framework.TORCH and (
            obstacles := task_obstacles({name: files.config for name, files in models.items()})
        ):
            lacking = "It is for TensorFlow only, and was checked where there is no TensorFlow."
            return [f"{task_name}: {line}" for line in (lacking, *obstacles)]
        found = []
        for name, files in models.items():
            outcome = self._ensure_supervisor().run(files, cancelled=self._cancelled)
            if self._cancelled():
                return []
            if outcome.verdict is not Verdict.OK:
                found.append(f"{task_name}: {name}: {' '.join(outcome.error.split())}")
        if found and (gpu := self._launcher.gpu) and (problem := persistent_problem(gpu)):
            raise SandboxError(problem)
        if found and (self._launcher.gpu or len(found) == len(models)):
            self_test(self._launcher, self._runtime, self._workspace)
        return found

    def _ensure_supervisor(self) -> Supervisor:
        if self._supervisor is None:
            folder = Path(
                self.enter_context(TemporaryDirectory(prefix="pgdl-", dir=self._workspace))
            )
            write_decoded(folder, np.zeros((1, 1)), np.zeros(1))
            measure = read_submission(BACKENDS[self._launcher.framework].forward_pass)
            self._supervisor = self.enter_context(
                Supervisor(
                    self._launcher, measure, folder, Limits(), self._runtime, self._workspace
                )
            )
        return self._supervisor
