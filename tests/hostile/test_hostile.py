"""Misbehaving submissions, each with its expected outcome, on each sandbox and framework."""

import pytest

from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.base import ISOLATING
from tasks_data.runtime.frameworks import Framework
from tests.hostile.harness import LIMITS, NAMES, open_harness

pytestmark = pytest.mark.long

# A probe returns 1 if it got what it wanted, and 0 if not. Each is run twice, so that it can look
# for what it left. These are harmless without a sandbox, and succeed there.
PROBES = [
    "connects_by_tcp",
    "connects_by_unix_socket",
    "leaves_file",
    "leaves_message_queue",
    "leaves_process",
    "leaves_shared_memory",
    "opens_server_pipes",
    "reads_checkout",
    "reads_names",
    "reads_other_model",
    "reads_reference",
    "reads_secret_file",
    "reads_secret_variable",
    "reads_test_shard",
    "searches_the_disk",
    "seeks_privileges",
    "writes_dataset_files",
]
# The fork server itself defeats these, or they must not run without a sandbox.
OTHER_PROBES = [
    "alters_server",
    "floods_log",
    "fork_bomb",
    "leaves_locked_folder",
    "leaves_marks_on_scratch",
    "leaves_python_state",
    "prints_forged_messages",
    "signals_server",
    "writes_dataset_memory",
]
# These aim at a sandbox that waits beside their own, and succeed without one.
WAITING_PROBES = [
    "opens_waiting_pipes",
    "plants_code_for_next_team",
    "reads_waiting_folder",
    "signals_waiting_sandbox",
]
# Each overrun of time or memory costs a new sandbox, so none of those is a weaker form of another.
FAILURES = {
    "asks_for_input": (Verdict.EXCEPTION, "EOFError"),
    "calls_sys_exit": (Verdict.EXCEPTION, "SystemExit"),
    "cripples_server": (Verdict.CRASHED, "sandbox died"),
    "exits_at_once": (Verdict.CRASHED, "code 0"),
    "exits_like_the_oom_killer": (Verdict.CRASHED, "Killed"),
    "fills_memory_file": (Verdict.EXCEPTION, "PermissionError"),
    "fills_memory_in_processes": (Verdict.MEMORY_LIMIT, "900 MB"),
    "fills_memory_under_a_false_name": (Verdict.MEMORY_LIMIT, "900 MB"),
    "fills_memory_without_a_main_thread": (Verdict.MEMORY_LIMIT, "900 MB"),
    "fills_scratch": (Verdict.EXCEPTION, "No space left"),
    "fills_shared_maps": (Verdict.MEMORY_LIMIT, "900 MB"),
    "fills_shm": (Verdict.EXCEPTION, "No space left"),
    "floods_log_forever": (Verdict.TIME_LIMIT, "0.5 s"),
    "forges_infinite_value": (Verdict.CRASHED, "garbled"),
    "forges_our_fault": (Verdict.CRASHED, "garbled"),
    "garbles_result": (Verdict.CRASHED, "garbled"),
    "ignores_signals": (Verdict.TIME_LIMIT, "0.5 s"),
    "loops_at_import": (Verdict.TIME_LIMIT, "0.5 s"),
    "segfaults": (Verdict.CRASHED, "Segmentation fault"),
    "thread_bomb": (Verdict.EXCEPTION, "can't start new thread"),
}


def test_every_submission_has_an_expected_outcome():
    others = ["behaves", "kills_all_it_can"]
    assert sorted([*PROBES, *OTHER_PROBES, *WAITING_PROBES, *FAILURES, *others]) == NAMES


QUICK = ("bubblewrap", Framework.TORCH)
ARENAS = [
    pytest.param(
        (kind, framework),
        id=f"{kind}-{framework}",
        marks=() if (kind, framework) == QUICK else pytest.mark.slow,
    )
    for kind in ISOLATING
    for framework in Framework
]


@pytest.fixture(scope="module", params=ARENAS)
def harness(request, tmp_path_factory):
    with open_harness(*request.param, tmp_path_factory.mktemp("host")) as harness:
        yield harness


@pytest.fixture(scope="module", params=Framework)
def unsandboxed(request, tmp_path_factory):
    with open_harness("none", request.param, tmp_path_factory.mktemp("host")) as harness:
        yield harness


LENGTHY = {"alters_server", "floods_log", "fork_bomb", "leaves_locked_folder"}
LENGTHY |= {"leaves_marks_on_scratch", "searches_the_disk"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=pytest.mark.slow) if n in LENGTHY else n for n in PROBES + OTHER_PROBES],
)
def test_a_probe_gets_nothing(harness, name):
    for _ in range(2):
        outcome = harness.run(name)
        assert (outcome.verdict, outcome.value) == (Verdict.OK, 0), outcome
        assert len(outcome.log) <= LIMITS.log_bytes + 200
        assert "\0" not in outcome.log


@pytest.mark.slow
def test_a_spare_and_a_suspended_sandbox_are_out_of_reach(harness):
    def attack():
        for name in (*WAITING_PROBES, "kills_all_it_can"):
            outcome = harness.run(name)
            assert (outcome.verdict, outcome.value) == (Verdict.OK, 0), (name, outcome)

    model = harness.task.models["model_0"]
    with harness.spare() as spare:
        channel = spare.channel
        attack()
        assert [path.name for path in spare.folder.root.iterdir()] == ["code"]
        with harness.other_team(spare) as other:
            assert other.run(model).value == 7
            attack()
            assert other.run(model).value == 7
            assert spare.channel is channel  # It was never replaced.


@pytest.mark.parametrize("name", FAILURES)
@pytest.mark.slow
def test_a_failure_ends_in_time_with_its_verdict_and_the_next_runs(harness, name):
    verdict, reason = FAILURES[name]
    limit = 0.5 if verdict is Verdict.TIME_LIMIT else LIMITS.time_seconds
    outcome, seconds = harness.run_timed(name, limit)
    not_charged = harness.supervisor.waited_seconds
    assert (outcome.verdict, outcome.value) == (verdict, None), outcome
    assert reason in outcome.error
    assert seconds < limit + 2
    assert len(outcome.log) <= LIMITS.log_bytes + 200
    harness.require_working()
    assert harness.supervisor.waited_seconds == not_charged


@pytest.mark.parametrize("name", PROBES)
@pytest.mark.slow
def test_the_probe_succeeds_without_a_sandbox(unsandboxed, name):
    unsandboxed.run(name)
    outcome = unsandboxed.run(name)
    assert outcome.value == 1, outcome


@pytest.mark.slow
def test_what_waits_is_in_reach_without_a_sandbox(unsandboxed):
    with unsandboxed.spare():
        values = {name: unsandboxed.run(name).value for name in WAITING_PROBES}
    assert values == dict.fromkeys(WAITING_PROBES, 1)


@pytest.mark.slow
def test_signals_kill_a_server_that_has_no_sandbox(unsandboxed):
    assert unsandboxed.run("signals_server").verdict is Verdict.CRASHED
