"""One slot's sandbox cannot take another's share of the CPU."""

import json
import os
import sys

import pytest

from ingestion_program.sandboxes.cores import split_cores
from tests.support.commands import pgdl
from tests.support.sandboxes import launcher_for

# A process of its own, as preparing moves the processes of its cgroup.
IN_CGROUP = """
import json, pathlib, sys
from ingestion_program.contract.limits import Limits
from ingestion_program.sandboxes import cgroups
from tests.support.sandboxes import launcher_for, request_to_run
cgroups.prepare_cgroups()
# These pages belong to no process, so only the kernel can count them. They are 200 MB at most.
source = "print(flush=True); input(); open('/tmp/hoard', 'wb').writelines([bytes(2**20)] * 200)"
launch_request = request_to_run(source, pathlib.Path(sys.argv[1]), Limits(memory_mb=64))
sandbox = launcher_for("bubblewrap").launch(launch_request)
sandbox.receive(60)
group = pathlib.Path(f"/proc/{sandbox.process.pid}/cgroup").read_text().split("0::/")[1].strip()
before = sandbox.exceeded_memory()
sandbox.send(b"\\n")
sandbox.process.wait()
after = sandbox.exceeded_memory()
sandbox.close()
print(json.dumps([group, before, after, (cgroups.ROOT / group).exists()]))
"""


@pytest.mark.parametrize(
    ("slots", "threads", "shares"),
    [
        (2, 1, [(0, 4, 1, 5), (2, 6, 3, 7)]),
        (3, 2, [(0, 4), (1, 5), (2, 6)]),
        (3, 3, [()] * 3),
        (1, 1, [()]),
    ],
)
def test_slots_get_equal_shares_of_whole_cores(slots, threads, shares, tmp_path, monkeypatch):
    for cpu in range(8):
        (tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (tmp_path / f"cpu{cpu}/topology/core_id").write_text(f"{cpu % 4}\n")
    monkeypatch.setattr("ingestion_program.sandboxes.cores.CPUS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    assert split_cores(slots, threads) == shares


@pytest.mark.slow
def test_a_sandbox_has_a_cgroup_that_limits_its_memory(tmp_path):
    launcher_for("bubblewrap")
    result = pgdl("-c", IN_CGROUP, tmp_path, program=[sys.executable])
    if "in prepare_cgroups" in result.stderr:
        pytest.skip(f"It may not use cgroups here. {result.stderr.splitlines()[-1]}")
    assert result.returncode == 0, result.stderr
    group, *facts = json.loads(result.stdout)
    assert ("pgdl-sandbox-" in group, facts) == (True, [False, True, False])
