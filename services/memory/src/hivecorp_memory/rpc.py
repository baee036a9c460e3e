"""The RPCs. Each hands its request to one function of the logic."""

from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_memory import transfer
from hivecorp_memory.context.assemble import assemble_context
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.learning import feedback, upkeep
from hivecorp_memory.records import company_settings, links, memories, rooms, threads
from hivecorp_memory.search.contradictions.search import find_contradictions
from hivecorp_memory.search.excerpts import fit_in_response
from hivecorp_memory.search.grouping.groups import group_texts
from hivecorp_memory.search.memories.replaced import may_replace
from hivecorp_memory.search.memories.search import search_memories
from hivecorp_memory.search.messages.search import search_messages
from hivecorp_memory.search.shelving import room_key
from hivecorp_runtime.auth.identity import Caller


@dataclass(frozen=True)
class MemoryServicer:
    deps: Dependencies

    async def CreateMemory(self, request: pb.CreateMemoryRequest, caller: Caller) -> pb.Memory:
        stored = await self.deps.database.write(memories.create, self.deps, request, caller)
        if request.report_older:
            stored.may_replace.extend(await may_replace(self.deps, stored, caller))
        return stored

    async def BatchCreateMemories(
        self, request: pb.BatchCreateMemoriesRequest, caller: Caller
    ) -> pb.BatchCreateMemoriesResponse:
        stored = await self.deps.database.write(memories.create_batch, self.deps, request, caller)
        return pb.BatchCreateMemoriesResponse(memories=fit_in_response(stored))

    async def GetMemory(self, request: pb.GetMemoryRequest, caller: Caller) -> pb.Memory:
        return await self.deps.database.read(memories.get, request.id, caller)

    async def UpdateMemory(self, request: pb.UpdateMemoryRequest, caller: Caller) -> pb.Memory:
        return await self.deps.database.write(memories.update, self.deps, request, caller)

    async def DeleteMemory(self, request: pb.DeleteMemoryRequest, caller: Caller) -> Empty:
        await self.deps.database.write(memories.delete, request.id, caller)
        await self.deps.database.scrub()
        return Empty()

    async def ListMemories(
        self, request: pb.ListMemoriesRequest, caller: Caller
    ) -> pb.ListMemoriesResponse:
        return await self.deps.database.read(memories.list_page, request, caller)

    async def SearchMemories(
        self, request: pb.SearchMemoriesRequest, caller: Caller
    ) -> pb.SearchMemoriesResponse:
        return await search_memories(self.deps, request, caller)

    async def FindContradictions(
        self, request: pb.FindContradictionsRequest, caller: Caller
    ) -> pb.FindContradictionsResponse:
        return await find_contradictions(self.deps, request, caller)

    async def GroupTexts(
        self, request: pb.GroupTextsRequest, caller: Caller
    ) -> pb.GroupTextsResponse:
        return await group_texts(self.deps, request)

    async def LinkMemories(self, request: pb.LinkMemoriesRequest, caller: Caller) -> pb.Link:
        return await self.deps.database.write(links.link, request.link, caller)

    async def ListLinks(self, request: pb.ListLinksRequest, caller: Caller) -> pb.ListLinksResponse:
        return await self.deps.database.read(links.list_page, request, caller)

    async def UnlinkMemories(self, request: pb.UnlinkMemoriesRequest, caller: Caller) -> Empty:
        await self.deps.database.write(links.unlink, request, caller)
        return Empty()

    async def RecordUse(self, request: pb.RecordUseRequest, caller: Caller) -> Empty:
        await self.deps.database.write(feedback.record_use, self.deps, request, caller)
        return Empty()

    async def RecordFeedback(self, request: pb.RecordFeedbackRequest, caller: Caller) -> Empty:
        await self.deps.database.write(feedback.record_feedback, self.deps, request, caller)
        return Empty()

    async def Consolidate(
        self, request: pb.ConsolidateRequest, caller: Caller
    ) -> pb.ConsolidateResponse:
        caller.require_admin("run upkeep")
        return await upkeep.run(self.deps, caller.company, dry_run=request.validate_only)

    async def AppendMessages(
        self, request: pb.AppendMessagesRequest, caller: Caller
    ) -> pb.AppendMessagesResponse:
        stored = await self.deps.database.write(rooms.append_messages, self.deps, request, caller)
        return pb.AppendMessagesResponse(messages=fit_in_response(stored))

    async def GetMessage(self, request: pb.GetMessageRequest, caller: Caller) -> pb.ChatMessage:
        return await self.deps.database.read(rooms.get_message, request.id, caller)

    async def DeleteMessage(self, request: pb.DeleteMessageRequest, caller: Caller) -> Empty:
        await self.deps.database.write(rooms.delete_message, request.id, caller)
        await self.deps.database.scrub()
        return Empty()

    async def WithholdMessage(self, request: pb.WithholdMessageRequest, caller: Caller) -> Empty:
        await self.deps.database.write(rooms.withhold_message, request.id, caller)
        return Empty()

    async def ListMessages(
        self, request: pb.ListMessagesRequest, caller: Caller
    ) -> pb.ListMessagesResponse:
        return await self.deps.database.read(rooms.list_messages, request, caller)

    async def SearchMessages(
        self, request: pb.SearchMessagesRequest, caller: Caller
    ) -> pb.SearchMessagesResponse:
        return await search_messages(self.deps, request, caller)

    async def ListRooms(self, request: pb.ListRoomsRequest, caller: Caller) -> pb.ListRoomsResponse:
        return await self.deps.database.read(rooms.list_rooms, request, caller)

    async def ListThreads(
        self, request: pb.ListThreadsRequest, caller: Caller
    ) -> pb.ListThreadsResponse:
        return await self.deps.database.read(threads.list_page, request, caller)

    async def DeleteRoom(self, request: pb.DeleteRoomRequest, caller: Caller) -> Empty:
        caller.require_admin("delete a room")
        await self.deps.database.write(rooms.delete_room, caller.company, request.room_id)
        self.deps.shelves.forget(room_key(caller.company, request.room_id))
        await self.deps.database.scrub()
        return Empty()

    async def AssembleContext(
        self, request: pb.AssembleContextRequest, caller: Caller
    ) -> pb.AssembleContextResponse:
        return await assemble_context(self.deps, request, caller)

    async def GetCaller(self, request: pb.GetCallerRequest, caller: Caller) -> pb.Caller:
        return pb.Caller(
            user=caller.user,
            company=caller.company,
            roles=caller.roles,
            rooms=[caller.only_room] if caller.only_room else caller.rooms,
            approve=caller.approve,
            admin=caller.admin,
            authenticated=bool(caller.token),
        )

    async def GetEmbedder(self, request: pb.GetEmbedderRequest, caller: Caller) -> pb.Embedder:
        settings, embedder = self.deps.settings, self.deps.shelves.embedder
        # An endpoint's URL may hold a key, and the detail may name the operator's hosts and paths.
        configured = settings.embedder_model if "://" in settings.embedder else settings.embedder
        return pb.Embedder(
            state=pb.Embedder.State.Value(embedder.state.name),
            model=embedder.model_name or configured,
            detail=embedder.detail if caller.admin else "",
        )

    async def GetCompanySettings(
        self, request: pb.GetCompanySettingsRequest, caller: Caller
    ) -> pb.CompanySettings:
        return await self.deps.database.read(company_settings.get, self.deps, caller.company)

    async def UpdateCompanySettings(
        self, request: pb.UpdateCompanySettingsRequest, caller: Caller
    ) -> pb.CompanySettings:
        caller.require_admin("change the company's settings")
        return await self.deps.database.write(company_settings.update, self.deps, request, caller)

    async def ExportRecords(
        self, request: pb.ExportRecordsRequest, caller: Caller
    ) -> pb.ExportRecordsResponse:
        caller.require_admin("export the company's records")
        return await self.deps.database.read(transfer.export_page, request, caller)

    async def ImportRecords(
        self, request: pb.ImportRecordsRequest, caller: Caller
    ) -> pb.ImportRecordsResponse:
        caller.require_admin("import records")
        if request.validate_only:
            return await self.deps.database.read(transfer.preview_import, request, caller)
        return await self.deps.database.write(transfer.import_records, self.deps, request, caller)
