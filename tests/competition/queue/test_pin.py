"""How runs pin a phase to one runtime, and what that means for the workers."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from sqlalchemy import update

from competition import queue
from competition.access.roles import OPERATOR
from competition.base.pin import Pin
from competition.organizing.judging import rerun
from competition.organizing.runtimes import report_runtime
from competition.queue.status import queue_status
from competition.submissions.actions import cancel
from competition.submissions.eligibility import eligibility_in
from competition.tables import Evaluation, ModelRun
from ingestion_program.contract.profile import Device
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework
from tests.support.site import MODELS_PER_TASK, NOON, ON_CPU, ON_H100, OPENS, profiles_of

TENSORFLOW, TORCH = Framework
H100 = Pin(Device.GPU, "NVIDIA H100", 1, True, {TENSORFLOW: "2.21"})


def runtime_of(site, phase="phase-1"):
    return site.read(report_runtime, OPERATOR, "pgdl", phase)


def test_the_first_scored_claim_pins_the_phase_and_other_slots_see_none_of_its_work(site):
    site.organize()
    site.upload(site.member("A"))
    task_run_id = site.claim(runtime=ON_H100).task_run_id
    assert (runtime_of(site).pin, runtime_of(site).is_provisional) == (H100, True)
    changes = [{"gpu": "NVIDIA L4"}, {"threads": 4}, {"onednn": False}, {"tensorflow": "2.22.0"}]
    for runtime in [ON_CPU, *(ON_H100 | change for change in changes)]:
        profiles = profiles_of(runtime=runtime)
        assert queue.next_task_run(site.platform, profiles) is None
        assert not queue.has_waiting_teams(site.platform, profiles)
        assert queue.claim_model(site.platform, task_run_id, "worker-2", profiles) is None
    assert queue.claim_model(site.platform, task_run_id, "worker-2", ()) is None
    assert site.claim(runtime=ON_H100 | {"tensorflow": "2.21.7", "torch": "3.0.0"})


def test_each_framework_pins_its_own_version_on_the_phases_hardware(site):
    site.organize()
    site.upload(site.member("A")), site.work(runtime=ON_H100)
    assert not runtime_of(site).is_provisional
    site.upload(site.member("B"), framework=TORCH)
    assert site.claim(runtime=ON_CPU) is None
    assert site.claim(runtime=ON_H100 | {"torch": "2.12.1+cu130"})
    assert runtime_of(site).pin.versions == {TENSORFLOW: "2.21", TORCH: "2.12"}
    assert site.claim(runtime=ON_H100) is None


def test_a_trial_must_match_the_pin_and_does_not_set_it(site):
    site.organize(public=["public"], device="gpu")
    site.upload(site.member("A"))
    assert site.claim(runtime=ON_CPU) is None
    on_l4 = ON_H100 | {"gpu": "NVIDIA L4"}
    assert site.answer(site.claim(runtime=on_l4), runtime=on_l4)
    assert runtime_of(site).pin == Pin(Device.GPU)
    assert site.claim(runtime=ON_H100)
    assert runtime_of(site).pin == H100


def test_slots_that_race_for_a_fresh_phase_never_both_get_work(site):
    site.organize()
    for letter in "ABCD":
        site.upload(site.member(letter))
    start = Barrier(4)

    def claim(number):
        profiles = profiles_of(runtime=ON_CPU | {"threads": number})
        start.wait()
        return queue.claim_model(site.platform, number, f"worker-{number}", profiles)

    for _ in range(10):
        with ThreadPoolExecutor(4) as pool:
            (won,) = filter(None, pool.map(claim, range(1, 5)))
        assert runtime_of(site).pin.threads == won.task_run_id
        queue.hand_back(site.platform, won)
        queue.sweep(site.platform)


@pytest.mark.parametrize("end", ["handed back", "lapsed", "our fault", "time limit", "cancelled"])
def test_a_pin_that_led_to_no_score_is_given_up(site, end):
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    claim = site.claim(runtime=ON_CPU)
    queue.sweep(site.platform)
    assert runtime_of(site).pin.device is Device.CPU
    if end == "handed back":
        queue.hand_back(site.platform, claim)
    elif end == "lapsed":
        site.expire_leases()
    elif end == "cancelled":
        site.answer(claim, runtime=ON_CPU)
        queue.sweep(site.platform)
        assert runtime_of(site).pin.device is Device.CPU
        cancel(site.platform, user, submission)
    else:
        verdict = Verdict.PLATFORM_FAULT if end == "our fault" else Verdict.TIME_LIMIT
        site.answer(claim, verdict, runtime=ON_CPU)
    queue.sweep(site.platform)
    assert runtime_of(site).pin == Pin()
    site.upload(site.member("B"))
    assert site.claim(runtime=ON_H100)


def test_only_the_unused_part_of_a_pin_is_given_up(site):
    site.organize()
    site.baseline(), site.work(runtime=ON_H100)
    site.upload(site.member("A"), framework=TORCH)
    queue.hand_back(site.platform, site.claim(runtime=ON_H100))
    queue.sweep(site.platform)
    assert runtime_of(site).pin == H100


def test_a_rerun_after_our_fault_takes_over_no_value_from_another_runtime(site):
    site.organize()
    first = site.upload(site.member("A"))
    site.answer(site.claim(runtime=ON_CPU), runtime=ON_CPU)
    for _ in range(3):
        site.answer(site.claim(runtime=ON_CPU), Verdict.PLATFORM_FAULT, runtime={})
    queue.sweep(site.platform)
    rerun(site.platform, OPERATOR, first)
    assert site.read(queue_status).models_waiting == MODELS_PER_TASK


def test_a_carried_entry_runs_on_the_runtime_of_its_new_phase(site):
    site.organize(final={"device": "gpu", "results": "sealed", "takes_uploads": False})
    site.upload(site.member("A")), site.work(runtime=ON_CPU)
    site.carry()
    assert site.claim(runtime=ON_CPU) is None
    site.work(runtime=ON_H100)
    assert len(site.leaderboard(OPERATOR, "phase-2").entries) == 1
    assert (runtime_of(site).pin.device, runtime_of(site, "phase-2").pin) == (Device.CPU, H100)


def test_a_result_from_another_runtime_than_the_slot_stated_is_our_fault(site):
    site.organize()
    site.upload(site.member("A"))
    claim = site.claim(runtime=ON_H100)
    site.answer(claim, runtime=ON_H100 | {"tensorflow": "2.22.0"})
    run = site.read(lambda session: vars(session.get(ModelRun, claim.model_run_id)).copy())
    assert (run["state"], run["faults"], run["value"]) == ("pending", 1, None)
    error = site.read(lambda session: session.get(ModelRun, claim.model_run_id).error)
    assert "TensorFlow 2.22 instead of TensorFlow 2.21" in error


def test_work_that_no_worker_matches_says_why_and_delays_no_other_phase(site):
    site.organize(device="gpu", final={"device": "cpu"})
    site.start_worker(runtime=ON_CPU)
    a = site.member("A")
    first, other = site.upload(a), site.upload(a, phase="phase-2")
    report = site.report(a, first)
    assert (report.queue_place, report.worker_is_alive, report.waiting_reason) == (
        None,
        False,
        "No running worker has this phase's runtime: TensorFlow, GPU. "
        "The submission waits for one that does.",
    )
    standing = site.read(eligibility_in, a, "pgdl", "phase-1", NOON)
    assert f"TensorFlow, GPU, which submission {first} needs" in standing.waiting_reason
    assert (site.report(a, other).queue_place, site.report(a, other).waiting_reason) == (1, None)

    site.work(runtime=ON_CPU)
    with site.platform.writing() as session:
        session.execute(update(Evaluation).values(advanced_at=OPENS))
    seen = site.read(queue_status)
    assert seen.warning == (
        "Work is waiting for a runtime that no running worker has: TensorFlow, GPU."
    )
    assert (seen.missing_runtimes, seen.missing_frameworks) == (["TensorFlow, GPU"], [])
    assert seen.drain_seconds is None
    site.start_worker(name="worker-2", runtime=ON_H100)
    assert (site.report(a, first).queue_place, site.report(a, first).waiting_reason) == (1, None)


def test_the_drain_time_counts_only_the_slots_that_match(site):
    site.organize()
    site.start_worker(slots=50, runtime=ON_CPU)
    site.start_worker(name="worker-2", runtime=ON_H100)
    site.upload(site.member("A"))
    claim = site.claim(runtime=ON_H100)
    with site.platform.writing() as session:
        session.get(ModelRun, claim.model_run_id).leased_at -= timedelta(hours=1)
    site.answer(claim, runtime=ON_H100)
    assert site.read(queue_status).drain_seconds == pytest.approx(
        3600 * (MODELS_PER_TASK - 1), rel=0.1
    )


def test_organizers_see_which_workers_are_left_out_and_why(site):
    site.organize()
    site.baseline(), site.work(runtime=ON_H100)
    site.start_worker(name="a", slots=2, runtime=ON_H100)
    site.start_worker(name="b", runtime=ON_CPU | {"threads": 4})
    site.start_worker(name="c", runtime=ON_H100 | {"tensorflow": "2.22.0"})
    assert [(m.worker, m.slots, m.takes_work, m.left_out) for m in runtime_of(site).workers] == [
        (
            "b",
            1,
            False,
            ["It has CPU instead of GPU (NVIDIA H100); 4 threads instead of 1 thread."],
        ),
        ("c", 1, True, ["For TensorFlow, it has TensorFlow 2.22 instead of TensorFlow 2.21."]),
        ("a", 2, True, []),
    ]
