"""An organizer changes a phase's runtime, or an upgrade finds a phase that mixed several."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
import yaml
from sqlalchemy import select, update

from competition import queue
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict
from competition.base.pin import Pin
from competition.organizing.export import export_file
from competition.organizing.fleet import report_fleet
from competition.organizing.repinning import change_runtime, preview_runtime
from competition.organizing.runtimes import report_runtime
from competition.queue.status import queue_status
from competition.tables import AuditEntry, Evaluation, ModelRun, TaskRun
from ingestion_program.contract.profile import Device
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework
from tests.support.site import MODELS_PER_TASK, ON_CPU, ON_H100
from tests.support.upgrades import own_site, upgrade_from

__all__ = ["own_site"]

TENSORFLOW, TORCH = Framework
CPU = Pin(Device.CPU, None, 1, True, {TENSORFLOW: "2.21"})
H100 = replace(CPU, device=Device.GPU, gpu="NVIDIA H100")


def runtime_of(site, phase="phase-1"):
    return site.read(report_runtime, OPERATOR, "pgdl", phase)


def repin(site, pin):
    """Also holds the preview to what is then done."""
    preview = site.read(preview_runtime, OPERATOR, "pgdl", "phase-1", pin)
    assert site.act(change_runtime, "phase-1", pin) == preview
    return preview


def gpus_in_scores(site):
    """By submission, the cards that computed the values of its score."""
    found = {}
    with site.platform.reading() as session:
        for submission_id, runtime in session.execute(
            select(Evaluation.submission_id, ModelRun.runtime)
            .select_from(ModelRun)
            .join(TaskRun)
            .join(Evaluation)
            .where(Evaluation.is_official, Evaluation.score.is_not(None))
        ):
            found.setdefault(submission_id, set()).add((runtime or {}).get("gpu"))
    return found


def audit(site):
    return site.read(lambda session: session.scalars(select(AuditEntry.action)).all())


def test_a_new_pin_runs_again_what_was_computed_on_the_old_one(site):
    site.organize()
    scored = site.upload(site.member("A"))
    site.work(runtime=ON_CPU)
    failed = site.upload(site.member("B"))
    site.answer(site.claim(runtime=ON_CPU), Verdict.TIME_LIMIT, runtime=ON_CPU)
    running = site.upload(site.member("C"))
    claim = site.claim(runtime=ON_CPU)
    with site.platform.writing() as session:
        session.get(ModelRun, claim.model_run_id).leased_at -= timedelta(hours=1)
    site.answer(claim, runtime=ON_CPU)
    late = site.claim(runtime=ON_CPU)
    queued = site.upload(site.member("D"))

    preview = repin(site, H100)
    assert (preview.rerun, preview.restarted, preview.failed) == ([scored], [running], [failed])
    assert (preview.models_to_run, preview.unserved) == (MODELS_PER_TASK + 1, [TENSORFLOW, TORCH])
    assert not site.answer(late, runtime=ON_CPU)
    assert site.claim(runtime=ON_CPU) is None
    assert [entry.runtime_differs for entry in site.leaderboard().entries] == [True]
    assert runtime_of(site).differing == []
    assert any("to (GPU (NVIDIA H100), 1 thread" in action for action in audit(site))

    site.work(runtime=ON_H100)
    assert gpus_in_scores(site) == {
        each: {"NVIDIA H100"} for each in (scored, failed, running, queued)
    }
    assert {entry.runtime_differs for entry in site.leaderboard().entries} == {False}
    usage = {u.team: u.slot_hours for u in site.read(report_fleet, OPERATOR, "pgdl").usage}
    assert usage["Team C"] < 0.5 < usage[None]


def test_a_new_version_of_one_framework_leaves_the_other_alone(site):
    site.organize()
    site.upload(site.member("A"))
    torch = site.upload(site.member("B"), framework=TORCH)
    site.work(runtime=ON_CPU)
    site.upload(site.member("C"))
    claim = site.claim(runtime=ON_CPU)
    preview = repin(site, replace(CPU, versions={TENSORFLOW: "2.21", TORCH: "2.12"}))
    assert (preview.rerun, preview.restarted) == ([torch], [])
    assert site.answer(claim, runtime=ON_CPU)


def test_what_is_left_open_runs_again_on_the_next_worker_and_a_chosen_pin_stays(site):
    site.organize()
    first = site.upload(site.member("A"))
    site.work(runtime=ON_H100)
    assert repin(site, replace(H100, gpu=None)).rerun == [first]
    queue.sweep(site.platform)
    assert site.claim(runtime=ON_CPU) is None
    site.work(runtime=ON_H100 | {"gpu": "NVIDIA H200"})
    assert (runtime_of(site).pin.gpu, gpus_in_scores(site)) == ("NVIDIA H200", {1: {"NVIDIA H200"}})


def test_taking_a_change_back_runs_nothing(site):
    site.organize()
    site.upload(site.member("A")), site.work(runtime=ON_CPU)
    repin(site, H100)
    site.answer(site.claim(runtime=ON_H100), runtime=ON_H100)
    assert repin(site, CPU).models_to_run == 0
    assert site.read(queue_status).models_waiting == 0
    board = site.leaderboard()
    assert (board.rescoring, board.entries[0].runtime_differs) == (0, False)
    assert gpus_in_scores(site) == {1: {None}}


@pytest.mark.slow
def test_no_score_mixes_runtimes_while_slots_race_with_changes(site):
    site.organize()
    site.upload(site.member("A"))
    site.work(runtime=ON_CPU)
    for letter in "BC":
        site.upload(site.member(letter))
    gpu_counts = []
    with ThreadPoolExecutor(4) as pool:
        for pin in (H100, CPU, Pin(), H100, Pin()):
            slots = [pool.submit(site.work, runtime=each) for each in (ON_CPU, ON_H100) * 2]
            site.act(change_runtime, "phase-1", pin)
            for slot in slots:
                slot.result()
            gpu_counts += map(len, gpus_in_scores(site).values())
    assert set(gpu_counts) == {1}
    queue.sweep(site.platform)
    site.work(runtime=ON_CPU), site.work(runtime=ON_H100)
    assert gpus_in_scores(site) == {each: {runtime_of(site).pin.gpu} for each in (1, 2, 3)}


def test_a_file_changes_the_device_of_a_phase_with_results_only_with_rescore(site):
    site.organize()
    site.upload(site.member("A")), site.work(runtime=ON_CPU)
    site.organize(device="cpu")
    assert (runtime_of(site).pin, site.leaderboard().rescoring) == (CPU, 0)
    with pytest.raises(Conflict, match=r"(?s)phases\[0\].device: 8 runs .*: 1\..*--rescore"):
        site.organize(device="gpu")
    assert runtime_of(site).pin == CPU
    site.organize(device="gpu", rescore=True)
    assert (runtime_of(site).pin, site.leaderboard().rescoring) == (Pin(Device.GPU), 1)
    assert "Changed the phase Development: device from cpu to gpu." in audit(site)
    site.work(runtime=ON_H100)
    site.organize(device="gpu"), site.organize()
    assert (runtime_of(site).pin, site.leaderboard().rescoring) == (H100, 0)


def test_the_device_of_a_phase_without_results_changes_freely(site):
    site.organize(device="gpu")
    site.upload(site.member("A"))
    site.organize(device="cpu")
    assert site.claim(runtime=ON_H100) is None
    site.organize()
    assert site.claim(runtime=ON_H100)


def test_the_exported_device_follows_the_pin(site):
    def exported():
        (content,) = site.read(export_file, site.platform, OPERATOR, "pgdl").chunks
        return yaml.safe_load(content)["phases"][0].get("device")

    site.organize(device="cpu")
    assert exported() == "cpu"
    repin(site, H100)
    assert exported() == "gpu"
    repin(site, Pin())
    assert exported() is None


def upgrade_from_before_pins(site, runtime_by_submission):
    """Half of each one's values were recorded with the first runtime, and half with the last."""
    with site.platform.writing() as session:
        for submission_id, runtimes in runtime_by_submission.items():
            runs = select(TaskRun.id).join(Evaluation).filter_by(submission_id=submission_id)
            for half in (0, 1):
                session.execute(
                    update(ModelRun)
                    .where(ModelRun.task_run_id.in_(runs), ModelRun.verdict == Verdict.OK)
                    .where(ModelRun.position % 2 == half)
                    .values(runtime=runtimes[-half])
                )
    upgrade_from(site, "0004")


def test_an_upgrade_pins_the_most_used_runtime_and_lets_the_rest_run_again(own_site):
    site = own_site
    site.organize(final={"title": "Final"})
    usual, mixed, unrecorded = (site.upload(site.member(letter)) for letter in "ABC")
    site.work()
    running = site.upload(site.member("D"))
    site.answer(site.claim()), site.answer(site.claim())
    recorded = {usual: [ON_H100], mixed: [ON_H100, ON_CPU], unrecorded: [None], running: [ON_CPU]}
    upgrade_from_before_pins(site, recorded)

    report = runtime_of(site)
    assert (report.pin, report.is_provisional, report.differing) == (H100, False, [mixed])
    assert runtime_of(site, "phase-2").pin == Pin()
    site.work(runtime=ON_H100), queue.sweep(site.platform), site.work(runtime=ON_H100)
    preview = repin(site, H100)
    assert (preview.rerun, preview.models_to_run) == ([mixed], MODELS_PER_TASK / 2)
    assert site.read(queue_status).models_waiting == MODELS_PER_TASK / 2
    site.work(runtime=ON_H100)
    gpus = gpus_in_scores(site)
    assert [gpus[each] for each in (usual, mixed, running)] == [{"NVIDIA H100"}] * 3
    assert {entry.runtime_differs for entry in site.leaderboard().entries} == {False}


def test_an_upgrade_pins_a_phase_without_a_score_only_while_its_run_lasts(own_site):
    site = own_site
    site.organize()
    running = site.upload(site.member("A"))
    site.answer(site.claim())
    upgrade_from_before_pins(site, {running: [ON_CPU]})
    queue.sweep(site.platform)
    assert (runtime_of(site).pin, runtime_of(site).is_provisional) == (CPU, True)
    site.answer(site.claim(runtime=ON_CPU), Verdict.EXCEPTION, runtime=ON_CPU)
    queue.sweep(site.platform)
    assert runtime_of(site).pin == Pin()
