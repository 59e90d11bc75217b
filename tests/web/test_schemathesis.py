"""Generated requests, as an administrator and at things that exist, never meet a 5xx.

Every read must succeed at least once, and so must a third of the writes.
`TEST_API_EXAMPLES=100` makes a longer run.
"""

import os
import sys

import pytest
from flask import request

from competition.access.roles import OPERATOR
from competition.accounts.tokens import issue_token
from competition.organizing import phases
from competition.organizing.images import upload_image
from competition.specs.competition import PhaseSettings
from competition.tasks import changes
from competition.teams.membership import create_team
from tests.support.commands import pgdl
from tests.support.served import serving
from tests.support.site import CLOSES, NOON

CONFIGURATION = """
[parameters]
"path.slug" = "pgdl"
"path.phase_slug" = "phase-1"
"path.submission_id" = 1
"path.task_id" = 2
"path.team_id" = 1
"path.change_id" = 1
"path.token_id" = 2
"path.run_id" = 1
"path.name" = "a.svg"

[[operations]]
include-path-regex = "comparison$"
parameters = { "path.phase_slug" = "phase-2" }
"""


@pytest.mark.slow
def test_generated_requests_succeed_or_get_a_client_error(site, app, tmp_path, caplog):
    caplog.set_level("WARNING", "werkzeug")
    site.organize(public=["public"], pages={"Overview": "Hello"}, final={"results": "sealed"})
    admin = site.user("admin", is_admin=True)
    create_team(site.platform, admin, "pgdl", "Team A")
    site.upload(admin)
    site.work()
    changes.propose_withdrawal(site.platform, OPERATOR, "pgdl", 1)
    site.act(upload_image, "a.svg", b"<svg />")
    site.act(phases.add_phase, PhaseSettings(slug="over", title="Over", opens=NOON, closes=CLOSES))
    site.act(phases.publish_results, "over", CLOSES)
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    authorization = f"Authorization: Bearer {issue_token(site.platform, admin.email, 'tests')}"
    succeeded = set()

    @app.after_request
    def record(response):
        if 200 <= response.status_code < 300:
            succeeded.add(request.endpoint)
        return response

    def fuzz(*selection):
        result = pgdl(
            *("--config-file", tmp_path / "schemathesis.toml", "run", f"{url}/api/v1/openapi.json"),
            *("--header", authorization, "--phases", "fuzzing", "--generation-deterministic"),
            *("--checks", "not_a_server_error,response_schema_conformance"),
            *("--max-examples", os.environ.get("TEST_API_EXAMPLES", "3"), *selection),
            program=("env", "-C", tmp_path, sys.executable, "-m", "schemathesis.cli"),
        )
        assert result.returncode == 0, result.stdout + result.stderr

    with serving(app) as url:
        fuzz("--include-method", "GET")  # First, while nothing has been deleted.
        fuzz("--exclude-method", "GET")
    rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint.startswith("api_")]
    reads = {rule.endpoint for rule in rules if "GET" in rule.methods}
    writes = {rule.endpoint for rule in rules} - reads
    assert reads and reads <= succeeded
    # Few generated bodies are valid, and one write can undo what another needs.
    assert len(writes & succeeded) >= len(writes) / 3, sorted(writes - succeeded)
