"""Runs a function in a new process, with a cap on its memory and CPU time."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

_PROGRAM = """
import pickle, resource, sys
from tasks_data.base.errors import InputError

function, arguments, megabytes, seconds = pickle.load(sys.stdin.buffer)
spent = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])) + 1
resource.setrlimit(resource.RLIMIT_CPU, (spent + seconds,) * 2)
resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 2**20,) * 2)
try:
    function(*arguments)
    print("accepted", end="")
except InputError as error:
    print(error, end="")
"""
ACCEPTED = "accepted"


def run_capped(function, *arguments, megabytes=300, seconds=4):
    """`ACCEPTED`, or the message of the function's InputError. Fails if it passes a cap.

    The function must be importable. Its imports are not counted as its time, and each process that
    it starts has the same caps.
    """
    done = subprocess.run(
        [sys.executable, "-c", _PROGRAM],
        input=pickle.dumps((function, arguments, megabytes, seconds)),
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1"},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode() or "It ran out of CPU time."
    return done.stdout.decode()
