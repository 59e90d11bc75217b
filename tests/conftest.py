"""Keeps the developer's own settings out of the tests, and lets CI refuse skips."""

import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("PGDL_")]:
    del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With TEST_REQUIRE_PROGRAMS set, only data that is not ours to install may be missing."""
    report = yield
    may_skip = "shared" in item.fixturenames or not os.environ.get("TEST_REQUIRE_PROGRAMS")
    if report.skipped and not may_skip:
        report.outcome, report.longrepr = "failed", f"This may not be skipped: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def shared(pytestconfig):
    """The folder beside the checkout with data of the 2020 competition."""
    folder = pytestconfig.rootpath.parent / "shared"
    if not all((folder / name).is_dir() for name in ("published", "sample_2020")):
        pytest.skip(f"{folder} lacks the 2020 data, whose licences keep it out of the project.")
    return folder
