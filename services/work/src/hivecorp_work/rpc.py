"""The RPCs of both services. Each hands the work on, and answers with what is stored afterwards."""

from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty

from hive.work.v1 import growth_pb2
from hive.work.v1 import work_pb2 as pb
from hive.work.v1.growth_pb2 import Proposal
from hivecorp_runtime.api.paging import within_response
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_work import access, admin, events
from hivecorp_work.board.change import change
from hivecorp_work.board.state import Board
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.events import Streams
from hivecorp_work.growth import decisions as proposal_decisions
from hivecorp_work.growth import metrics, proposals
from hivecorp_work.growth.search import Searches
from hivecorp_work.growth.trials import calls as trials
from hivecorp_work.jobs import JobRunner
from hivecorp_work.schedules import calls as schedules
from hivecorp_work.sprints import calls as sprints
from hivecorp_work.sprints import plans
from hivecorp_work.tasks import calls as tasks
from hivecorp_work.tasks import decisions


@dataclass(frozen=True)
class WorkServicer:
    deps: Dependencies
    runner: JobRunner
    streams: Streams

    async def CreateTask(self, request: pb.CreateTaskRequest, caller: Caller) -> pb.Task:
        task_id = await tasks.create(self.deps, caller, request)
        return await self.deps.database.read(tasks.get, caller, task_id)

    async def GetTask(self, request: pb.GetTaskRequest, caller: Caller) -> pb.Task:
        return await self.deps.database.read(tasks.get, caller, request.id)

    async def ListTasks(self, request: pb.ListTasksRequest, caller: Caller) -> pb.ListTasksResponse:
        _require_named_room(caller, request.room_id)
        return await self.deps.database.read(tasks.list_page, caller, request)

    async def UpdateTask(self, request: pb.UpdateTaskRequest, caller: Caller) -> pb.Task:
        await tasks.update(self.deps, caller, request)
        return await self.deps.database.read(tasks.get, caller, request.task.id)

    async def ResolveTask(self, request: pb.ResolveTaskRequest, caller: Caller) -> pb.Task:
        await decisions.resolve(self.deps, caller, request)
        return await self.deps.database.read(tasks.get, caller, request.id)

    async def StartSprint(self, request: pb.StartSprintRequest, caller: Caller) -> pb.Sprint:
        return await plans.start(self.deps, caller, request)

    async def GetSprint(self, request: pb.GetSprintRequest, caller: Caller) -> pb.Sprint:
        return await self.deps.database.read(sprints.get, caller, request.id)

    async def ListSprints(
        self, request: pb.ListSprintsRequest, caller: Caller
    ) -> pb.ListSprintsResponse:
        _require_named_room(caller, request.room_id)
        return await self.deps.database.read(sprints.list_page, caller, request)

    async def UpdateSprint(self, request: pb.UpdateSprintRequest, caller: Caller) -> pb.Sprint:
        await change(
            self.deps, caller.company, lambda board: sprints.update(board, caller, request)
        )
        return await self.deps.database.read(sprints.get, caller, request.sprint.id)

    async def PauseSprint(self, request: pb.PauseSprintRequest, caller: Caller) -> pb.Sprint:
        return await self._change_sprint(sprints.pause, caller, request.id)

    async def ResumeSprint(self, request: pb.ResumeSprintRequest, caller: Caller) -> pb.Sprint:
        return await self._change_sprint(sprints.resume, caller, request.id)

    async def CloseSprint(self, request: pb.CloseSprintRequest, caller: Caller) -> pb.Sprint:
        return await self._change_sprint(sprints.close, caller, request.id)

    async def CreateSchedule(
        self, request: pb.CreateScheduleRequest, caller: Caller
    ) -> pb.Schedule:
        return await schedules.create(self.deps, caller, request)

    async def GetSchedule(self, request: pb.GetScheduleRequest, caller: Caller) -> pb.Schedule:
        return await self.deps.database.read(access.readable_schedule, caller, request.id)

    async def ListSchedules(
        self, request: pb.ListSchedulesRequest, caller: Caller
    ) -> pb.ListSchedulesResponse:
        _require_named_room(caller, request.room_id)
        return await self.deps.database.read(schedules.list_page, caller, request)

    async def UpdateSchedule(
        self, request: pb.UpdateScheduleRequest, caller: Caller
    ) -> pb.Schedule:
        return await schedules.update(self.deps, caller, request)

    async def DeleteSchedule(self, request: pb.DeleteScheduleRequest, caller: Caller) -> Empty:
        await change(
            self.deps, caller.company, lambda board: schedules.delete(board, caller, request.id)
        )
        return Empty()

    def WatchWork(
        self, request: pb.WatchWorkRequest, caller: Caller
    ) -> AsyncGenerator[pb.WorkEvent]:
        _require_named_room(caller, request.room_id)
        return self.streams.watch(caller, request)

    async def ListWorkEvents(
        self, request: pb.ListWorkEventsRequest, caller: Caller
    ) -> pb.ListWorkEventsResponse:
        _require_named_room(caller, request.room_id)
        return await self.deps.database.read(events.list_page, caller, request)

    async def PauseWork(self, request: pb.PauseWorkRequest, caller: Caller) -> pb.PauseWorkResponse:
        caller.require_admin("pause all that a person started")
        principal = required(request.principal, "principal")
        return await change(
            self.deps, caller.company, lambda board: admin.pause_work(board, caller, principal)
        )

    async def PurgeWork(self, request: pb.PurgeWorkRequest, caller: Caller) -> Empty:
        caller.require_admin("purge a room's board")
        room_id = required(request.room_id, "room_id")
        await change(self.deps, caller.company, lambda board: admin.purge_room(board, room_id))
        await self.runner.stop_lost_jobs()
        await self.deps.database.scrub()
        return Empty()

    async def _change_sprint(
        self, how: Callable[[Board, Caller, str], None], caller: Caller, sprint_id: str
    ) -> pb.Sprint:
        await change(self.deps, caller.company, lambda board: how(board, caller, sprint_id))
        return await self.deps.database.read(sprints.get, caller, sprint_id)


@dataclass(frozen=True)
class GrowthServicer:
    deps: Dependencies
    searches: Searches

    async def FindProposals(
        self, request: growth_pb2.FindProposalsRequest, caller: Caller
    ) -> growth_pb2.FindProposalsResponse:
        await self.searches.schedule(caller.company)
        new, failure = await self.searches.search(caller.company)
        seen = [proposals.shown(caller, each) for each in new if proposals.may_see(caller, each)]
        if failure and not seen:  # an empty answer would say that there is nothing to find
            raise failure
        return growth_pb2.FindProposalsResponse(proposals=within_response(seen))

    async def CreateProposal(
        self, request: growth_pb2.CreateProposalRequest, caller: Caller
    ) -> Proposal:
        return await self._get(caller, await proposals.create(self.deps, caller, request))

    async def GetProposal(self, request: growth_pb2.GetProposalRequest, caller: Caller) -> Proposal:
        return await self._get(caller, request.id)

    async def ListProposals(
        self, request: growth_pb2.ListProposalsRequest, caller: Caller
    ) -> growth_pb2.ListProposalsResponse:
        _require_named_room(caller, request.room_id)
        await self.searches.schedule(caller.company)
        return await self.deps.database.read(proposals.list_page, caller, request)

    async def ApplyProposal(
        self, request: growth_pb2.ApplyProposalRequest, caller: Caller
    ) -> Proposal:
        await proposal_decisions.apply(self.deps, caller, request)
        return await self._get(caller, request.id)

    async def RejectProposal(
        self, request: growth_pb2.RejectProposalRequest, caller: Caller
    ) -> Proposal:
        await proposal_decisions.reject(self.deps, caller, request)
        return await self._get(caller, request.id)

    async def RevertProposal(
        self, request: growth_pb2.RevertProposalRequest, caller: Caller
    ) -> Proposal:
        await proposal_decisions.revert(self.deps, caller, request)
        return await self._get(caller, request.id)

    async def StartTrial(self, request: growth_pb2.StartTrialRequest, caller: Caller) -> Proposal:
        await trials.start(self.deps, caller, request)
        return await self._get(caller, request.id)

    async def CancelTrial(self, request: growth_pb2.CancelTrialRequest, caller: Caller) -> Proposal:
        await trials.cancel(self.deps, caller, request)
        return await self._get(caller, request.id)

    async def GetMetrics(
        self, request: growth_pb2.GetMetricsRequest, caller: Caller
    ) -> growth_pb2.Metrics:
        _require_named_room(caller, request.room_id)
        return await metrics.get(self.deps, caller, request)

    async def _get(self, caller: Caller, proposal_id: str) -> Proposal:
        return await self.deps.database.read(proposals.get, caller, proposal_id)


def _require_named_room(caller: Caller, room_id: str) -> None:
    if room_id:
        caller.require_room(room_id)
