"""Adds `messages.unverified` and `messages.withheld`. No message stored so far is either."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # The defaults also let replicas of the previous release insert during a rolling upgrade.
    for name in ("unverified", "withheld"):
        mark = sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column("messages", mark)
    op.create_index("messages_by_withheld", "messages", ["company", "room_id", "withheld"])
