"""What retrieval keeps in memory of one company's tools and grants, beside their search index.

A tool's *number* is its position in `CatalogSnapshot.names`. Masks and scores are arrays by number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Grant, SourceSummary
from hivecorp_search.index import Index, Mask, Slots
from hivecorp_tools.access import NOT_GRANTED, RoleScope, approval_for
from hivecorp_tools.catalog.listing import why_turned_off
from hivecorp_tools.definitions import BUILTIN
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.graph import RelationGraph
from hivecorp_tools.retrieval.operations import Operations
from hivecorp_tools.sources.builtin.source import ONLY_BY_NAME
from hivecorp_tools.store import companies, grants, tools
from hivecorp_tools.store.grants import EVERY_ROLE
from hivecorp_tools.store.passages import DETAILS, FIRST_SENTENCE, SUMMARY
from hivecorp_tools.store.tools import ToolSummaryRow

_MAX_CACHED_SCOPES = 64


@dataclass
class AllowedTools:
    """The tools that a request may be given, and the grants of its roles."""

    mask: Mask
    grants: Sequence[Grant]
    sources: list[SourceSummary] | None = None
    """None until a request has asked for them."""


class IndexLayout:
    """Maps tool numbers to the index's slots and passages, and back."""

    def __init__(self, index: Index, names: Sequence[str]) -> None:
        # These arrays have an element for each tool.
        slots = np.array([index.slots.get(name, -1) for name in names], np.intp)
        self.is_indexed: Mask = slots >= 0
        # A tool that is not indexed yet points at slot 0, and `is_indexed` masks it out.
        self.slots: Slots = np.maximum(slots, 0)
        first_passage_of_slot = np.searchsorted(index.owners, np.arange(len(index.ids)))
        self.first_passage: Slots = first_passage_of_slot[self.slots]
        lengths = index.passage_lengths
        self.lengths = lengths[self.first_passage + SUMMARY] + lengths[self.first_passage + DETAILS]
        last_passage = np.searchsorted(index.owners, self.slots, side="right") - 1
        # A description that is all markup has no sentence.
        self.first_sentence: Slots = np.minimum(self.first_passage + FIRST_SENTENCE, last_passage)

        # These have an element for each passage. An old passage belongs to the tool -1.
        tool_of_slot = np.full(len(index.ids), -1, np.intp)
        tool_of_slot[slots[self.is_indexed]] = np.flatnonzero(self.is_indexed)
        self.tool_of_passage: Slots = tool_of_slot[index.owners]
        passages = np.arange(len(index.owners))
        self.line_of_passage: Slots = passages - first_passage_of_slot[index.owners]
        self.is_sentence: Mask = self.line_of_passage >= FIRST_SENTENCE


class CatalogSnapshot:
    """One version of a company's tools and grants. Hold the index's lock to use it."""

    def __init__(
        self,
        deps: Dependencies,
        version: str,
        rows: Sequence[ToolSummaryRow],
        granted: Sequence[Grant],
    ) -> None:
        self.version = version
        self.rows = rows
        self.operations = Operations(rows)
        self.names = [row.name for row in rows]
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.relations = RelationGraph({row.name: row.relations_json for row in rows})
        self.is_builtin = np.array([row.source_id == BUILTIN for row in rows], np.bool_)
        self.is_searched = np.array([name not in ONLY_BY_NAME for name in self.names], np.bool_)
        self._is_turned_on = np.array([not why_turned_off(deps, row) for row in rows], np.bool_)
        self._is_runnable = np.array([not row.unavailable for row in rows], np.bool_)
        self._grants = granted
        self._allowed: dict[tuple[RoleScope, bool], AllowedTools] = {}
        self._layout: IndexLayout | None = None

    def allowed_tools(self, scope: RoleScope, runnable_only: bool) -> AllowedTools:
        key = (scope, runnable_only)
        if key not in self._allowed:
            if len(self._allowed) == _MAX_CACHED_SCOPES:
                oldest = next(iter(self._allowed))
                del self._allowed[oldest]
            self._allowed[key] = self._find_allowed(scope, runnable_only)
        return self._allowed[key]

    def is_allowed(self, name: str, allowed: Mask) -> bool:
        return name in self.numbers and bool(allowed[self.numbers[name]])

    def allowed_among(self, names: Sequence[str], allowed: Mask) -> list[str]:
        return [name for name in dict.fromkeys(names) if self.is_allowed(name, allowed)]

    def layout(self, index: Index) -> IndexLayout:
        # An index only ever appends passages, so their count shows whether it has gained any.
        if not self._layout or len(self._layout.tool_of_passage) != len(index.owners):
            self._layout = IndexLayout(index, self.names)
        return self._layout

    def _find_allowed(self, scope: RoleScope, runnable_only: bool) -> AllowedTools:
        granted = self._grants
        if scope.roles is not None:
            roles = {*scope.roles, EVERY_ROLE}
            granted = [grant for grant in granted if grant.role.casefold() in roles]
        mask = self._is_turned_on.copy()
        if runnable_only:
            mask &= self._is_runnable
        if runnable_only or not scope.sees_ungranted:
            is_granted = [
                approval_for(granted, row.name, row.risk) != NOT_GRANTED for row in self.rows
            ]
            mask &= np.array(is_granted, np.bool_)
        return AllowedTools(mask, granted)


class SnapshotCache:
    """The latest snapshot of each company whose index is in memory."""

    def __init__(self, deps: Dependencies) -> None:
        self._deps = deps
        # A snapshot is dropped with its index, so the limit of the index cache bounds both.
        self._snapshots: WeakKeyDictionary[Index, CatalogSnapshot] = WeakKeyDictionary()

    def current(self, conn: sa.Connection, company: str, index: Index) -> CatalogSnapshot:
        """The catalog as this transaction sees it, so that it can read every tool in there."""
        version = companies.catalog_version(conn, company)
        snapshot = self._snapshots.get(index)
        if not snapshot or snapshot.version != version:
            rows = tools.summaries(conn, company)
            granted = grants.of_roles(conn, company, None)
            snapshot = CatalogSnapshot(self._deps, version, rows, granted)
            self._snapshots[index] = snapshot
        return snapshot
