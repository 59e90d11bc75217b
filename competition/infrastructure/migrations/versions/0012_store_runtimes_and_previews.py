"""Store a score's runtimes, and the scores of previews"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("evaluations", sa.Column("runtimes", sa.Text()))
    op.create_table(
        "preview_scores",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("reference", sa.Text(), nullable=False),
        sa.Column("task_run_id", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task_run_id"],
            ["task_runs.id"],
            name=op.f("fk_preview_scores_task_run_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_preview_scores")),
        sa.UniqueConstraint(
            "task_run_id", "reference", name=op.f("uq_preview_scores_task_run_id_reference")
        ),
    )
