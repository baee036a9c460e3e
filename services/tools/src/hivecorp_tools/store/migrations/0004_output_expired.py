"""Adds `executions.output_expired`, and an index of the outputs by age."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    # The default also lets replicas of the previous release insert during a rolling upgrade.
    expired = sa.Column("output_expired", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("executions", expired)
    op.create_index("executions_by_age", "executions", ["output_expired", "state", "end_time"])
