"""A migration is a stored format: it must make the same tables whatever else changes."""

import ast

from hivecorp_testing.programs import ROOT


def test_no_migration_imports_hives_own_code():
    migrations = list(ROOT.glob("services/*/src/*/store/migrations/*.py"))
    assert migrations
    for path in migrations:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "hive" not in ast.unparse(node), path
