"""Runs the real `pgdl` command, to its end or in the background."""

import io
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from tempfile import NamedTemporaryFile

import psutil

PGDL = (sys.executable, "-m", "pgdl")


def pgdl(*arguments, program=PGDL, stdin=None, **variables):
    """Runs the command to its end. `variables` are added to the environment."""
    command, environment = [*program, *map(str, arguments)], _environment(variables)
    return subprocess.run(
        command, env=environment, input=stdin, capture_output=True, text=True, check=False
    )


@contextmanager
def running(*arguments, program=PGDL, **variables):
    """Runs the command in the background, in a session of its own, until the block ends."""
    with NamedTemporaryFile("r") as log, open(log.name, "a") as sink:  # noqa: PTH123
        process = subprocess.Popen(
            # Tests that run in the background, or under nohup, would pass on ignored signals.
            ["env", "--default-signal", *program, *map(str, arguments)],
            env=_environment(variables),
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            start_new_session=True,
        )
        command = Running(process, log)
        try:
            yield command
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
                command.keep_output()
                print(command.output)


class Running:
    """A command in the background, and its output so far."""

    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def output(self):
        self._log.seek(0)
        return self._log.read()

    def keep_output(self):
        self._log = io.StringIO(self.output)

    def wait_for(self, pattern):
        def found():
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not has_ended, self.output
            return match

        return eventually(found)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def press_ctrl_c(self):
        """Sends SIGINT to the process group, and returns the exit code."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)


def eventually(condition, timeout_seconds=120, pause_seconds=0.1):
    """Polls until the condition gives a true value, and returns that."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition did not hold in time."
        time.sleep(pause_seconds)
    return value


def are_gone(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_alive, processes))


def _environment(variables):
    return os.environ | {name: str(value) for name, value in variables.items()}
