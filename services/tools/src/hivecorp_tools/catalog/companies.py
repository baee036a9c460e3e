"""Giving each company this release's builtins, and their first grants."""

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Source
from hivecorp_tools.catalog.registry import store_source
from hivecorp_tools.definitions import BUILTIN, ImportedSource
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.source import BUILTINS, first_grants, import_builtins
from hivecorp_tools.store import companies, grants


class PreparedCompanies:
    """Prepares each company on its first call to this process, which also creates a new one."""

    def __init__(self, deps: Dependencies) -> None:
        self._deps = deps
        self._prepared: set[str] = set()

    async def prepare(self, company: str) -> None:
        if company not in self._prepared:
            await self._deps.database.write(_prepare, self._deps, company, import_builtins())
            self._prepared.add(company)


def _prepare(
    conn: sa.Connection, deps: Dependencies, company: str, builtins: ImportedSource
) -> None:
    companies.begin_change(conn, company)
    due = grants.claim_first_grants(conn, company, BUILTINS)
    for grant in first_grants(due):
        grants.add(conn, company, grant)
    store_source(conn, deps, company, Source(id=BUILTIN), builtins)
