"""What the service's logic works with. `service.py` makes it once."""

from collections.abc import Mapping
from dataclasses import dataclass

from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.db.database import Database
from hivecorp_search.shelves import Shelves
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.threads import CompanyThreads


@dataclass(frozen=True)
class Dependencies:
    settings: ToolsSettings
    database: Database
    request_ids: RequestIds
    shelves: Shelves
    memory: Peer
    work: Peer | None
    threads: CompanyThreads
    unavailable_builtins: Mapping[str, str]
    """Why each of these builtins can't run. It depends on the machine, so it is never stored."""
