"""Dropping the outputs that are older than HIVE_OUTPUT_RETENTION_DAYS."""

from hivecorp_runtime.db import sql
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.store import executions

_BATCH = 50


async def expire_outputs(deps: Dependencies) -> None:
    """Works in short transactions, so that tool calls never wait for long."""
    ended_before = sql.from_now(-deps.settings.output_retention_days * 86_400)
    dropped = 0
    while count := await deps.database.write(executions.expire_outputs, ended_before, _BATCH):
        dropped += count
    if dropped:
        await deps.database.scrub()
