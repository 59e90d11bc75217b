"""A real worker whose GPUs fail. The driver is a stand-in, and the CPU does the computing."""

import pytest
from sqlalchemy import select
from sqlalchemy.orm import undefer

from competition.organizing.fleet import list_workers
from competition.tables import ModelRun
from tests.support.commands import eventually, pgdl, running
from tests.support.driver import driver
from tests.support.environments import require_torch

__all__ = ["driver"]

pytestmark = [pytest.mark.slow, pytest.mark.long]

ENTRY = """
import os, pathlib, torch
card = int(os.environ["CUDA_VISIBLE_DEVICES"][4:12] or -1)

def first_time(setting, value):
    \"\"\"Changes this card in mid-run, and says whether it is the first run to do so.\"\"\"
    marker = pathlib.Path({folder!r}, "changed")
    if marker.exists():
        return False
    marker.touch()
    marker.with_name(f"{{card}}.{{setting}}").write_text(str(value))
    return True

def complexity(model, dataset):
    {body}
    return model[0].bias.mean()
"""


@pytest.fixture(autouse=True)
def organized(site):
    require_torch()
    site.organize()


@pytest.fixture
def upload(site, driver):
    """Returns a function that gives the submission's verdict, if it has one."""
    user = site.member("A")

    def upload(body="pass"):
        entry = ENTRY.format(folder=str(driver.folder), body=body)
        submission = site.upload(user, content=entry.encode())
        return lambda: site.report(user, submission).verdict

    return upload


def options(site, driver, devices=None):
    return {"PGDL_DATA_DIR": site.platform.settings.data_dir} | driver.options(devices)


def runs(site):
    with site.platform.reading() as session:
        return session.scalars(select(ModelRun).options(undefer("*"))).all()


def faults(site):
    return sum(run.faults for run in runs(site))


def test_with_no_usable_gpu_it_stops_with_the_cause_unless_asked_for_the_cpu(site, driver, upload):
    driver.add_card(cuda_error=999)
    driver.add_card(has_mig=True)
    verdict = upload()
    result = pgdl("worker", **options(site, driver))
    (report,) = site.read(list_workers)
    assert (result.returncode, report.state, verdict()) == (2, "withdrawn", None)
    for cause in ("GPU 0, Card 100", "cuInit gave error 999", "MIG mode", "pass --slots"):
        assert cause in result.stderr
        assert cause in report.trouble
    with running("worker", "--slots", 1, **options(site, driver)):
        assert eventually(verdict) == "ok"
    assert not any("gpu" in run.runtime for run in runs(site))


def test_it_stops_where_the_driver_does_not_answer(site, driver):
    driver.add_card(nvml_error=18)
    result = pgdl("worker", **options(site, driver))
    assert (result.returncode, "version mismatch" in result.stderr) == (2, True), result.stderr


def test_bad_cards_take_only_themselves_out_and_an_entrys_own_error_stands(site, driver, upload):
    with_a_desktop = {"model": 200, "used_mb": 900}
    for settings in ({"cuda_error": 999}, {"has_mig": True}, {"is_lost": True}, with_a_desktop):
        driver.add_card(**settings)
    good, bad = upload(), upload("raise torch.OutOfMemoryError('CUDA out of memory')")
    unlucky = upload("if first_time('used_mb', 900): raise RuntimeError('CUDA error: ECC error')")
    with running("worker", **options(site, driver)) as command:
        assert list(map(eventually, (good, bad, unlucky))) == ["ok", "memory_limit", "ok"]
        (report,) = site.read(list_workers)
    assert report.slots == 1
    assert {run.runtime["gpu"] for run in runs(site) if run.runtime} == {"Card 200"}
    assert (faults(site), command.output.count("running the model once more")) == (0, 2)
    assert all(f"not using GPU {index}" in command.output for index in range(3))


@pytest.mark.parametrize(
    ("setting", "value", "error", "reason"),
    [
        ("used_mb", 39_000, "torch.OutOfMemoryError", "Other processes hold 39,000"),
        ("is_lost", 1, "RuntimeError", "GPU is lost"),
    ],
)
def test_a_card_that_fails_a_run_costs_the_team_nothing_and_is_used_again_when_sound(
    site, driver, upload, setting, value, error, reason
):
    driver.add_card()
    verdict = upload(f"if first_time({setting!r}, {value}): raise {error}('CUDA error')")
    with running("worker", **options(site, driver)) as command:
        command.wait_for(f"{reason}.*pausing GPU 0|pausing GPU 0.*{reason}")
        eventually(lambda: site.read(list_workers)[0].slots == 0)
        assert (verdict(), faults(site)) == (None, 1)
        driver.change(0, **{setting: 0})
        assert eventually(verdict) == "ok"


def test_a_card_that_fails_its_self_test_is_paused_and_the_worker_stops_with_its_last(
    site, driver, upload
):
    driver.add_card(), driver.add_card()
    verdict = upload("if first_time('cuda_error', 999): return float('nan')")
    with running("worker", **options(site, driver)) as command:
        assert (eventually(verdict), faults(site)) == ("ok", 1)
        eventually(lambda: site.read(list_workers)[0].slots == 1)
        driver.change(0, cuda_error=0), driver.change(1, cuda_error=0)
        eventually(lambda: site.read(list_workers)[0].slots == 2)
        driver.change(0, cuda_error=999), driver.change(1, cuda_error=999)
        verdict = upload()
        assert command.process.wait(120) == 2
    assert "None of this machine's GPUs can be used" in command.output
    assert (verdict(), faults(site)) == (None, 1)


def test_workers_in_different_containers_never_share_a_card(site, driver, tmp_path):
    driver.add_card(), driver.add_card()
    with running("worker", "--gpus", 0, **options(site, driver)) as first:
        first.wait_for("worker ready")
        (holder,) = eventually(lambda: site.read(list_workers))
        with running("worker", **options(site, driver, tmp_path / "other devices")) as second:
            second.wait_for("worker ready")
            assert f"The worker {holder.name} has it" in second.output
            eventually(lambda: [each.slots for each in site.read(list_workers)] == [1, 1])
