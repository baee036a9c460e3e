"""Lets a list of one thread's turns, or of those in one state, skip all the others."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_index("turns_by_thread", "turns", ["company", "room_id", "thread_id", "id"])
    op.create_index("turns_by_state", "turns", ["company", "state", "id"])
