import pytest

from tests.faults.cluster import Cluster, now, time_of
from tests.faults.injection import RESUME_SECONDS
from tests.support.commands import eventually
from tests.support.sandboxes import launcher_for

pytestmark = pytest.mark.faults


def test_a_site_that_is_killed_outright_carries_on_when_started_again(tmp_path):
    launcher_for("bubblewrap")
    with Cluster(tmp_path, teams=1, axes=(2,) * 4) as cluster:
        cluster.serve()
        cluster.upload(0), cluster.upload(0)
        site = cluster.site
        eventually(lambda: site.events("model ended") and site.current_run())
        site.kill()
        killed_at = now()
        site.start()
        cluster.drain()
        cluster.audit()
        assert cluster.repeats([site]) <= site.events("worker ready")[0]["slots"]
        resumed_at = min(t for e in site.events("model started") if (t := time_of(e)) > killed_at)
        assert (resumed_at - killed_at).total_seconds() < RESUME_SECONDS
