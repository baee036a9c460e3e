"""Adds `executions.whole_output`, the text that a cut output is the start and the end of."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # It may be null, which also lets replicas of the previous release insert during an upgrade.
    op.add_column("executions", sa.Column("whole_output", Text))
