"""The work service's SQL. Each function is a part of one transaction."""

from pathlib import Path

MIGRATIONS = Path(__file__).parent / "migrations"
