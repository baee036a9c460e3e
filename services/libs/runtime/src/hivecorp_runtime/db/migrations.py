"""Bringing a database up to this release's schema, with Alembic."""

import threading
from pathlib import Path

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from hivecorp_runtime.db import postgresql, sql
from hivecorp_runtime.errors import StartupError

# Revisions reach their connection through `alembic.op`, of which a process has one.
_one_at_a_time = threading.Lock()


def migrate(conn: sa.Connection, schema: str, folder: Path) -> None:
    """Applies the folder's missing revisions, all or none. Replicas that start together queue."""
    with _one_at_a_time:
        if conn.dialect.name == "postgresql":
            postgresql.allow_long_pauses(conn)
            postgresql.allow_long_statements(conn)
        sql.lock(conn, "migrate", schema)
        if conn.dialect.name == "postgresql" and not sa.inspect(conn).has_schema(schema):
            conn.execute(sa.schema.CreateSchema(schema))

        revisions = ScriptDirectory(folder, version_locations=[folder])
        context = MigrationContext.configure(conn)
        current = context.get_current_revision()
        if current and current not in {known.revision for known in revisions.walk_revisions()}:
            raise StartupError(
                f"the {schema} database has format {current}, from a newer release of Hive, and "
                "was left untouched; run that release, or restore a backup from before the upgrade"
            )
        missing = list(revisions.iterate_revisions("head", current))
        with Operations.context(context):
            for revision in reversed(missing):
                revision.module.upgrade()
        if missing:
            context.stamp(revisions, "head")
