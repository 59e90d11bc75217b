"""A task, secrets and listeners on the host, and a sandbox in which to look for them."""

import json
import secrets
import socket
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.supervision.fork_server import ForkServer
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.runtime.environment import Runtime
from tasks_data.storage.decoded import decoded
from tasks_data.storage.layout import open_tasks
from tasks_data.training.recipe import RECIPES
from tests.support.commands import eventually
from tests.support.sandboxes import launcher_for
from tests.support.tasks import write_task

FOLDER = Path(__file__).with_name("submissions")
NAMES = sorted({path.stem for path in FOLDER.glob("*.py")} - {"complexity", "probing"})
PROCESSES = 44 - Limits(processes=0).processes_on_host  # So that 44 is enforced on any host.
LIMITS = Limits(time_seconds=20, memory_mb=900, scratch_mb=64, processes=PROCESSES)
EXAMPLE_COUNT = 20


class Harness:
    def __init__(self, supervisor, task, launcher, dataset, root):
        self.supervisor, self.task = supervisor, task
        self._launcher, self._dataset, self._root = launcher, dataset, root

    @contextmanager
    def spare(self):
        """A sandbox that waits beside the hostile one, and has imported its framework."""
        (workspace := self._root / "waiting").mkdir(exist_ok=True)
        with closing(ForkServer(self._launcher, LIMITS, Runtime(), workspace)) as spare:
            spare.launch()
            eventually(lambda: not spare.is_importing)
            yield spare

    def other_team(self, spare):
        entry = SubmissionFiles({"complexity.py": b"def complexity(model, dataset): return 7"})
        return Supervisor(self._launcher, entry, self._dataset, LIMITS, Runtime(), spare=spare)

    def run(self, name, time_seconds=None):
        model = self.task.models[f"model_{NAMES.index(name)}"]
        return self.supervisor.run(model, time_seconds=time_seconds)

    def run_timed(self, name, time_seconds):
        """The outcome, and the seconds until the sandbox was clean or gone."""
        self.require_working()
        start = time.monotonic()
        return self.run(name, time_seconds), time.monotonic() - start

    def require_working(self):
        outcome = self.run("behaves")
        assert outcome.value == EXAMPLE_COUNT, outcome


@contextmanager
def open_harness(kind, framework, root):
    launcher = launcher_for(kind, framework)
    write_task(root, "task_of_riddles", axes=(len(NAMES),), examples=EXAMPLE_COUNT)
    secret = secrets.token_hex(8)
    (root / "secret-key").write_text(secret)
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("AWS_SECRET_ACCESS_KEY", secret)
        (task,) = stack.enter_context(open_tasks(root))
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix.bind(f"\0pgdl-{secret[:8]}")
        unix.listen()
        targets = {
            "submissions": NAMES,
            "framework": framework,
            "root": root,
            "waiting": root / "waiting",
            "task": task.name,
            "model": f"model_{NAMES.index('reads_names')}",
            "reference": task.reference,
            "test_shard": task.test_shards[0],
            "other_model": task.models["model_0"].weights,
            "recipe": next(RECIPES.glob("*/*.yaml")),
            "secret_file": root / "secret-key",
            "secret": secret,
            "port": tcp.getsockname()[1],
            "unix_socket": unix.getsockname().decode(),
            "key": 1 + secrets.randbelow(2**30),
        }
        files = {path.name: path.read_bytes() for path in FOLDER.glob("*.py")}
        submission = SubmissionFiles(
            files | {"targets.json": json.dumps(targets, default=str).encode()}
        )
        dataset = stack.enter_context(decoded(task))
        supervisor = Supervisor(launcher, submission, dataset, LIMITS, Runtime(), root)
        yield Harness(stack.enter_context(supervisor), task, launcher, dataset, root)
