"""XLA starts threads for each of the host's cores, whatever it is told."""

import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.sandboxes.base import MOUNT_POINT
from ingestion_program.sandboxes.bubblewrap import BubblewrapLauncher
from ingestion_program.supervision.self_test import write_test_files
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.runtime.environment import Runtime
from tests.support.driver import compile_library
from tests.support.sandboxes import launcher_for

ENTRY = b"""
import os
import tensorflow as tf

def complexity(model, dataset):
    tf.function(model, jit_compile=True)(next(iter(dataset.batch(4)))[0])
    return len(os.listdir("/proc/self/task"))
"""


class OnManyCores(BubblewrapLauncher):
    def environment(self):
        library = SlotFolder(MOUNT_POINT).submission / "cores.so"
        return super().environment() | {"LD_PRELOAD": str(library)}


@pytest.mark.slow
def test_jit_compile_runs_on_a_host_of_224_cores(tmp_path):
    launcher_for("bubblewrap")
    compile_library("cores.c", tmp_path / "cores.so", CORES=224)
    entry = SubmissionFiles(
        {"complexity.py": ENTRY, "cores.so": (tmp_path / "cores.so").read_bytes()}
    )
    model = write_test_files(tmp_path)
    with Supervisor(OnManyCores(), entry, tmp_path, Limits(), Runtime()) as supervisor:
        outcome = supervisor.run(model)
    assert (outcome.value or 0) > Limits.processes, outcome
