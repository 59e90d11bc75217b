"""Generated requests, as an administrator and at things that exist, never meet a 5xx.

`TEST_API_EXAMPLES=100` makes a longer run.
"""

import os
import sys

import pytest

from competition.access.roles import OPERATOR
from competition.accounts.tokens import issue_token
from competition.tasks import changes
from competition.teams.membership import create_team
from tests.support.commands import pgdl
from tests.support.served import served

__all__ = ["served"]

CONFIGURATION = """
[parameters]
"path.slug" = "pgdl"
"path.phase_slug" = "phase-1"
"path.submission_id" = 1
"path.task_id" = 2
"path.team_id" = 1
"path.change_id" = 1
"path.token_id" = 2
"""


@pytest.mark.slow
def test_the_api_survives(site, served, tmp_path, caplog):
    caplog.set_level("WARNING", "werkzeug")
    site.organize(public=["public"], pages={"Overview": "Hello"}, final={"results": "sealed"})
    admin = site.user("admin", is_admin=True)
    create_team(site.platform, admin, "pgdl", "Team A")
    site.upload(admin)
    site.work()
    changes.propose_withdrawal(site.platform, OPERATOR, "pgdl", 1)
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    result = pgdl(
        *("--config-file", tmp_path / "schemathesis.toml", "run", f"{served}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {issue_token(site.platform, admin.email, 'tests')}"),
        *("--checks", "not_a_server_error,response_schema_conformance", "--phases", "fuzzing"),
        *("--max-examples", os.environ.get("TEST_API_EXAMPLES", "3"), "--generation-deterministic"),
        program=("env", "-C", tmp_path, sys.executable, "-m", "schemathesis.cli"),
    )
    assert result.returncode == 0, result.stdout + result.stderr
