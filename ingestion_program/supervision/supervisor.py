"""Runs one submission on one model after another, from outside its sandbox.

It keeps the clock, and treats all that comes out of the sandbox as untrusted and unbounded.
"""

import dataclasses
import signal
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.local_call import LocalCall, LocalRequest
from ingestion_program.contract.preloading import modules_for_task
from ingestion_program.contract.protocol import (
    ChildResult,
    Ended,
    FilePart,
    LocalResult,
    Memory,
    Output,
    Started,
)
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.sandboxes.base import Launcher, SandboxError
from ingestion_program.supervision.channel import Channel, Interrupted
from ingestion_program.supervision.fork_server import PREPARE_SECONDS, ForkServer
from ingestion_program.supervision.kept_files import FileReceiver
from tasks_data.runtime.environment import Runtime
from tasks_data.storage.layout import ModelFiles


class Supervisor:
    """Runs a submission in a sandbox, which it replaces after any run that may have altered it.

    `dataset` is a folder that `decode` wrote. The slot folder is made under `workspace`, which
    should be on the same file system so that the dataset need not be copied. A `spare` that was
    made with the same arguments saves the sandbox's start, and is closed with the supervisor.
    """

    def __init__(
        self,
        launcher: Launcher,
        submission: SubmissionFiles,
        dataset: Path,
        limits: Limits,
        runtime: Runtime,
        workspace: Path | None = None,
        cores: tuple[int, ...] = (),
        spare: ForkServer | None = None,
    ) -> None:
        self._launcher, self._limits = launcher, limits
        self._server = spare or ForkServer(launcher, limits, runtime, workspace, cores)
        self._task_modules: set[str] = set()
        self._was_spoiled = False
        self.runtime: dict[str, object] = {**launcher.description, **dataclasses.asdict(runtime)}
        """The settings and, once a sandbox has started, the versions inside it."""
        self.waited_seconds = 0.0
        """For sandboxes to start, other than those that replace one that the submission spoiled."""
        try:
            self._server.folder.fill(submission, dataset)
        except OSError:
            self._server.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    def run(
        self,
        model: ModelFiles,
        *,
        time_seconds: float | None = None,
        cancelled: Callable[[], bool] = lambda: False,
        on_ready: Callable[[], object] = lambda: None,
        on_output: Callable[[str], object] = lambda _: None,
        call: LocalCall | None = None,
        files: Path | None = None,
    ) -> Outcome:
        """Runs the submission on one model. `time_seconds` replaces the time limit for it.

        `on_ready` is called once the sandbox has started, before the model's clock does.
        Only a local command passes a `call`, and with it perhaps an empty folder for the `files`
        that the submission writes. Without one, nothing but one number and the log comes back.
        """
        limits, server = self._limits, self._server
        if time_seconds is not None:
            limits = dataclasses.replace(limits, time_seconds=time_seconds)
        local = LocalRequest(call=call, keeps_files=files is not None) if call else None
        receiver = FileReceiver(files) if local and files else None
        run = _Run(limits, cancelled, on_output, local is not None, receiver)
        if model.code and not self._launcher.may_run_task_code:
            return run.outcome(Verdict.PLATFORM_FAULT, "A task's code runs only in a sandbox.")
        self._require_modules(modules_for_task(model, server.folder.dataset))
        was_running = server.channel is not None
        try:
            server.folder.set_model(model)
            server.folder.set_local_request(local)
            channel = self._prepared_channel(cancelled)
            on_ready()
            outcome = run.execute(channel)
        except Interrupted as interruption:
            outcome = run.stopped(interruption.verdict, interruption.reason)
        except (SandboxError, OSError) as error:
            outcome = run.outcome(Verdict.PLATFORM_FAULT, str(error))
        self._was_spoiled = not (run.left_sandbox_clean or outcome.verdict.is_our_fault)
        if not run.left_sandbox_clean:
            server.end_sandbox()
        if outcome.verdict is Verdict.PLATFORM_FAULT and was_running and not run.has_sent_files:
            # An earlier run or a long wait may be the cause; only a fresh sandbox rules that out.
            return self.run(
                model,
                time_seconds=time_seconds,
                cancelled=cancelled,
                on_ready=on_ready,
                on_output=on_output,
                call=call,
                files=files,
            )
        return outcome

    def start(self, task_modules: Iterable[str]) -> None:
        """Starts the sandbox now, which completes `runtime`. Raises `SandboxError`."""
        self._require_modules(set(task_modules))
        self._prepared_channel(lambda: False)

    def _require_modules(self, modules: set[str]) -> None:
        """Ends a sandbox whose server has not imported these, so that the next one does."""
        if self._server.is_prepared and not modules <= self._task_modules:
            self._server.end_sandbox()
        self._task_modules |= modules

    def _prepared_channel(self, cancelled: Callable[[], bool]) -> Channel:
        if not self._server.is_prepared:
            began_at = time.monotonic()
            try:
                self.runtime |= self._server.prepare(self._task_modules, cancelled)
            finally:
                if not self._was_spoiled:
                    self.waited_seconds += time.monotonic() - began_at
        return self._server.launch()


class _Run:
    """One model's run, from the request to its outcome."""

    def __init__(
        self,
        limits: Limits,
        cancelled: Callable[[], bool],
        on_output: Callable[[str], object],
        is_local: bool = False,
        receiver: FileReceiver | None = None,
    ) -> None:
        self._is_local, self._receiver = is_local, receiver
        self._limits, self._cancelled, self._on_output = limits, cancelled, on_output
        self._started_at: float | None = None
        self._exited_at: float | None = None
        self._log = ""
        self._peak_bytes = 0
        self.left_sandbox_clean = False

    @property
    def has_sent_files(self) -> bool:
        return self._exited_at is not None

    def execute(self, channel: Channel) -> Outcome:
        channel.sandbox.send(b"\n")
        deadline = time.monotonic() + PREPARE_SECONDS
        while True:
            match channel.next_event(deadline, self._cancelled):
                case Started() if self._started_at is None:
                    self._started_at = time.monotonic()
                    deadline = self._started_at + self._limits.time_seconds
                case Output(text=text):
                    # The server cuts the log first, and adds notes on that and on the files.
                    notes = 2000 if self._receiver else 200
                    room = self._limits.log_bytes + notes - len(self._log)
                    self._log += text[:room]
                    self._on_output(text[:room])
                case Memory(peak_bytes=peak_bytes):
                    self._peak_bytes = peak_bytes
                case FilePart() as part if self._receiver and self._receiver.accept(part):
                    if self._exited_at is None:  # Copying is not the submission's time.
                        self._exited_at = time.monotonic()
                        deadline = self._exited_at + PREPARE_SECONDS
                case Ended() as ended:
                    return self._outcome_of(ended)
                case _:
                    return self.outcome(Verdict.CRASHED, "The sandbox sent an unexpected message.")

    def stopped(self, verdict: Verdict, reason: str) -> Outcome:
        """The outcome of a run that we or the kernel ended. It names the limit that was passed."""
        if self._started_at is not None and verdict is Verdict.TIME_LIMIT:
            reason = f"{reason} The limit is {self._limits.time_seconds:g} s."
        if self._started_at is not None and verdict is Verdict.MEMORY_LIMIT:
            reason = f"{reason} The limit is {self._limits.memory_mb:,} MB."
            self._peak_bytes = max(self._peak_bytes, self._limits.memory_mb * MB)
        return self.outcome(verdict, reason)

    def outcome(self, verdict: Verdict, error: str, value: float | None = None) -> Outcome:
        """The run's outcome. A failure before the submission started counts as our fault."""
        ended_at = self._exited_at or time.monotonic()
        seconds = 0.0 if self._started_at is None else ended_at - self._started_at
        if self._started_at is None and verdict not in (Verdict.CANCELLED, Verdict.PLATFORM_FAULT):
            verdict, value = Verdict.PLATFORM_FAULT, None
            error = f"The model could not be loaded. {error}"
        log, error = (text.replace("\0", "\ufffd") for text in (self._log, error))
        return Outcome(verdict, value, seconds, self._peak_bytes, log, error)

    def _outcome_of(self, ended: Ended) -> Outcome:
        if ended.out_of_memory:
            return self.stopped(Verdict.MEMORY_LIMIT, "It used too much memory.")
        self.left_sandbox_clean = ended.reusable and self._started_at is not None
        if ended.exit_code < 0:
            name = signal.strsignal(-ended.exit_code)
            return self.outcome(Verdict.CRASHED, f"The process was ended by a signal: {name}.")
        if ended.exit_code or not ended.result:
            return self.outcome(Verdict.CRASHED, f"The process exited with code {ended.exit_code}.")
        try:
            kind = LocalResult if self._is_local else ChildResult
            result = kind.model_validate_json(ended.result)
        except ValidationError:
            return self.outcome(Verdict.CRASHED, "The process garbled its result.")
        outcome = self.outcome(result.verdict, result.error, result.value)
        if isinstance(result, LocalResult) and outcome.verdict is result.verdict:
            outcome = dataclasses.replace(
                outcome, named_values=result.named_values, imported_files=result.imported_files
            )
        is_cuda_error = result.is_cuda_error and outcome.verdict is Verdict.EXCEPTION
        return dataclasses.replace(outcome, is_cuda_error=is_cuda_error)
