"""One sandbox that runs whatever code a test names, on a small convolutional model."""

import textwrap
from contextlib import contextmanager

import numpy as np

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.runtime.environment import Runtime
from tasks_data.storage.decoded import decode
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.shards import write_shard
from tests.support.sandboxes import launcher_for
from tests.support.tasks import write_model

LAYERS = [
    {"layer_name": "Conv2D", "filters": 2.0, "kernel_size": [2.0, 2.0], "activation": "relu"},
    {"layer_name": "BatchNormalization"},
    {"layer_name": "Dropout", "rate": 0.5},
    {"layer_name": "Flatten"},
    {"layer_name": "Dense", "units": 3.0},
]
SHAPES = [[(2, 2, 1, 2), (2,)], [(2,)] * 4, [], [], [(18, 3), (3,)]]
IMPORTS = {"tensorflow": "import tensorflow as tf", "torch": "import torch"}
BATCHES = {"tensorflow": "dataset.batch(5)", "torch": "dataset.batches(5)"}
ENTRY = """
import os, sys
import numpy as np
{imports}
HOST = {host!r}
def complexity(model, dataset, program_dir):
    x, y = next(iter({batches}))
    code = compile(open(HOST + "/case.py").read(), program_dir + "/case.py", "exec")
    exec(code, names := globals() | locals())
    return names["case"]()
"""
SIBLING = b"import json\ndef fail():\n    json.loads('{')\n"


class Bench:
    def __init__(self, supervisor, host):
        self.supervisor, self.host = supervisor, host

    def run(self, code, model="model", **options):
        body = textwrap.indent(textwrap.dedent(code), "    ")
        (self.host / "case.py").write_text(f"def case():\n{body}\n")
        return self.supervisor.run(ModelFiles.in_folder(self.host / model), **options)

    def assert_passes(self, code, model="model"):
        """Runs code that makes its own assertions."""
        outcome = self.run(textwrap.dedent(code) + "\nreturn 1", model)
        assert outcome.value == 1, outcome.error + outcome.log


def write_files(host):
    """The model, in the folder `model`, and twelve decoded examples."""
    rng = np.random.default_rng(0)
    weights = [[rng.uniform(0.1, 1, shape).astype("f") for shape in layer] for layer in SHAPES]
    write_model(host / "model", [4, 4, 1], LAYERS, weights)
    write_shard(host / "shard", rng.normal(size=(12, 4, 4, 1)), np.arange(12) % 3)
    decode([host / "shard"], host)


@contextmanager
def open_bench(host, framework, runtime=None):
    launcher = launcher_for("none", framework)
    write_files(host)
    entry = ENTRY.format(host=str(host), imports=IMPORTS[framework], batches=BATCHES[framework])
    submission = SubmissionFiles({"complexity.py": entry.encode(), "sibling.py": SIBLING})
    with Supervisor(launcher, submission, host, Limits(), runtime or Runtime()) as supervisor:
        yield Bench(supervisor, host)
