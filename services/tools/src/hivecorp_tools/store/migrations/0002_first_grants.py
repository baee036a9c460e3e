"""Records which builtins' first grants each company has had, so that none is given twice."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# Every company got the first grants of these when it was created, and may have deleted some since.
_RELEASED_BUILTINS = [
    "web_search",
    "web_fetch",
    "file_read",
    "file_write",
    "shell_exec",
    "knowledge_search",
    "store_knowledge",
]


def upgrade() -> None:
    given = op.create_table(
        "first_grants_given",
        sa.Column("company", Text, primary_key=True),
        sa.Column("builtin", Text, primary_key=True),
    )
    companies = sa.table("companies", sa.column("company"))
    for name in _RELEASED_BUILTINS:
        rows = sa.select(companies.c.company, sa.literal(name, sa.Text))
        op.execute(given.insert().from_select(["company", "builtin"], rows))
