"""Processes that train models, one for each core or GPU. They end with their parent."""

import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from multiprocessing.queues import SimpleQueue
from types import TracebackType
from typing import NamedTuple, Self

from tasks_data.base.errors import InputError
from tasks_data.runtime.environment import Runtime
from tasks_data.training.task_build import Metrics, TaskBuild


class GpuUnusableError(InputError):
    """The driver lists a GPU that the build's framework cannot use."""


class Epoch(NamedTuple):
    """A progress report: model `number` of `task` has this loss after this epoch."""

    task: str
    number: int
    epoch: int
    loss: float


class Trainers:
    """A pool of training processes: `jobs` on the CPU, or one for each of the `gpus`.

    GPUs are given as UUIDs or indices. Each process has one thread, so a model does not depend on
    how many there are. Leaving the block stops them at once. `on_epoch` is called on a separate
    thread. The builds that share a pool must have one framework.
    """

    def __init__(
        self,
        jobs: int,
        gpus: Sequence[str] = (),
        on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    ) -> None:
        context, devices = multiprocessing.get_context("spawn"), list(gpus) or [""] * jobs
        self._devices: SimpleQueue[str] = context.SimpleQueue()
        for device in gpus:
            self._devices.put(device)
        self._stop_reader, self._stop_writer = context.Pipe(duplex=False)
        self._epochs, self._epoch_writer = context.Pipe(duplex=False)
        setup = (self._devices if gpus else None, self._stop_reader, self._epoch_writer)
        self._pool = ProcessPoolExecutor(len(devices), context, _prepare_process, setup)
        self._listener = threading.Thread(target=self._listen, args=[on_epoch], daemon=True)
        self._listener.start()

    def start(
        self, task_build: TaskBuild, number: int, again: bool = False, max_epochs: int | None = None
    ) -> Future[Metrics]:
        task_build.require_framework()
        return self._pool.submit(_train, task_build, number, again, max_epochs)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._stop_writer.send(None)
        self._pool.shutdown()
        self._epoch_writer.send(None)
        self._listener.join()
        for end in (self._stop_writer, self._stop_reader, self._epochs, self._epoch_writer):
            end.close()
        self._devices.close()
        if isinstance(error, BrokenProcessPool):
            raise InputError(
                "A training process died, perhaps for want of memory. Finished models are kept: "
                "run it again, with fewer jobs at once."
            ) from error

    def _listen(self, on_epoch: Callable[[Epoch], None]) -> None:
        for report in iter(self._epochs.recv, None):
            on_epoch(report)


_epochs: Connection


def _prepare_process(
    gpus: "SimpleQueue[str] | None", stop_reader: Connection, epochs: Connection
) -> None:
    global _epochs
    _epochs = epochs  # Shared without a lock: a pipe keeps messages this short whole.
    os.environ.update(Runtime().environment(), CUDA_VISIBLE_DEVICES=gpus.get() if gpus else "")
    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    # TensorFlow writes to standard error at any log level. The pool passes exceptions on.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_exit_on_stop, args=[stop_reader], daemon=True).start()


def _exit_on_stop(stop_reader: Connection) -> None:
    wait([stop_reader])  # until the parent sends a message or dies
    os._exit(1)


def _train(task_build: TaskBuild, number: int, again: bool, max_epochs: int | None) -> Metrics:
    framework, gpu = task_build.framework, os.environ["CUDA_VISIBLE_DEVICES"]
    device = importlib.import_module(f"tasks_data.training.{framework}.device")
    if problem := device.prepare_device(bool(gpu)):
        raise GpuUnusableError(f"{framework.label} cannot use the GPU {gpu}. {problem}")

    def report(epoch: int, loss: float) -> None:
        _epochs.send(Epoch(task_build.recipe.name, number, epoch, loss))

    try:
        return task_build.train(number, report, again, max_epochs)
    except Exception as error:
        if not device.is_out_of_memory(error):
            raise
        raise InputError(
            f"model_{number} of {task_build.recipe.name} does not fit in memory. "
            "Lower its width or its batch size."
        ) from None
