"""Adding a line to an agent's instructions, and setting one of its limits."""

from dataclasses import dataclass
from typing import Self

from hive.agent.v1.agent_pb2 import Agent
from hive.work.v1.growth_pb2 import Change, Proposal
from hivecorp_runtime.auth.identity import Caller
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.targets.protocol import if_exists


@dataclass
class AgentTarget:
    deps: Dependencies
    change: Change
    agent: Agent | None
    new_etag: str = ""
    """The agent's, once it has been changed here."""

    @classmethod
    async def read(cls, deps: Dependencies, reader: Caller, proposal: Proposal) -> Self:
        change = proposal.change
        agent_id = change.instruction.agent_id or change.limit.agent_id
        return cls(deps, change, await if_exists(deps.agent.get_agent(reader, agent_id)))

    @property
    def why_stale(self) -> str:
        if not self.agent:
            return "the agent was deleted"
        return "" if self.agent.etag == self.change.etag else f"agent {self.agent.id} was edited"

    def carry_over(self, other: Change) -> bool:
        """Keeps another proposal for this agent fresh, if this change is all that it missed."""
        if not (self.agent and self.new_etag and other.etag == self.agent.etag):
            return False
        is_for_agent = self.agent.id in (other.instruction.agent_id, other.limit.agent_id)
        is_same_limit = other.HasField("limit") and other.limit.name == self.change.limit.name
        if is_for_agent and not is_same_limit:
            other.etag = self.new_etag
        return other.etag == self.new_etag

    async def _update(self, person: Caller, values: Agent, path: str) -> None:
        assert self.agent
        values.id, values.etag = self.agent.id, self.agent.etag
        self.new_etag = (await self.deps.agent.update_agent(person, values, path)).etag


class InstructionTarget(AgentTarget):
    @property
    def has_change(self) -> bool:
        return self.change.instruction.text in map(str.strip, self._lines)

    @property
    def why_stale(self) -> str:
        return "the instructions have this line already" if self.has_change else super().why_stale

    @property
    def why_not_undone(self) -> str:
        if self.has_change:
            return ""
        if not self.agent:
            return "the agent was deleted"
        return f"the instructions of {self.agent.id} were edited, and no longer have this line"

    async def make(self, person: Caller) -> None:
        await self._write(person, [*self._lines, self.change.instruction.text])

    async def undo(self, person: Caller) -> None:
        text = self.change.instruction.text
        await self._write(person, [line for line in self._lines if line.strip() != text])

    @property
    def _lines(self) -> list[str]:
        return self.agent.instructions.split("\n") if self.agent and self.agent.instructions else []

    async def _write(self, person: Caller, lines: list[str]) -> None:
        await self._update(person, Agent(instructions="\n".join(lines)), "instructions")


class LimitTarget(AgentTarget):
    @property
    def has_change(self) -> bool:
        return self._value == self.change.limit.value

    @property
    def why_not_undone(self) -> str:
        limit = self.change.limit
        if not self.agent:
            return "the agent was deleted"
        if self._value in (limit.value, limit.old_value):
            return ""
        return f"{limit.name} of {self.agent.id} is now {self._value:,}, and not {limit.value:,}"

    async def make(self, person: Caller) -> None:
        await self._write(person, self.change.limit.value)

    async def undo(self, person: Caller) -> None:
        await self._write(person, self.change.limit.old_value)

    @property
    def _value(self) -> int | None:
        return getattr(self.agent.limits, self.change.limit.name) if self.agent else None

    async def _write(self, person: Caller, value: int) -> None:
        values = Agent()
        setattr(values.limits, self.change.limit.name, value)
        await self._update(person, values, f"limits.{self.change.limit.name}")
