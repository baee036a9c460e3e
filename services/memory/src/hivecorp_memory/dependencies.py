"""What the memory service's logic works with."""

from dataclasses import dataclass

from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.db.database import Database
from hivecorp_search.shelves import Shelves


@dataclass(frozen=True)
class Dependencies:
    settings: MemorySettings
    database: Database
    request_ids: RequestIds
    shelves: Shelves
