"""Adds `executions.granted`. Until now, a call that no grant covered had an empty tool version."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # The default also lets replicas of the previous release insert during a rolling upgrade.
    granted = sa.Column("granted", sa.Boolean, nullable=False, server_default=sa.true())
    op.add_column("executions", granted)
    executions = sa.table("executions", sa.column("tool_version"), sa.column("granted"))
    op.execute(executions.update().where(executions.c.tool_version == "").values(granted=False))
