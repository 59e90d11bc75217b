"""Add mail, identities, invitations, methods, images and versions of the rules"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_mail_tables()
    _create_competition_tables()
    _create(
        "identities",
        _required("user_id", sa.Integer(), index=True),
        _required("issuer", sa.Text()),
        _required("subject", sa.Text()),
        _required("created_at", _TIME),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_identities_user_id"),
        sa.UniqueConstraint("issuer", "subject", name="uq_identities_issuer_subject"),
    )
    _add_columns()
    _record_present_rules()


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _create(table: str, *parts: Any) -> None:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{table}")
    op.create_table(table, _required("id", sa.Integer()), *parts, key)


def _create_mail_tables() -> None:
    _create(
        "muted_topics",
        _required("email", sa.Text()),
        _required("topic", sa.String(32)),
        sa.UniqueConstraint("email", "topic", name="uq_muted_topics_email_topic"),
    )
    _create(
        "notices",
        _required("event", sa.String(32)),
        sa.Column("competition_id", sa.Integer()),
        sa.Column("subject_id", sa.Integer()),
        sa.Column("email", sa.Text()),
        _required("details", sa.JSON(none_as_null=True)),
        _required("created_at", _TIME, index=True),
        sa.Column("due_at", _TIME, index=True),
        sa.Column("addressed_at", _TIME),
    )
    op.create_index("ix_notices_event_subject_id", "notices", ["event", "subject_id"])
    _create(
        "outbox",
        _required("notice_id", sa.Integer(), index=True),
        _required("email", sa.Text()),
        _required("attempts", sa.Integer()),
        _required("due_at", _TIME, index=True),
        sa.ForeignKeyConstraint(
            ["notice_id"], ["notices.id"], name="fk_outbox_notice_id", ondelete="CASCADE"
        ),
    )


def _create_competition_tables() -> None:
    def create(table: str, unique: list[str], *parts: Any) -> None:
        columns = ["competition_id", *unique]
        _create(
            table,
            _required("competition_id", sa.Integer()),
            *parts,
            sa.ForeignKeyConstraint(
                ["competition_id"], ["competitions.id"], name=f"fk_{table}_competition_id"
            ),
            sa.UniqueConstraint(*columns, name=f"uq_{table}_{'_'.join(columns)}"),
        )

    create("images", ["name"], *(_required(n, sa.Text()) for n in ("name", "digest", "media_type")))
    create(
        "invitations",
        ["email", "role"],
        _required("email", sa.Text()),
        _required("role", sa.String(32)),
        _required("token", sa.Text()),
        _required("expires_at", _TIME),
        sa.Column("user_id", sa.Integer(), index=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_invitations_user_id"),
        sa.UniqueConstraint("token", name="uq_invitations_token"),
    )
    create(
        "rules_versions",
        ["number"],
        _required("number", sa.Integer()),
        _required("markdown", sa.Text()),
        _required("was_accepted", sa.Boolean()),
        _required("created_at", _TIME),
    )


def _add_columns() -> None:
    columns: dict[str, list[sa.Column[Any]]] = {
        "competitions": [
            _required("private", sa.Boolean(), server_default=sa.false()),
            sa.Column("contact_email", sa.Text()),
            sa.Column("forum_url", sa.Text()),
            sa.Column("teams_lock", _TIME),
            _required("required_details", sa.JSON(), server_default="[]"),
            sa.Column("required_of_first", sa.Integer()),
            _required("citation_authors", sa.JSON(), server_default="[]"),
            _required("rules_version", sa.Integer(), server_default="0"),
            _required("page_files", sa.JSON(none_as_null=True), server_default="{}"),
        ],
        "memberships": [
            _required("rules_version", sa.Integer(), server_default="0"),
            sa.Column("rules_accepted_at", _TIME),
        ],
        "phases": [_required("shares_values", sa.Boolean(), server_default=sa.false())],
        "submissions": [
            sa.Column("method", sa.JSON(none_as_null=True)),
            sa.Column("fingerprint", sa.Text()),
        ],
        "teams": [
            _required("former_names", sa.JSON(), server_default="[]"),
            sa.Column("method", sa.JSON(none_as_null=True)),
        ],
        "users": [_required("former_emails", sa.JSON(), server_default="[]")],
    }
    for table, added in columns.items():
        for column in added:
            op.add_column(table, column)
    op.create_index("ix_submissions_fingerprint", "submissions", ["fingerprint"])


def _record_present_rules() -> None:
    """Earlier texts were not kept, so every member counts as having accepted the present one."""
    op.execute("UPDATE competitions SET rules_version = 1 WHERE rules <> ''")
    op.execute(
        "UPDATE memberships SET rules_version = 1, rules_accepted_at = joined_at"
        " WHERE competition_id IN (SELECT id FROM competitions WHERE rules_version = 1)"
    )
    op.execute(
        sa.text(
            "INSERT INTO rules_versions"
            " (competition_id, number, markdown, was_accepted, created_at)"
            " SELECT id, 1, rules, id IN (SELECT competition_id FROM memberships), COALESCE("
            " (SELECT MAX(created_at) FROM audit_entries WHERE competition_id = competitions.id"
            " AND action = 'Changed the rules.'), :now) FROM competitions WHERE rules_version = 1"
        ).bindparams(sa.bindparam("now", datetime.now(UTC), _TIME))
    )
