"""Dicts and files leave a sandbox only for a local command, and then within bounds."""

import json

import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.local_call import MAX_KEPT_FILES, LocalCall
from ingestion_program.contract.protocol import FilePart
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.supervision.kept_files import FileReceiver
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import ModelFiles
from tests.fuzz.test_sandbox_messages import READY, STARTED, VALID_END, ScriptedLauncher
from tests.support.bench import write_files
from tests.support.sandboxes import launcher_for

FILES = {
    "complexity.py": b"""
import os
def complexity(model, dataset, code="result = {'a': 1}"):
    exec(code, names := {"os": os, "result": 1})
    return names["result"]
""",
    "types/__init__.py": b"",
    "types/norms.py": b"",
    "random.py": b"mine = 1",
    "table.csv": b"",
}
WRITES = """
os.mkdir("plots")
open("plots/a.bin", "wb").write(bytes(range(256)) * 2000)
open("empty", "w"), open(".hidden", "w"), open("huge", "w").truncate(2**40)
os.symlink("/sandbox/model/config.json", "link"), os.symlink("/sandbox", "to"), os.mkfifo("pipe")
1 / 0
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    write_files(host := tmp_path_factory.mktemp("host"))
    launcher, model = (
        launcher_for("bubblewrap", Framework.TORCH),
        ModelFiles.in_folder(host / "model"),
    )
    with Supervisor(launcher, SubmissionFiles(FILES), host, Limits(), Runtime()) as supervisor:

        def run(code=None, **options):
            call = code and LocalCall(parameters=(("code", repr(code)),))
            return supervisor.run(model, call=call, **options)

        yield run


@pytest.mark.slow
def test_only_plain_files_are_kept_even_after_an_exception(run, tmp_path):
    outcome = run(WRITES, files=tmp_path)
    assert "ZeroDivisionError" in outcome.error
    assert "Not kept: '.hidden', 'huge', 'link' and 2 more" in outcome.log
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.bin", "empty", "plots"]
    assert (tmp_path / "plots/a.bin").read_bytes() == bytes(range(256)) * 2000
    (other := tmp_path / "other").mkdir()
    swap = "os.rmdir('/tmp/work'); os.symlink('/sandbox/model', '/tmp/work')"
    assert run(swap, files=other).value == 1 and not list(other.iterdir())


@pytest.mark.slow
def test_a_dict_needs_a_local_call(run):
    assert run("result = {'a': 1, 'b': 2}").named_values == {"a": 1, "b": 2}
    assert "the key 1" in run("result = {1: 1}").error
    as_on_a_site = run()
    assert (as_on_a_site.verdict, as_on_a_site.named_values) == (Verdict.BAD_VALUE, {})
    assert "A site takes one number" in as_on_a_site.error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("import types.norms", "already has a module named types"),
        ("import random; random.mine", "already has a module named random"),
        ("open('table.csv')", "the parameter program_dir"),
        ("breakpoint()", "pgdl run --debug"),
        ("import os.absent", "A site installs nothing"),
    ],
)
def test_advice_names_the_real_cause(run, code, advice):
    assert advice in run(code).error.splitlines()[-1]


def test_a_site_accepts_no_file_and_no_dict_whatever_the_sandbox_sends(tmp_path):
    launcher = ScriptedLauncher(tmp_path)

    def outcome(*events):
        return launcher.outcome(json.dumps(each).encode() for each in (READY, STARTED, *events))

    def ended(**result):
        return VALID_END | {
            "result": json.dumps({"verdict": "ok", "named_values": {"a": 2}} | result)
        }

    with launcher.supervisor:
        file = {"event": "file", "path": "a", "data": ""}
        assert outcome(file, VALID_END).error == "The sandbox sent an unexpected message."
        assert outcome(ended()).verdict is Verdict.CRASHED
        assert outcome(ended(verdict="cancelled")).verdict is Verdict.CRASHED
        both = outcome(ended(value=1))
        assert (both.value, both.named_values) == (1, {})


def test_the_receiver_trusts_no_path_and_no_count(tmp_path):
    (folder := tmp_path / "files").mkdir()
    receiver = FileReceiver(folder)
    for path in (
        "../a",
        f"{tmp_path}/a",
        "a/../../a",
        "",
        "a//b",
        "a\n",
        ".git/config",
        "a/" * 9 + "a",
    ):
        assert not receiver.accept(FilePart(path=path, data=b"x"))
    assert list(tmp_path.rglob("*")) == [folder]
    receiver = FileReceiver(folder)
    accepted = [receiver.accept(FilePart(path=str(n), data=b"")) for n in range(MAX_KEPT_FILES + 1)]
    assert accepted == [True] * MAX_KEPT_FILES + [False]
