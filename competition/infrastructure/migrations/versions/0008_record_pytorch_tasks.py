"""Record which tasks are for PyTorch only, and which have code"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for table in ("task_versions", "task_changes"):
        for name in ("is_torch", "has_code"):
            op.add_column(
                table, sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
            )
