"""The tools service's SQL. Each function takes a connection, in its caller's transaction."""

from pathlib import Path

MIGRATIONS = Path(__file__).parent / "migrations"
