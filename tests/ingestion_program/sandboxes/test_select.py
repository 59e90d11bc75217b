"""Which sandbox each workload gets, and what happens where none works."""

import pytest

from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.sandboxes.select import Launchers, Workload
from ingestion_program.sandboxes.settings import SandboxSettings
from tests.support.sandboxes import launcher_for


@pytest.fixture(autouse=True)
def no_docker(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")


@pytest.fixture
def no_bubblewrap(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def choose(workload, **settings):
    """The kind, and the reasons that were given for a fallback."""
    reasons = []
    launchers = Launchers(SandboxSettings(**settings), "test")
    return launchers.choose(workload, on_fallback=reasons.append), reasons


@pytest.mark.parametrize("workload", Workload)
def test_all_but_own_code_gets_a_sandbox_that_works(workload):
    launcher_for("bubblewrap")
    assert choose(workload) == ("none" if workload is Workload.OWN_CODE else "bubblewrap", [])
    assert choose(workload, sandbox="auto") == ("bubblewrap", [])
    assert choose(workload, sandbox="none") == ("none", [])


@pytest.mark.parametrize(
    ("workload", "settings"),
    [(Workload.DEMO, {}), (Workload.DEMO, {"sandbox": "auto"}), (Workload.OTHERS_CODE, {})],
)
def test_the_demo_and_a_zip_fall_back_with_the_reason(no_bubblewrap, workload, settings):
    kind, (reason,) = choose(workload, **settings)
    assert kind == "none"
    assert "No Docker engine answers" in reason and "bubblewrap is not installed" in reason


@pytest.mark.parametrize(
    ("workload", "settings"),
    [
        (Workload.SITE, {}),
        *((each, {"sandbox": "auto"}) for each in Workload if each is not Workload.DEMO),
        *((each, {"sandbox": "bubblewrap"}) for each in Workload),
    ],
)
def test_a_site_and_a_requested_sandbox_never_fall_back(no_bubblewrap, workload, settings):
    with pytest.raises(SandboxError, match="No sandbox can be started"):
        choose(workload, **settings)
