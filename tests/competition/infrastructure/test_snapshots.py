"""A response is made from one snapshot of the database."""

import pytest
from sqlalchemy import event

from competition.accounts.tokens import issue_token
from ingestion_program.contract.verdicts import Verdict
from web.app import create_app


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_result_that_arrives_during_a_request_is_in_it_whole_or_not_at_all(site, method):
    site.organize(public=["public"])
    user = site.member("A")
    path, claims = f"/api/v1/submissions/{site.upload(user)}", [site.claim()]
    app = create_app(site.platform.settings)
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = (
        f"Bearer {issue_token(site.platform, user.email, 'a')}"
    )

    def fail_the_trial(_connection, _cursor, statement, *_):
        """After the submission's row was read, and before those of its evaluations are."""
        if claims and statement.startswith("SELECT evaluations."):
            site.answer(claims.pop(), Verdict.EXCEPTION)

    with app.extensions["platform"] as platform:
        event.listen(platform.engine, "before_cursor_execute", fail_the_trial)
        during = (
            client.get(path) if method == "GET" else client.put(f"{path}/name", json={"name": "N"})
        )
        results = [
            (each.json["verdict"], each.json["uses_quota"]) for each in (during, client.get(path))
        ]
    assert results == [(None, True), ("exception", False)]
