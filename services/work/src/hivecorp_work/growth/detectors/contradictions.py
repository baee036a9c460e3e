from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.detectors.finding import Finding
from hivecorp_work.growth.history import History


async def detect(deps: Dependencies, history: History) -> list[Finding]:
    return []
