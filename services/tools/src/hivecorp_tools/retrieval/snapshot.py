"""What retrieval keeps in memory of one company's tools, beside their index."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_search.index import Index, Mask, Slots
from hivecorp_tools.catalog.grants import EVERY_ROLE, NOT_GRANTED, Acting, decide
from hivecorp_tools.catalog.listing import Listing
from hivecorp_tools.graph import Relations
from hivecorp_tools.store.passages import DETAILS, FIRST_SENTENCE, HEADING, SUMMARY

_MAX_SCOPES = 64


@dataclass(frozen=True)
class Scope:
    """The tools that one request may be given."""

    grants: Sequence[Grant]
    allowed: Mask


class Layout:
    """Where the tools are in the index, whose passages are the lines of their texts."""

    def __init__(self, index: Index, names: Sequence[str], traits: Sequence[str]) -> None:
        # By tool.
        self.finds_by_name: Mask = np.array(traits) == "finds_by_name"
        self.writes: Mask = np.array(traits) == "writes"

        # One that awaits indexing points at the first, and `indexed` masks it out.
        slots = np.array([index.slots.get(name, -1) for name in names], np.intp)
        self.indexed: Mask = slots >= 0
        self.slots: Slots = np.maximum(slots, 0)
        starts = np.searchsorted(index.owners, np.arange(len(index.ids)))
        self.first: Slots = starts[self.slots]
        sizes = index.passage_lengths
        self.lengths = sizes[self.first + SUMMARY] + sizes[self.first + DETAILS]
        self.heading_lengths = sizes[self.first + HEADING]

        # By passage. One that belongs to no tool any more has the owner -1.
        numbers = np.full(len(index.ids), -1, np.intp)
        numbers[slots[self.indexed]] = np.flatnonzero(self.indexed)
        self.owners: Slots = numbers[index.owners]
        self.lines: Slots = np.arange(len(index.owners)) - starts[index.owners]
        self.is_sentence: Mask = self.lines >= FIRST_SENTENCE


class Catalog:
    """A tool's *number* is its place in `names`. It is replaced whole after any change.

    Hold the index's lock to use it.
    """

    def __init__(
        self, version: str, tools: Sequence[Any], grants: Sequence[Grant], listing: Listing
    ) -> None:
        self.version = version
        self.names: list[str] = [tool.name for tool in tools]
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.relations = Relations({tool.name: tool.relations_json for tool in tools})
        self.builtin = np.array(["__" not in name for name in self.names], np.bool_)
        self._risks = [tool.risk for tool in tools]
        self._offered = np.array([not listing.why_withheld(tool) for tool in tools], np.bool_)
        self._runnable = np.array([not tool.unavailable for tool in tools], np.bool_)
        self._traits = [tool.trait for tool in tools]
        self._grants = grants
        self._scopes: dict[tuple[Acting, bool], Scope] = {}
        self._layout: Layout | None = None

    def scope(self, acting: Acting, runnable_only: bool) -> Scope:
        if (acting, runnable_only) not in self._scopes:
            if len(self._scopes) == _MAX_SCOPES:
                del self._scopes[next(iter(self._scopes))]
            self._scopes[acting, runnable_only] = self._scope(acting, runnable_only)
        return self._scopes[acting, runnable_only]

    def is_in(self, name: str, allowed: Mask) -> bool:
        return name in self.numbers and bool(allowed[self.numbers[name]])

    def among(self, names: Sequence[str], allowed: Mask) -> list[str]:
        return [name for name in dict.fromkeys(names) if self.is_in(name, allowed)]

    def layout(self, index: Index) -> Layout:
        if not self._layout or len(self._layout.owners) != len(index.owners):
            self._layout = Layout(index, self.names, self._traits)
        return self._layout

    def _scope(self, acting: Acting, runnable_only: bool) -> Scope:
        roles = None if acting.roles is None else {*acting.roles, EVERY_ROLE}
        grants = [each for each in self._grants if roles is None or each.role.casefold() in roles]
        allowed = self._offered & self._runnable if runnable_only else self._offered.copy()
        if runnable_only or not acting.sees_all:
            tools = zip(self.names, self._risks, strict=True)
            allowed &= np.array([decide(grants, *tool) != NOT_GRANTED for tool in tools], np.bool_)
        return Scope(grants, allowed)
