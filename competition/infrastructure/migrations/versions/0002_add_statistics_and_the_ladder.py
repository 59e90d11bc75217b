"""Add statistics and the Ladder"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "boards",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("phase_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("by_best", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("by_step", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["phase_id"], ["phases.id"], name=op.f("fk_boards_phase_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_boards")),
        sa.UniqueConstraint("phase_id", name=op.f("uq_boards_phase_id")),
    )
    op.create_table(
        "task_fitness",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("task_version_id", sa.Integer(), nullable=False),
        sa.Column("chance_95", sa.Double(), nullable=True),
        sa.Column("report", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("shuffled", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["task_version_id"],
            ["task_versions.id"],
            name=op.f("fk_task_fitness_task_version_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_task_fitness")),
        sa.UniqueConstraint("task_version_id", name=op.f("uq_task_fitness_task_version_id")),
    )
    with op.batch_alter_table("evaluations", schema=None) as batch_op:
        batch_op.add_column(sa.Column("standard_error", sa.Double(), nullable=True))
        batch_op.create_index(
            "ix_evaluations_ranking",
            ["submission_id", "is_official", "score", "standard_error"],
            unique=False,
        )
        batch_op.create_index(
            "ix_evaluations_without_error",
            ["is_official"],
            unique=False,
            sqlite_where=sa.text("score IS NOT NULL AND standard_error IS NULL"),
            postgresql_where=sa.text("score IS NOT NULL AND standard_error IS NULL"),
        )

    with op.batch_alter_table("submissions", schema=None) as batch_op:
        batch_op.add_column(sa.Column("is_step", sa.Boolean(), nullable=True))
        batch_op.add_column(sa.Column("step_basis", sa.Text(), nullable=True))
        batch_op.create_index(
            "ix_submissions_ranking",
            ["phase_id", "team_id", "submitted_at", "disqualified", "is_step"],
            unique=False,
        )

    with op.batch_alter_table("task_runs", schema=None) as batch_op:
        batch_op.add_column(sa.Column("standard_error", sa.Double(), nullable=True))
        batch_op.add_column(sa.Column("influence", sa.LargeBinary(), nullable=True))
        batch_op.add_column(sa.Column("diagnostics", sa.JSON(none_as_null=True), nullable=True))
