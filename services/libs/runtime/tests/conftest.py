"""A small notes service on the runtime, served for real on loopback."""

import asyncio
import importlib
import json
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
import sqlalchemy as sa

from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.peers import open_peer
from hivecorp_runtime.api.request_ids import RequestIds, request_ids_table
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.database import open_database
from hivecorp_runtime.serving.service import Service
from hivecorp_runtime.settings import ServerSettings
from hivecorp_testing.programs import ROOT
from hivecorp_testing.servers import running

HERE = Path(__file__).parent / "notes"
NOTES = sa.table("notes", sa.column("id", sql.Text), sa.column("text", sql.Text))


@pytest.fixture(scope="session")
def pb(tmp_path_factory):
    out = tmp_path_factory.mktemp("stubs")
    (out / "notes/v1").mkdir(parents=True)
    flags = [f"-I{HERE}", f"-I{ROOT}/protos", f"--python_out={out}", f"--grpc_python_out={out}"]
    flags += [f"--descriptor_set_out={out}/notes/v1/descriptors.binpb", "--include_source_info"]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", *flags, "notes/v1/notes.proto"], check=True
    )
    sys.path.append(str(out))
    module = importlib.import_module("notes.v1.notes_pb2")
    module.Stub = importlib.import_module("notes.v1.notes_pb2_grpc").NoteServiceStub
    return module


class Notes:
    def __init__(self, pb, settings, database):
        self.pb, self.settings, self.database = pb, settings, database
        self.request_ids = RequestIds(request_ids_table(sa.MetaData()), settings.request_id_days)
        self.released = asyncio.Event()
        self.waits = 0

    async def CreateNote(self, request, caller):
        def create(conn):
            if not (note_id := self.request_ids.replay(conn, caller, request)):
                note_id = sql.new_id("note")
                conn.execute(NOTES.insert().values(id=note_id, text=request.note.text))
                self.request_ids.record(conn, caller, request, note_id)
            return self.pb.Note(id=note_id)

        return await self.database.write(create)

    async def ListNotes(self, request, caller):
        page = Page(request, caller, ("", ""))
        order = (NOTES.c.text, NOTES.c.id)
        after = sa.tuple_(*(sa.literal(part, sql.Text) for part in page.after))
        query = sa.select(*order).where(sa.tuple_(*order) > after).order_by(*order)
        rows = await self.database.read(lambda conn: conn.execute(query).all())
        notes, token = page.fill((tuple(row), self.pb.Note(**row._mapping)) for row in rows)
        return self.pb.ListNotesResponse(notes=notes, next_page_token=token)

    async def WhoAmI(self, request, caller):
        if "approve" in request.tags:
            caller.require_approver()
        return self.pb.Note(text=json.dumps(caller.to_claims() | {"via": caller.via}))

    async def Relay(self, request, caller):
        async with open_peer(
            self.settings, source="relay", target="notes", address=request.text
        ) as peer:
            method, own = self.pb.Stub(peer.channel).WhoAmI, "own" in request.tags
            return await peer.call(
                method, request, caller, retry_seconds=request.weight, own_token=own
            )

    async def Crash(self, request, caller):
        raise KeyError(request.text)

    async def Wait(self, request, caller):
        self.waits += 1
        await self.released.wait()
        return self.pb.Note()

    WaitToRead = Wait

    async def Hold(self, request, caller):
        yield request
        await self.released.wait()


@pytest.fixture
def serve(pb, tmp_path):
    """Starts a notes service with the given settings; `.stop()` ends it early."""
    with ExitStack() as everything:

        def start(migrations=HERE / "migrations", **given):
            settings = ServerSettings(**{"port": 0, "data_dir": tmp_path / "data"} | given)
            started = SimpleNamespace()

            @asynccontextmanager
            async def open_service():
                async with open_database(settings, "notes", migrations) as database:
                    started.loop = asyncio.get_running_loop()
                    notes = started.notes = Notes(pb, settings, database)

                    async def drain():
                        notes.released.set()

                    yield Service(
                        {pb.DESCRIPTOR.services_by_name["NoteService"]: notes},
                        database,
                        drain=drain,
                    )

            stack = everything.enter_context(ExitStack())
            started.address = stack.enter_context(running(settings, lambda _: [open_service()]))
            started.channel = grpc.insecure_channel(started.address)
            everything.callback(started.channel.close)
            started.stub, started.stop = pb.Stub(started.channel), stack.close
            return started

        yield start
