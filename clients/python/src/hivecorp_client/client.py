"""The client: the services' generated stubs, and shortcuts for turns and lists."""

import copy
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, cast, overload

import grpc

from hive.agent.v1 import agent_pb2 as agent
from hive.agent.v1.agent_pb2_grpc import AgentServiceStub
from hive.memory.v1 import memory_pb2 as memory
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hive.tools.v1 import tools_pb2 as tools
from hive.tools.v1.tools_pb2_grpc import ToolRegistryServiceStub
from hive.work.v1 import growth_pb2 as growth
from hive.work.v1 import work_pb2 as work
from hive.work.v1.growth_pb2_grpc import GrowthServiceStub
from hive.work.v1.work_pb2_grpc import WorkServiceStub
from hivecorp_client.calls import RetryingChannel, Token, with_request_id
from hivecorp_client.connections import default_address, open_channel
from hivecorp_client.errors import HiveError
from hivecorp_client.turns import Stream, follow
from hivecorp_client.work_events import follow_work

type Events = Iterator[agent.TurnEvent]
type WorkEvents = Iterator[work.WorkEvent]


class Hive:
    """A connection to Hive. It is safe to share between threads.

    `memory`, `tools`, `agent`, `work` and `growth` have every RPC of their service, as in
    `hive.memory.GetMemory(GetMemoryRequest(id=...), timeout=5)`. A failure is a HiveError.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: Token | None = None,
        memory_address: str | None = None,
        tools_address: str | None = None,
        work_address: str | None = None,
        tls: bool | None = None,
        ca_file: str | Path | None = None,
        timeout: float = 30,
        patience: float = 10,
        channel: grpc.Channel | None = None,
    ) -> None:
        """What is not given comes from HIVE_ADDRESS, HIVE_TOKEN, HIVE_TLS and so on.

        `token` may be a function, which is called before every attempt. `timeout` is a call's
        deadline in seconds, retries included. `patience` is how many seconds to keep retrying a
        service that is down or busy. `channel` is a channel of your own, for every service.
        """
        if not address:
            address = default_address()
            memory_address = memory_address or os.getenv("HIVE_MEMORY_ADDRESS")
            tools_address = tools_address or os.getenv("HIVE_TOOLS_ADDRESS")
            work_address = work_address or os.getenv("HIVE_WORK_ADDRESS")
        self.addresses = {
            "memory": memory_address or address,
            "tools": tools_address or address,
            "agent": address,
        }
        """Where the services are that every installation has."""
        self.work_address = work_address or address
        self._closed = threading.Event()
        self._channels = {
            each: channel or open_channel(each, tls, ca_file)
            for each in {*self.addresses.values(), self.work_address}
        }
        self._timeout = timeout
        self._retry_seconds = patience
        self._create_stubs(os.getenv("HIVE_TOKEN", "") if token is None else token)

    def _create_stubs(self, token: Token) -> None:
        def channel_to(address: str) -> grpc.Channel:
            channel = RetryingChannel(
                self._channels[address], address, token, self._timeout, self._retry_seconds
            )
            return cast(grpc.Channel, channel)

        self.memory = MemoryServiceStub(channel_to(self.addresses["memory"]))
        self.tools = ToolRegistryServiceStub(channel_to(self.addresses["tools"]))
        self.agent = AgentServiceStub(channel_to(self.addresses["agent"]))
        self.work = WorkServiceStub(channel_to(self.work_address))
        self.growth = GrowthServiceStub(channel_to(self.work_address))

    def with_token(self, token: Token) -> Self:
        """A client for another caller on the same connections. Closing either closes both."""
        other = copy.copy(self)
        other._create_stubs(token)
        return other

    def close(self) -> None:
        self._closed.set()
        for channel in self._channels.values():
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(
        self,
        room_id: str,
        text: str,
        *,
        agent_id: str = "",
        author: str = "",
        request_id: str = "",
        thread_id: str = "",
        repository_id: str = "",
        approve: Callable[[agent.ApprovalRequired], bool] | None = None,
        timeout: float | None = None,
    ) -> str:
        """Runs a turn and returns the reply. `approve` decides on calls that need approval."""
        events = self.chat(
            room_id,
            text,
            agent_id=agent_id,
            author=author,
            request_id=request_id,
            thread_id=thread_id,
            repository_id=repository_id,
            timeout=timeout,
        )
        *_, last = events
        while last.HasField("paused"):
            if not approve:
                raise HiveError(
                    grpc.StatusCode.FAILED_PRECONDITION,
                    f"turn {last.turn_id} waits for approval; pass `approve`, or decide with "
                    "`hive approvals list`",
                    "APPROVAL_REQUIRED",
                )
            decisions = {each.execution_id: approve(each) for each in last.paused.approvals}
            *_, last = self.resume(last.turn_id, decisions, timeout=timeout)
        if last.finished.turn.state != agent.Turn.COMPLETED:
            raise HiveError.from_turn(last.finished.turn)
        return last.finished.turn.reply

    def chat(
        self,
        room_id: str,
        text: str,
        *,
        agent_id: str = "",
        author: str = "",
        request_id: str = "",
        thread_id: str = "",
        repository_id: str = "",
        timeout: float | None = None,
    ) -> Events:
        """Starts a turn when first iterated, and yields its events up to `finished` or `paused`.

        A broken stream is picked up where it broke. Heartbeats are left out.
        """
        request = agent.ChatRequest(
            room_id=room_id,
            text=text,
            agent_id=agent_id,
            author=author,
            request_id=request_id,
            thread_id=thread_id,
            repository_id=repository_id,
        )
        return self._follow(self.agent.Chat, with_request_id(request), timeout)

    def resume(
        self,
        turn_id: str,
        decisions: Mapping[str, bool],
        *,
        reason: str = "",
        timeout: float | None = None,
    ) -> Events:
        """Approves (True) or denies a paused turn's executions, by id, and goes on like `chat`."""
        request = agent.ResumeTurnRequest(turn_id=turn_id)
        for execution_id, approved in decisions.items():
            decision = "APPROVE" if approved else "DENY"
            request.decisions.add(execution_id=execution_id, decision=decision, reason=reason)
        return self._follow(self.agent.ResumeTurn, request, timeout)

    def watch(
        self, turn_id: str, after_sequence: int = 0, *, timeout: float | None = None
    ) -> Events:
        """Yields a turn's events like `chat`, whether it is running or long finished."""
        request = agent.WatchTurnRequest(turn_id=turn_id, after_sequence=after_sequence)
        return self._follow(self.agent.WatchTurn, request, timeout)

    def _follow(self, start: Stream, request: Any, timeout: float | None) -> Events:
        watch = self.agent.WatchTurn
        return follow(start, request, watch, timeout=timeout, retry_seconds=self._retry_seconds)

    def watch_work(
        self, room_id: str = "", after_sequence: int | None = None, *, heartbeats: bool = False
    ) -> WorkEvents:
        """Yields the events of a room's board, or of all your rooms, until the client is closed.

        They begin after `after_sequence`, or else when first iterated. Once the service has
        answered, an outage of any length is waited out. With `heartbeats`, one comes first and
        whenever it is quiet, and its `sequence` is the place to go on from.
        """
        events = follow_work(
            self.work.WatchWork,
            work.WatchWorkRequest(room_id=room_id, after_sequence=after_sequence),
            retry_seconds=self._retry_seconds,
            is_closed=self._closed.is_set,
        )
        for event in events:
            if heartbeats or event.kind != work.WorkEvent.HEARTBEAT:
                yield event

    @overload
    def items(self, request: memory.ListMemoriesRequest) -> Iterator[memory.Memory]: ...
    @overload
    def items(self, request: memory.ListLinksRequest) -> Iterator[memory.Link]: ...
    @overload
    def items(self, request: memory.ListMessagesRequest) -> Iterator[memory.ChatMessage]: ...
    @overload
    def items(self, request: memory.ListRoomsRequest) -> Iterator[memory.Room]: ...
    @overload
    def items(self, request: memory.ListThreadsRequest) -> Iterator[memory.Thread]: ...
    @overload
    def items(self, request: memory.ExportRecordsRequest) -> Iterator[memory.Record]: ...
    @overload
    def items(self, request: tools.ListSourcesRequest) -> Iterator[tools.Source]: ...
    @overload
    def items(self, request: tools.ListToolsRequest) -> Iterator[tools.Tool]: ...
    @overload
    def items(self, request: tools.ListGrantsRequest) -> Iterator[tools.Grant]: ...
    @overload
    def items(self, request: tools.ListExecutionsRequest) -> Iterator[tools.Execution]: ...
    @overload
    def items(self, request: tools.ListRepositoriesRequest) -> Iterator[tools.Repository]: ...
    @overload
    def items(self, request: agent.ListAgentsRequest) -> Iterator[agent.Agent]: ...
    @overload
    def items(self, request: agent.ListTurnsRequest) -> Iterator[agent.Turn]: ...
    @overload
    def items(self, request: agent.ListUsageRequest) -> Iterator[agent.DailyUsage]: ...
    @overload
    def items(self, request: agent.ListOutcomesRequest) -> Iterator[agent.DailyOutcomes]: ...
    @overload
    def items(self, request: work.ListTasksRequest) -> Iterator[work.Task]: ...
    @overload
    def items(self, request: work.ListSprintsRequest) -> Iterator[work.Sprint]: ...
    @overload
    def items(self, request: work.ListSchedulesRequest) -> Iterator[work.Schedule]: ...
    @overload
    def items(self, request: work.ListWorkEventsRequest) -> Iterator[work.WorkEvent]: ...
    @overload
    def items(self, request: growth.ListProposalsRequest) -> Iterator[growth.Proposal]: ...
    def items(self, request: Any) -> Iterator[Any]:
        """Every item that a list request matches. Each page is fetched when it is reached."""
        method = self._method_for(request)
        request = copy.deepcopy(request)
        while True:
            page = method(request)
            items_field = page.DESCRIPTOR.fields_by_number[1]  # the first, by AIP-158
            yield from getattr(page, items_field.name)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _method_for(self, request: Any) -> Any:
        """The stub's method that takes this type of request."""
        stubs = {
            memory.DESCRIPTOR: self.memory,
            tools.DESCRIPTOR: self.tools,
            agent.DESCRIPTOR: self.agent,
            work.DESCRIPTOR: self.work,
            growth.DESCRIPTOR: self.growth,
        }
        proto_file = request.DESCRIPTOR.file
        (service,) = proto_file.services_by_name.values()
        (method,) = (each for each in service.methods if each.input_type is request.DESCRIPTOR)
        return getattr(stubs[proto_file], method.name)
