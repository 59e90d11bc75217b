"""Keeps the developer's own settings out of the tests, and lets CI refuse skips."""

import os
import sys

import pytest
from hypothesis import settings

from tests.support.servers import postgresql_server, redis_server, s3_server

__all__ = ["postgresql_server", "redis_server", "s3_server"]

collect_ignore = ["compose", "gpu", "install"]  # Each has a target of its own in the Makefile.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests load both frameworks. Triton and TensorFlow each hold an LLVM, and the second one aborts.
sys.modules.setdefault("triton", None)

for name in [name for name in os.environ if name.startswith(("PGDL_", "AWS_"))]:
    del os.environ[name]


def pytest_collection_modifyitems(items):
    """Files that take minutes go first, so that no core is left alone with one at the end."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_forbidden_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """A file that skips as a whole does so while it is collected."""
    return _fail_forbidden_skip((yield))


def _fail_forbidden_skip(report):
    """With TEST_REQUIRE_PROGRAMS set, a skip fails unless its reason has a TEST_MAY_SKIP word."""
    if report.skipped and os.environ.get("TEST_REQUIRE_PROGRAMS"):
        reason = report.longrepr[2]
        if not any(word in reason for word in os.getenv("TEST_MAY_SKIP", "").split()):
            report.outcome, report.longrepr = "failed", f"This may not be skipped: {reason}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_data_folder(tmp_path_factory):
    """An import records the code that it trusts there."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data-home"))


@pytest.fixture(scope="session")
def shared(pytestconfig):
    """The folder beside the checkout with data of the 2020 competition."""
    folder = pytestconfig.rootpath.parent / "shared"
    expected = [folder / "published", folder / "sample_2020"]
    if missing := [str(path) for path in expected if not path.is_dir()]:
        pytest.skip(
            f"The 2020 data is missing. Put it in {' and '.join(missing)}, beside the checkout: "
            "its licences keep it out of the repository."
        )
    return folder
