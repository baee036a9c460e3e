"""A migration is a stored format: it must make the same tables whatever else changes."""

import ast

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hivecorp_runtime.db.database import open_database
from hivecorp_testing.programs import ROOT
from hivecorp_testing.servers import portal
from hivecorp_work.settings import WorkSettings
from hivecorp_work.store import MIGRATIONS, tables


def test_no_migration_imports_hives_own_code():
    migrations = list(ROOT.glob("services/*/src/*/store/migrations/*.py"))
    assert migrations
    for path in migrations:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "hive" not in ast.unparse(node), path


def test_work_services_migrations_make_the_tables_that_it_uses(storage):
    opening = open_database(WorkSettings(**storage), "work", MIGRATIONS)
    with portal().wrap_async_context_manager(opening) as database:
        differences = portal().call(
            database.read,
            lambda conn: compare_metadata(MigrationContext.configure(conn), tables.metadata),
        )
    assert differences == []
