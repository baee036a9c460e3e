"""Lets a list of one room's memories, or of those of one type, skip all the others."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_index("memories_of_room_in_order", "memories", ["company", "room_id", "position"])
    op.create_index("memories_of_type_in_order", "memories", ["company", "type", "position"])
