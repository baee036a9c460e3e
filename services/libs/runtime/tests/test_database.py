import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from hivecorp_runtime.errors import StartupError
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.processes import is_serving
from hivecorp_testing.programs import free_port
from hivecorp_testing.servers import portal
from hivecorp_testing.tokens import SECRET, bearer


def texts(stub, pb, **request):
    pages, token = [], ""
    while not pages or token:
        page = stub.ListNotes(pb.ListNotesRequest(page_token=token, **request))
        pages.append([note.text for note in page.notes])
        token = page.next_page_token
    return pages


def test_any_text_comes_back_and_sorts_by_code_point(serve, pb, storage):
    stub = serve(**storage).stub
    given = ["a\x00b", "a\x01\x01", "a\x01", "a\x02", "B", "a", "한글", "😀", "'; --"]
    for text in given:
        stub.CreateNote(pb.CreateNoteRequest(note={"text": text}))
    expected = sorted(given)
    assert texts(stub, pb, page_size=3) == [expected[:3], expected[3:6], expected[6:]]


def test_page_stays_under_the_size_that_clients_accept(serve, pb):
    stub = serve().stub
    for letter in "abcde":
        stub.CreateNote(pb.CreateNoteRequest(note={"text": letter * 700_000}))
    assert [len(page) for page in texts(stub, pb)] == [4, 1]


def test_page_token_is_bound_to_its_filters_and_company(serve, pb):
    stub = serve(auth_secret=SECRET).stub
    for text in "ab":
        stub.CreateNote(pb.CreateNoteRequest(note={"text": text}), metadata=bearer())
    token = stub.ListNotes(pb.ListNotesRequest(page_size=1), metadata=bearer()).next_page_token
    for request, metadata in [
        ({"page_token": token, "filter": "other"}, bearer()),
        ({"page_token": token}, bearer(company="other")),
        ({"page_token": "한글"}, bearer()),
    ]:
        with refused("INVALID_ARGUMENT", "page_token"):
            stub.ListNotes(pb.ListNotesRequest(**request), metadata=metadata)


def test_request_id_makes_one_record_across_replicas_until_it_expires(serve, pb, storage):
    first, second = serve(**storage), serve(**storage)
    request = pb.CreateNoteRequest(note={"text": "once"}, request_id="r1")
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda s: s.stub.CreateNote(request).id, [first, second] * 4))
    assert len(ids) == 1
    with refused("INVALID_ARGUMENT", "other content"):
        first.stub.CreateNote(pb.CreateNoteRequest(note={"text": "twice"}, request_id="r1"))

    portal().call(first.notes.database.write, first.notes.request_ids.expire)
    assert first.stub.CreateNote(request).id in ids
    portal().call(first.notes.database.write, replace(first.notes.request_ids, days=0).expire)
    assert first.stub.CreateNote(request).id not in ids


def with_revision(tmp_path, body):
    folder = shutil.copytree(Path(__file__).parent / "notes/migrations", tmp_path / "newer")
    head = "from alembic import op\nrevision, down_revision = '0002', '0001'\n"
    (folder / "0002.py").write_text(f"{head}def upgrade():\n    {body}\n")
    return folder


def test_upgrade_keeps_the_data_and_the_older_release_then_refuses_it(serve, pb, storage, tmp_path):
    serve(**storage).stub.CreateNote(pb.CreateNoteRequest(note={"text": "kept"}))
    newer = with_revision(tmp_path, "op.execute('ALTER TABLE notes ADD COLUMN extra TEXT')")
    assert texts(serve(newer, **storage).stub, pb) == [["kept"]]
    with pytest.raises(StartupError, match="newer release"):
        serve(**storage)


def test_failed_upgrade_changes_nothing(serve, pb, storage, tmp_path):
    serve(**storage).stub.CreateNote(pb.CreateNoteRequest(note={"text": "kept"}))
    broken = with_revision(tmp_path, "op.drop_table('notes'); op.drop_table('missing')")
    with pytest.raises(StartupError, match="missing"):
        serve(broken, **storage)
    assert texts(serve(**storage).stub, pb) == [["kept"]]


def test_health_follows_the_database_and_liveness_does_not(serve, tmp_path):
    server = serve()
    assert is_serving(server.address, "notes.v1.NoteService")
    shutil.rmtree(tmp_path / "data")
    eventually(lambda: not is_serving(server.address))
    assert is_serving(server.address, "liveness")


def test_file_that_is_no_database_is_named_and_left_alone(serve, tmp_path):
    path = tmp_path / "data/notes.db"
    path.parent.mkdir()
    path.write_text("not a database " * 100)
    with pytest.raises(StartupError, match=r"notes\.db can't be opened: file is not a database"):
        serve()
    assert path.read_text() == "not a database " * 100


def test_unreachable_postgresql_is_reported_without_its_password(serve):
    with pytest.raises(StartupError, match="HIVE_DATABASE_URL") as caught:
        serve(database_url=f"postgresql://hive:s3cret@127.0.0.1:{free_port()}/hive")
    assert "s3cret" not in str(caught.value)
