import os

import pytest
from sqlalchemy import select

from competition.tables import ModelRun
from ingestion_program.sandboxes.base import ISOLATING
from tasks_data.runtime.frameworks import Framework
from tests.support.commands import eventually, running
from tests.support.sandboxes import IMAGES, launcher_for

ENTRY = b"""
import os, time, torch
def complexity(model, dataset):
    os.sched_setaffinity(0, range(os.cpu_count()))
    time.sleep(1.5)
    return sum(2**core for core in os.sched_getaffinity(0))
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ISOLATING)
def test_each_slot_has_its_own_cores_and_a_submission_cannot_leave_them(site, kind):
    launcher_for(kind, Framework.TORCH)
    if len(os.sched_getaffinity(0)) not in range(2, 53):
        pytest.skip("It needs two cores, and no more than a float has bits.")
    site.organize()
    uploads = [(user, site.upload(user, content=ENTRY)) for user in map(site.member, "AB")]
    settings = {"PGDL_DATA_DIR": site.platform.settings.data_dir, "PGDL_FRAMEWORKS": "torch"}

    def masks():
        with site.platform.reading() as session:
            return set(map(int, filter(None, session.scalars(select(ModelRun.value)))))

    with running("worker", "--slots", 2, PGDL_SANDBOX=kind, **settings, **IMAGES):
        eventually(lambda: len(masks()) == 2 or all(site.report(*u).verdict for u in uploads))
    first, second = masks()
    assert first & second == 0
