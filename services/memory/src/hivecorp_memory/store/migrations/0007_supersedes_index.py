"""Finds what replaced a memory without reading all the others."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_index("memories_by_supersedes", "memories", ["company", "supersedes", "position"])
