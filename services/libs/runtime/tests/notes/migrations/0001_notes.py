import sqlalchemy as sa
from alembic import op

from hivecorp_runtime.api.request_ids import request_ids_table
from hivecorp_runtime.db import sql

revision = "0001"
down_revision = None


def upgrade():
    op.create_table(
        "notes", sa.Column("id", sql.Text, primary_key=True), sa.Column("text", sql.Text)
    )
    request_ids_table(sa.MetaData()).create(op.get_bind())
