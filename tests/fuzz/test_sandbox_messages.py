"""Whatever a sandbox says, the supervisor gives a verdict that can be stored."""

import json
import math
import random

import numpy as np
import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.local_call import LocalCall
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.process import ProcessSandbox
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.decoded import write_decoded
from tasks_data.storage.layout import ModelFiles
from tests.fuzz.mutations import mutated_json, seeds

LIMITS = Limits(log_bytes=100)
READY = {"event": "ready", "versions": {"python": "3"}}
STARTED = {"event": "started"}
OUTPUT = {"event": "output", "text": "a\0"}
MEMORY = {"event": "memory", "peak_bytes": 1}
ENDED = {"event": "ended", "exit_code": 0, "out_of_memory": False, "reusable": False}
ANSWER = {"verdict": "ok", "value": 1.5, "error": ""}


class ScriptedLauncher:
    """Launches a process that prints the given lines and exits."""

    def __init__(self, folder):
        self.description, self.framework, self.gpu = {}, Framework.TENSORFLOW, None
        self._script = folder / "script"
        write_decoded(folder, np.zeros((1, 1)), np.zeros(1))
        self._model = ModelFiles(self._script, self._script, None)
        self.supervisor = Supervisor(self, SubmissionFiles({}), folder, LIMITS, Runtime(), folder)

    def launch(self, request):
        return ProcessSandbox(["/bin/cat", self._script], {}, request.limits)

    def outcome(self, lines, **options):
        self._script.write_bytes(b"".join(line + b"\n" for line in lines))
        return self.supervisor.run(self._model, **options)


def mutated_lines(rng):
    answer = mutated_json(ANSWER, rng) if rng.random() < 0.3 else json.dumps(ANSWER).encode()
    events = [READY, STARTED, OUTPUT, MEMORY, ENDED | {"result": answer.decode("latin-1")}]
    if rng.random() < 0.3:
        events = rng.choices(events, k=rng.randint(1, 6))
    lines = [json.dumps(event).encode() for event in events]
    at = rng.randrange(len(lines))
    lines[at] = mutated_json(events[at], rng) if rng.random() < 0.8 else lines[at]
    return lines


def require_storable(outcome):
    assert (outcome.verdict is Verdict.OK) == (outcome.value is not None)
    assert math.isfinite(outcome.value or 0) and 0 <= outcome.peak_memory_bytes < 2**63
    assert len(outcome.log) <= LIMITS.log_bytes + 200
    assert b"\0" not in (outcome.log + outcome.error).encode()


def test_every_run_gets_a_verdict(tmp_path):
    launcher, verdicts = ScriptedLauncher(tmp_path), set()
    with launcher.supervisor:
        for seed in seeds(300):
            outcome = launcher.outcome(mutated_lines(random.Random(seed)))
            require_storable(outcome)
            verdicts.add(outcome.verdict)
    assert verdicts >= {Verdict.OK, Verdict.CRASHED, Verdict.PLATFORM_FAULT}


VALID_END = ENDED | {"result": json.dumps(ANSWER)}


@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        ([STARTED, VALID_END], Verdict.OK),
        ([VALID_END], Verdict.PLATFORM_FAULT),
        ([STARTED, MEMORY | {"peak_bytes": 2**63}, VALID_END], Verdict.CRASHED),
        ([STARTED, VALID_END | {"exit_code": -100}], Verdict.CRASHED),
    ],
    ids=["sound", "an answer before the start", "more memory than can be stored", "no signal"],
)
def test_what_cannot_be_true_is_not_believed(tmp_path, events, verdict):
    launcher = ScriptedLauncher(tmp_path)
    with launcher.supervisor:
        outcome = launcher.outcome(json.dumps(event).encode() for event in [READY, *events])
    require_storable(outcome)
    assert outcome.verdict is verdict


@pytest.mark.parametrize("paths", [("a", "a/b"), ("a", "a/b/c"), ("a/b", "a")])
def test_a_path_sent_as_a_file_and_as_a_folder_is_not_our_fault(tmp_path, paths):
    launcher = ScriptedLauncher(tmp_path)
    parts = [{"event": "file", "path": path, "data": ""} for path in paths]
    lines = (json.dumps(event).encode() for event in [READY, STARTED, *parts, VALID_END])
    with launcher.supervisor:
        outcome = launcher.outcome(lines, call=LocalCall(), files=tmp_path / "kept")
    assert outcome.verdict is Verdict.CRASHED
