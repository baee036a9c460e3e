"""Storing a memory, and retiring one."""

from dataclasses import dataclass
from typing import Self

from hive.memory.v1.memory_pb2 import Memory
from hive.work.v1.growth_pb2 import NewMemory, Proposal
from hivecorp_runtime.auth.identity import Caller
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.targets.protocol import if_exists
from hivecorp_work.text import one_line


@dataclass
class NewMemoryTarget:
    deps: Dependencies
    proposal: Proposal
    stored: Memory | None

    why_stale = ""

    @classmethod
    async def read(cls, deps: Dependencies, reader: Caller, proposal: Proposal) -> Self:
        target = cls(deps, proposal, None)
        if target._wanted.memory_id:
            target.stored = await if_exists(deps.memory.get(reader, target._wanted.memory_id))
            return target
        # Anyone can give a memory any source, so it must also be the one that this person sent.
        for memory in await deps.memory.with_source(reader, proposal.id):
            is_theirs = memory.principal == proposal.decisions[-1].principal
            if is_theirs and memory.content == target._wanted.content:
                target._note(memory)
        return target

    @property
    def has_change(self) -> bool:
        return self.stored is not None and not self.stored.archived

    @property
    def why_not_undone(self) -> str:
        stored, wanted = self.stored, self._wanted
        if not stored or stored.archived:
            return ""
        fields = ("title", "content", "room_id")
        if all(getattr(stored, name) == getattr(wanted, name) for name in fields):
            return ""
        return (
            f'memory {stored.id} was edited, and now says "{one_line(stored.content, 200)}"; '
            "archive it yourself if it should go"
        )

    async def make(self, person: Caller) -> None:
        memory = Memory(
            type=Memory.LESSON if self.proposal.change.HasField("lesson") else Memory.KNOWLEDGE,
            title=self._wanted.title,
            content=self._wanted.content,
            room_id=self._wanted.room_id,
            source=self.proposal.id,
        )
        self._note(await self.deps.memory.create(person, memory, request_id=self.proposal.id))

    async def undo(self, person: Caller) -> None:
        assert self.stored
        await self.deps.memory.set_archived(person, self.stored, True)

    @property
    def _wanted(self) -> NewMemory:
        change = self.proposal.change
        return change.lesson if change.HasField("lesson") else change.answer

    def _note(self, memory: Memory) -> None:
        self.stored, self._wanted.memory_id = memory, memory.id


@dataclass
class RetirementTarget:
    deps: Dependencies
    proposal: Proposal
    older: Memory | None
    newer: Memory | None

    @classmethod
    async def read(cls, deps: Dependencies, reader: Caller, proposal: Proposal) -> Self:
        older = await if_exists(deps.memory.get(reader, proposal.change.retire.memory_id))
        newer = await if_exists(deps.memory.get(reader, proposal.change.retire.kept_id))
        return cls(deps, proposal, older, newer)

    @property
    def has_change(self) -> bool:
        return self.older is not None and self.older.archived

    @property
    def why_stale(self) -> str:
        change = self.proposal.change
        for name, memory, etag in [
            ("older", self.older, change.etag),
            ("newer", self.newer, change.retire.kept_etag),
        ]:
            if memory is None:
                return f"the {name} memory was deleted"
            if memory.archived or memory.etag != etag:
                return f"the {name} memory was {'archived' if memory.archived else 'edited'}"
        return ""

    @property
    def why_not_undone(self) -> str:
        return "" if self.older else "the memory was deleted, so it can't be restored"

    async def make(self, person: Caller) -> None:
        assert self.older
        await self.deps.memory.set_archived(person, self.older, True)

    async def undo(self, person: Caller) -> None:
        assert self.older
        await self.deps.memory.set_archived(person, self.older, False)
