"""Takes a site's tables back to those of an earlier release, with the rows that they had."""

import pytest

from competition.infrastructure.change_triggers import drop_triggers
from competition.infrastructure.migrations import migrate, schema_transaction
from competition.infrastructure.settings import Settings
from competition.upgrade.opening import open_platform
from tests.support.site import Site

_ADDED_IN_0010 = {
    "competitions": "private contact_email forum_url teams_lock required_details required_of_first"
    " citation_authors rules_version page_files",
    "memberships": "rules_version rules_accepted_at",
    "phases": "shares_values",
    "submissions": "method fingerprint",
    "teams": "former_names method",
    "users": "former_emails",
}
_BACK_TO = {
    "0012": ("ALTER TABLE model_runs DROP COLUMN waited_seconds",),
    "0011": ("DROP TABLE preview_scores", "ALTER TABLE evaluations DROP COLUMN runtimes"),
    "0010": ("DROP TABLE change_stamps",),
    "0009": (
        *(f"DROP TABLE {table}" for table in ("outbox", "notices", "muted_topics", "identities")),
        *(f"DROP TABLE {table}" for table in ("images", "invitations", "rules_versions")),
        "DROP INDEX ix_submissions_fingerprint",
        *(
            f"ALTER TABLE {table} DROP COLUMN {column}"
            for table, columns in _ADDED_IN_0010.items()
            for column in columns.split()
        ),
    ),
    "0008": (
        "ALTER TABLE workers DROP COLUMN environments",
        "ALTER TABLE workers DROP COLUMN environments_digest",
    ),
    "0007": (
        "ALTER TABLE task_versions DROP COLUMN is_torch",
        "ALTER TABLE task_versions DROP COLUMN has_code",
        "ALTER TABLE task_changes DROP COLUMN is_torch",
        "ALTER TABLE task_changes DROP COLUMN has_code",
    ),
    "0006": (
        "ALTER TABLE competitions DROP COLUMN applied",
        "ALTER TABLE phases DROP COLUMN allow_shared_tasks",
        "ALTER TABLE phases DROP COLUMN allow_rebuildable_tasks",
        "ALTER TABLE phases DROP COLUMN carried_through",
        "ALTER TABLE phases DROP COLUMN is_carried_by_steps",
        "ALTER TABLE phase_runtimes DROP COLUMN is_chosen",
        "ALTER TABLE users DROP COLUMN is_invited",
        "ALTER TABLE task_versions DROP COLUMN reference_problems",
        "ALTER TABLE task_versions DROP COLUMN was_downloaded",
    ),
    "0005": (
        "DROP TABLE published_rankings",
        "DROP INDEX ix_evaluations_outdated",
        "DROP INDEX ix_evaluations_ranking",
        "CREATE INDEX ix_evaluations_ranking"
        " ON evaluations (submission_id, is_official, score, standard_error)",
        "ALTER TABLE evaluations DROP COLUMN outdated_at",
        "ALTER TABLE evaluations DROP COLUMN is_published",
        "ALTER TABLE evaluations DROP COLUMN is_withdrawn",
        "ALTER TABLE memberships DROP COLUMN approved_at",
        "ALTER TABLE phases DROP COLUMN revision_reason",
        "ALTER TABLE tasks DROP COLUMN chosen_name",
    ),
    "0004": (
        "DROP TABLE phase_runtimes",
        "DROP TABLE gpu_claims",
        "ALTER TABLE phases DROP COLUMN device",
        "ALTER TABLE evaluations DROP COLUMN runtime_differs",
        "ALTER TABLE workers DROP COLUMN slot_reports",
    ),
}


@pytest.fixture
def own_site(request, settings, task_files):
    """With a database of its own, whose tables a test may alter."""
    if settings.database_url.startswith("postgresql"):
        url = request.getfixturevalue("postgresql_server").create_database()
        settings = Settings(data_dir=settings.data_dir, database_url=url)
    with open_platform(settings) as platform:
        yield Site(platform, task_files)


def upgrade_from(site, revision, *changes):
    """`changes` are statements that make the older rows say what a test needs."""
    steps = [step for target, steps in _BACK_TO.items() if target >= revision for step in steps]
    version = f"UPDATE alembic_version SET version_num = '{revision}'"
    with schema_transaction(site.platform.engine) as connection:
        drop_triggers(connection)
        for statement in (*steps, *changes, version):
            connection.exec_driver_sql(statement)
    migrate(site.platform.engine)
    site.platform.engine.dispose()  # Its connections have prepared statements for the old tables.
