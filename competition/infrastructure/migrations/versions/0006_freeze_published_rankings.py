"""Freeze published rankings, mark outdated scores, and record approvals and tasks' shown names"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_INSTANT = sa.DateTime(timezone=True)
_EVALUATIONS = sa.table(
    "evaluations",
    sa.column("id"),
    sa.column("outdated_at", _INSTANT),
    sa.column("is_published", sa.Boolean()),
)
_VERSIONS = sa.text(
    "SELECT MAX(task_versions.id) FROM task_versions JOIN tasks ON tasks.id = task_id"
    " WHERE phase_id = :phase AND NOT withdrawn GROUP BY task_id"
)
_OF_SCORES = (
    " JOIN submissions ON submissions.id = submission_id LEFT JOIN teams ON teams.id = team_id"
    " WHERE phase_id = :phase AND is_official AND evaluations.score IS NOT NULL"
)
_SCORED_VERSIONS = sa.text(
    "SELECT evaluation_id, task_version_id FROM task_runs"
    f" JOIN evaluations ON evaluations.id = evaluation_id {_OF_SCORES}"
    " ORDER BY evaluation_id, task_version_id"
)
_BEST_FIRST = sa.text(
    "SELECT evaluations.id, team_id, submitted_at, runtime_differs,"
    " submissions.disqualified IS NULL AND teams.disqualified IS NULL AS counts"
    f" FROM evaluations {_OF_SCORES} ORDER BY score DESC, submitted_at, submissions.id"
)


def upgrade() -> None:
    rankings = _alter_tables()
    op.execute("UPDATE memberships SET approved_at = joined_at WHERE is_approved")
    # Releasing its tasks was the only way to end a phase with live results.
    op.execute("UPDATE phases SET is_published = TRUE WHERE is_released AND results = 'live'")
    op.execute(
        "UPDATE phases SET revision_reason = 'Runs ended that were under way at the upgrade.'"
        " WHERE is_published AND id IN (SELECT phase_id FROM submissions"
        " JOIN evaluations ON submissions.id = submission_id WHERE state != 'finished')"
    )
    connection, now = op.get_bind(), datetime.now(UTC)
    for phase in connection.execute(sa.text("SELECT id, is_published FROM phases")).all():
        versions = sorted(connection.scalars(_VERSIONS, {"phase": phase.id}))
        outdated = _mark_outdated(phase.id, versions, now)
        if phase.is_published:
            connection.execute(
                rankings.insert().values(
                    phase_id=phase.id,
                    number=1,
                    reason="The published results, as they stood when the site was upgraded.",
                    created_at=now,
                    versions=versions,
                    **_freeze(phase.id, outdated),
                )
            )


def _alter_tables() -> sa.Table:
    op.add_column("phases", sa.Column("revision_reason", sa.Text()))
    op.add_column("tasks", sa.Column("chosen_name", sa.Text()))
    op.add_column("memberships", sa.Column("approved_at", _INSTANT))
    op.add_column("evaluations", sa.Column("outdated_at", _INSTANT))
    for name in ("is_published", "is_withdrawn"):
        op.add_column(
            "evaluations", sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
        )
    op.drop_index("ix_evaluations_ranking", "evaluations")
    op.create_index(
        "ix_evaluations_ranking",
        "evaluations",
        ["submission_id", "is_official", "score", "standard_error", "outdated_at"],
    )
    is_outdated = sa.text("outdated_at IS NOT NULL")
    op.create_index(
        "ix_evaluations_outdated",
        "evaluations",
        ["outdated_at"],
        sqlite_where=is_outdated,
        postgresql_where=is_outdated,
    )
    lists = ("versions", "entries", "records", "outdated", "runtime_differs")
    return op.create_table(
        "published_rankings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("phase_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("created_at", _INSTANT, nullable=False),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in lists),
        sa.Column("statistics", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(
            ["phase_id"],
            ["phases.id"],
            name=op.f("fk_published_rankings_phase_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_published_rankings")),
        sa.UniqueConstraint(
            "phase_id", "number", name=op.f("uq_published_rankings_phase_id_number")
        ),
    )


def _mark_outdated(phase_id: int, current: list[int], now: datetime) -> set[int]:
    """Mark scores from older task versions, with one time for each set of versions, in order."""
    versions, groups = defaultdict(list), defaultdict(list)
    for evaluation_id, version_id in op.get_bind().execute(_SCORED_VERSIONS, {"phase": phase_id}):
        versions[evaluation_id].append(version_id)
    for evaluation_id, its_versions in versions.items():
        if its_versions != current:
            groups[tuple(its_versions)].append(evaluation_id)
    for age, group in enumerate(reversed(groups.values())):
        _update(group, outdated_at=now - timedelta(seconds=age))
    return {evaluation_id for group in groups.values() for evaluation_id in group}


def _freeze(phase_id: int, outdated: set[int]) -> dict[str, list[int]]:
    """A phase's ranking as the earlier release showed it, which included outdated scores."""
    scores = op.get_bind().execute(_BEST_FIRST, {"phase": phase_id}).all()
    published = [score for score in scores if score.counts or score.id not in outdated]
    _update([score.id for score in published], is_published=True)
    best: dict[int, int] = {}
    records, earliest = [], None
    for score in (each for each in published if each.counts):
        best.setdefault(score.team_id or -score.id, score.id)
        if score.team_id and (earliest is None or score.submitted_at < earliest):
            earliest = score.submitted_at
            records.append(score.id)
    return {
        "entries": list(best.values()),
        "records": records,
        "outdated": [score.id for score in published if score.id in outdated],
        "runtime_differs": [score.id for score in published if score.runtime_differs],
    }


def _update(evaluation_ids: list[int], **columns: object) -> None:
    if evaluation_ids:
        update = _EVALUATIONS.update().where(_EVALUATIONS.c.id == sa.bindparam("key"))
        op.get_bind().execute(update.values(columns), [{"key": key} for key in evaluation_ids])
