from hivecorp_work.dependencies import Dependencies
from hivecorp_work.store.jobs import JobRow


async def next_step(deps: Dependencies, job: JobRow) -> int | None:
    raise NotImplementedError
