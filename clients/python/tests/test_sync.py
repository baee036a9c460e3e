"""Importing a folder again brings its memories in step with it, against a real memory service."""

import os
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_client import Hive
from hivecorp_client.cli import import_export
from hivecorp_client.files.memories import stable_id
from hivecorp_testing.stack import stack

JANUARY = datetime(2025, 1, 15, 9, 30, tzinfo=UTC)
RULE = "---\ntype: rule\n---\n# Expenses\n\nExpenses over {} euros need approval.\n"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with stack(data_dir=tmp_path_factory.mktemp("data")) as stubs:
        yield stubs.address


class Company:
    def __init__(self, client):
        self.client = client

    def all(self):
        return list(self.client.items(pb.ListMemoriesRequest(show_archived=True)))

    def live(self):
        return sorted((each.source, each.content) for each in self.all() if not each.archived)

    def texts(self):
        return sorted(content for _, content in self.live())

    def store_as_first_release(self, title, content, source, type=pb.Memory.KNOWLEDGE):
        memory = pb.Memory(type=type, title=title, content=content, source=source)
        memory.id = stable_id(type, title, content, "", [])
        request = pb.ImportRecordsRequest(records=[pb.Record(memory=memory)])
        self.client.memory.ImportRecords(request)
        return memory.id

    def set_archived(self, memory_id, archived):
        memory = pb.Memory(id=memory_id, archived=archived)
        request = pb.UpdateMemoryRequest(memory=memory, update_mask={"paths": ["archived"]})
        self.client.memory.UpdateMemory(request)


@pytest.fixture
def company(hive, address, monkeypatch, tmp_path):
    """An empty company. The tests share one service, and each works in its own folder."""
    monkeypatch.setenv("HIVE_ADDRESS", address)
    monkeypatch.chdir(tmp_path)
    with Hive(address) as client:
        company = Company(client)
        yield company
        for memory in company.all():
            client.memory.DeleteMemory(pb.DeleteMemoryRequest(id=memory.id))


@pytest.fixture
def write(tmp_path):
    def write(name, text, modified=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if modified:
            os.utime(path, (modified.timestamp(),) * 2)
        return path

    return write


@pytest.mark.parametrize("named", ["handbook", "handbook/money/expenses.md"])
def test_edited_rule_supersedes_its_old_version(hive, company, write, named):
    write("handbook/money/expenses.md", RULE.format(500))
    hive("import", named)
    write("handbook/money/expenses.md", RULE.format(100))
    source = "handbook/money/expenses.md" if named == "handbook" else "expenses.md"
    assert hive("import", named).out == f"Added 1 memory\nSuperseded 1 memory\n  {source}\n"

    old, new = company.all()
    assert (old.archived, new.archived, new.supersedes, new.source) == (True, False, old.id, source)
    context = company.client.memory.AssembleContext(pb.AssembleContextRequest(query="hello"))
    assert [each.content for each in context.standing] == ["Expenses over 100 euros need approval."]

    assert hive("import", named).out == "Added nothing\nAlready there: 1 memory\n"
    assert company.all() == [old, new]


def test_page_edited_back_or_put_back_is_live_again(hive, company, write):
    write("docs/other.md", "Other")
    for amount in (500, 100, 500, 100):
        page = write("docs/expenses.md", RULE.format(amount))
        hive("import", "docs")
        assert company.texts() == [f"Expenses over {amount} euros need approval.", "Other"]
    page.unlink()
    hive("import", "docs", "--prune")
    assert company.texts() == ["Other"]
    write("docs/expenses.md", RULE.format(100))
    hive("import", "docs")
    assert company.texts() == ["Expenses over 100 euros need approval.", "Other"]


def test_what_a_person_did_to_an_unchanged_page_stays(hive, company, write):
    write("docs/a.md", "Archived")
    write("docs/b.md", "Typo")
    write("docs/c.md", "Restored")
    hive("import", "docs")
    write("docs/c.md", "Successor")
    hive("import", "docs")
    archived, corrected, restored, _ = company.all()
    company.set_archived(archived.id, True)
    company.set_archived(restored.id, False)
    correction = pb.Memory(id=corrected.id, content="Corrected")
    company.client.memory.UpdateMemory(pb.UpdateMemoryRequest(memory=correction))

    assert hive("import", "docs", "--prune").out == "Added nothing\nAlready there: 3 memories\n"
    write("docs/a.md", "Archived").rename("docs/renamed.md")
    hive("import", "docs", "--prune")
    assert company.texts() == ["Corrected", "Restored", "Successor"]
    write("docs/renamed.md", "Rewritten")
    hive("import", "docs")
    assert "Rewritten" in company.texts()


def test_page_has_its_own_date_and_an_edit_never_looks_older(hive, company, write):
    write("docs/a.md", "By the file", JANUARY)
    write("docs/b.md", "---\nupdated: 2025-03-01\n---\nBy its front matter", JANUARY)
    hive("import", "docs")
    by_file, by_front_matter = company.all()
    assert by_file.create_time.ToDatetime(UTC) == JANUARY
    assert by_front_matter.create_time.ToJsonString() == "2025-03-01T00:00:00Z"

    june = JANUARY.replace(month=6)
    write("docs/a.md", "By the file", june)
    write("docs/b.md", "---\ndate: 2020-01-01\n---\nEdited", june)
    hive("import", "docs")
    untouched, _, edited = company.all()
    assert (untouched, edited.create_time.ToDatetime(UTC)) == (by_file, june)


def test_dry_run_and_json_report_what_is_superseded_and_pruned(hive, company, write):
    write("docs/edited.md", "Before")
    gone = write("docs/gone.md", "Gone")
    hive("import", "docs")
    write("docs/edited.md", "After")
    gone.unlink()
    before = company.all()

    assert "1 memory; --prune archives" in hive("import", "docs", "--dry-run").err
    assert hive("import", "docs", "--prune", "--dry-run").out == (
        "Would add 1 memory\nWould supersede 1 memory\n  docs/edited.md\n"
        "Would prune 1 memory\n  docs/gone.md\n"
    )
    assert company.all() == before
    report = hive("import", "docs", "--prune", "--json").json
    assert report["superseded"] == [{"id": before[0].id, "source": "docs/edited.md"}]
    assert report["pruned"] == [{"id": before[1].id, "source": "docs/gone.md"}]
    assert company.texts() == ["After"]


def test_folders_with_the_same_names_and_pages_leave_each_other_alone(hive, company, write):
    for team in ("eng", "hr"):
        write(f"{team}/docs/README.md", f"About {team}")
        write(f"{team}/docs/{team}.md", f"Only {team}")
        shared = write(f"{team}/docs/conduct.md", "Be kind")
    hive("memories", "add", "By hand", "--source", "docs/gone.md")
    hive("import", "eng/docs", "--prune")
    assert "a new folder, docs-2" in hive("import", "hr/docs", "--prune").err
    assert company.texts() == ["About eng", "About hr", "Be kind", "By hand", "Only eng", "Only hr"]

    shared.unlink()
    write("hr/docs/README.md", "About people")
    hive("import", "hr/docs", "eng/docs", "--prune")
    assert company.live() == [
        ("docs-2/README.md", "About people"),
        ("docs-2/hr.md", "Only hr"),
        ("docs/README.md", "About eng"),
        ("docs/conduct.md", "Be kind"),
        ("docs/eng.md", "Only eng"),
        ("docs/gone.md", "By hand"),
    ]


def test_folder_is_the_same_by_any_path_and_from_above_or_below(
    hive, company, write, tmp_path, monkeypatch
):
    write("docs/top.md", "Top")
    page = write("docs/sub/page.md", "Alone")
    hive("import", page)
    (tmp_path / "link").symlink_to("docs")
    monkeypatch.chdir("docs/sub")
    for named in ("..", ".", "page.md", tmp_path / "docs", tmp_path / "link"):
        page.write_text(f"Through {named}")
        hive("import", named, "--prune")
        assert company.live() == [("docs/sub/page.md", f"Through {named}"), ("docs/top.md", "Top")]


def test_clone_of_the_same_repository_is_the_same_folder(hive, company, write):
    remotes = {"first": "git@example.org:acme/wiki.git", "next": "https://t@example.org/acme/wiki"}
    for checkout, remote in remotes.items():
        write(f"{checkout}/{checkout}.md", "Only here: " + checkout)
        subprocess.run(["git", "init", "-q", checkout], check=True)
        subprocess.run(["git", "-C", checkout, "remote", "add", "origin", remote], check=True)
        hive("import", checkout, "--prune")
    assert company.live() == [("first/next.md", "Only here: next")]


def test_copy_is_known_by_its_pages_or_by_name(hive, company, write):
    for name in "abcd":
        write(f"old/docs/{name}.md", name)
    hive("import", "old/docs")
    shutil.copytree("old", "new")
    write("new/docs/a.md", "edited")
    write("new/docs/b.md", "").unlink()
    assert "a copy of the folder" in hive("import", "new/docs", "--prune").err
    assert company.texts() == ["c", "d", "edited"]

    shutil.copytree("new/docs", "download")
    write("download/a.md", "edited again")
    assert "--name docs" in hive("import", "download").err
    hive("import", "download", "--name", "docs")
    assert company.live() == [("docs/a.md", "edited again"), ("docs/c.md", "c"), ("docs/d.md", "d")]
    assert "one folder" in hive("import", "download/a.md", "--name", "docs", code=2).err


def test_moved_page_keeps_its_memory_and_a_renamed_one_has_no_double(hive, company, write):
    headed = write("docs/a.md", "# Leave\n\nTwenty days")
    named = write("docs/b.md", "No heading")
    hive("import", "docs")
    first, second = company.all()
    headed.rename(write("docs/hr/leave.md", ""))
    named.rename("docs/c.md")
    hive("import", "docs")
    moved, _, renamed = company.all()
    assert (moved.id, renamed.supersedes, renamed.title) == (first.id, second.id, "c")
    assert company.live() == [("docs/c.md", "No heading"), ("docs/hr/leave.md", "Twenty days")]


def test_page_that_states_its_source_is_synced_by_its_path(hive, company, write):
    for name in "abc":
        page = write(f"docs/{name}.md", f"---\nsource: wiki\n---\n{name}")
    hive("import", "docs")
    write("docs/a.md", "---\nsource: wiki\n---\nedited")
    page.unlink()
    hive("import", "docs", "--prune")
    assert company.live() == [("wiki", "b"), ("wiki", "edited")]


def test_names_that_are_long_or_in_another_encoding_are_told_apart(hive, company, write):
    names = [os.fsdecode(word.encode("cp949")) for word in ("휴가", "급여")]
    names += [f"{'가' * 80}/{'나' * 80}/{'다' * 70}{end}" for end in "12"]
    for number, name in enumerate(names):
        write(f"docs/{name}.md", f"Page {number}")
    assert hive("import", "docs").out == "Added 4 memories\n"
    assert hive("import", "docs", "--prune").out == "Added nothing\nAlready there: 4 memories\n"


def test_prune_spares_unreadable_files_and_refuses_an_empty_or_mistyped_folder(
    hive, company, write
):
    pages = [write("docs/a.md", "a"), write("docs/b.md", "b")]
    hive("import", "docs")
    write("docs/a.md", b"\x89PNG")
    assert "Skipped docs/a.md: it is an image" in hive("import", "docs", "--prune").err
    assert "No such file" in hive("import", "dcos", "--prune", code=1).err
    for page in pages:
        page.unlink()
    assert "it is empty" in hive("import", "docs", "--prune", code=1).err
    assert company.texts() == ["a", "b"]


def test_page_that_is_restricted_leaves_no_open_copy_and_each_room_has_its_own(
    hive, company, write
):
    write("docs/pay.md", "Salaries")
    hive("import", "docs")
    write("docs/pay.md", "---\nroles: [HR]\n---\nSalaries")
    hive("import", "docs")
    hive("import", "docs", "--room", "one", "--prune")
    hive("import", "docs", "--room", "two", "--prune")
    live = [(each.room_id, each.roles) for each in company.all() if not each.archived]
    assert live == [("", ["HR"]), ("one", ["HR"]), ("two", ["HR"])]


def test_page_that_shrinks_leaves_no_part_behind(hive, company, write, monkeypatch):
    monkeypatch.setattr("hivecorp_client.files.notes._PART_CHARACTERS", 12)
    for paragraphs in (["Part one", "Part two", "Part three"], ["Part one", "Part 2"], ["Short"]):
        write("docs/long.txt", "\n\n".join(paragraphs))
        hive("import", "docs")
        assert company.texts() == sorted(paragraphs)


def test_edited_row_supersedes_its_own_and_a_removed_row_waits_for_prune(hive, company, write):
    write("prices.csv", "item,price\nTea,3\nCake,5\nSoup,7\n")
    hive("import", "prices.csv")
    write("prices.csv", "item,price\nSoup,7\nPie,4\nCake,6\n")
    hive("import", "prices.csv")
    tea, cake, soup, pie, new_cake = company.all()
    assert (new_cake.supersedes, pie.supersedes) == (cake.id, "")
    assert (tea.archived, cake.archived, soup.archived) == (False, True, False)
    assert "Pruned 1 memory" in hive("import", "prices.csv", "--prune").out
    assert company.texts() == [each.content for each in (new_cake, pie, soup)]


def test_table_with_content_is_synced_only_inside_a_folder(hive, company, write):
    for amount in (500, 100):
        hive("import", write("named.csv", f"content\nNamed {amount}\n"))
        write("docs/rules.csv", f"content\nInside {amount}\n")
        hive("import", "docs")
    assert company.live() == [
        ("", "Named 100"),
        ("", "Named 500"),
        ("docs/rules.csv", "Inside 100"),
    ]


def test_pages_of_the_first_release_are_kept_if_unchanged_and_else_superseded(hive, company, write):
    rule = "Expenses over 500 euros need approval."
    edited = company.store_as_first_release("Expenses", rule, "expenses.md", pb.Memory.RULE)
    company.store_as_first_release("leave", "Twenty days", "leave.md")
    company.store_as_first_release("hugo", "+++\ndraft = true\n+++\nText", "hugo.md")
    company.set_archived(company.store_as_first_release("old", "Archived", "old.md"), True)
    write("docs/expenses.md", RULE.format(100))
    write("docs/hr/leave.md", "---\nowner: HR\n---\nTwenty days")
    write("docs/hugo.md", "+++\ndraft = true\n+++\nText")
    write("docs/old.md", "Archived")

    assert hive("import", "docs").out.startswith("Added 1 memory\nSuperseded 1 memory\n")
    assert company.all()[-1].supersedes == edited
    assert [source for source, _ in company.live()] == [
        "docs/expenses.md",
        "docs/hr/leave.md",
        "docs/hugo.md",
    ]
    write("docs/hr/leave.md", "Thirty days")
    write("docs/hugo.md", "").unlink()
    hive("import", "docs", "--prune")
    assert company.texts() == ["Expenses over 100 euros need approval.", "Thirty days"]


def test_page_of_the_first_release_stays_if_it_may_be_another(hive, company, write):
    ids = [
        company.store_as_first_release("README", "The sales team", "README.md"),
        company.store_as_first_release("limit", "The limit is 500 euros", "limit.md"),
        company.store_as_first_release("limit", "The limit is 300 euros", "limit.md"),
    ]
    write("docs/README.md", "The design team")
    write("docs/limit.md", "The limit is 100 euros")
    result = hive("import", "docs", "--prune")
    assert result.out == "Added 2 memories\n"
    assert all(each in result.err for each in ids)


def test_interrupted_import_is_finished_by_the_next(hive, company, write, monkeypatch):
    company.store_as_first_release("first", "The limit is 500 euros", "first.md")
    write("docs/page.md", "Before")
    write("docs/table.csv", "item,price\nTea,3\n")
    hive("import", "docs")
    write("docs/first.md", "The limit is 100 euros")
    write("docs/page.md", "After")
    write("docs/table.csv", "item,price\nTea,4\n")

    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(import_export, "send_updates", press_ctrl_c)
        assert "Run it again" in hive("import", "docs", code=130).err
    assert len(company.live()) == 6
    assert hive("import", "docs").out.startswith("Added nothing\nSuperseded 3 memories\n")
    assert company.texts() == ["After", "The limit is 100 euros", "item: Tea\nprice: 4"]


def test_folder_of_another_tool_imports_with_remarks_and_is_searchable(hive, company, write):
    write("site/a.md", "---\ntype: docs\nowner: Logistics\n---\nOne")
    write("site/b.md", "---\ntype: docs\n---\nTwo")
    write("site/c.md", "---\ncreated: {{date}}\n---\nThree")
    write("site/scan.pdf", "%PDF-1.4 cut short")
    result = hive("import", "site", "--json")
    assert result.json["added"]["memories"] == 3
    assert "scan.pdf: it is damaged" in result.json["skipped_files"][0]
    assert result.err.count('"docs" is not a type') == 1
    found = company.client.memory.SearchMemories(pb.SearchMemoriesRequest(query="Logistics"))
    assert found.results[0].memory.source == "site/a.md"


def test_page_saved_on_western_windows_is_stored_as_written(hive, company, write):
    page = write("terms.md", "# Terms\r\n\r\nSee §§ 12\r\n".encode("cp1252"))
    assert "read as Western Windows" in hive("import", page).err
    assert company.texts() == ["See §§ 12"]


def test_slack_export_fills_a_room_once(hive, company, write):
    write("slack/users.json", '[{"id": "U1", "real_name": "Ops Lead"}]')
    write("slack/channels.json", '[{"id": "C1", "name": "ops"}]')
    write("slack/ops/2025-01-15.json", '[{"user": "U1", "ts": "1736933400.5", "text": "Rollback"}]')
    assert hive("import", "slack").out == "Added 1 message\n"
    zipped = shutil.make_archive("export", "zip", "slack")
    assert hive("import", zipped).out == "Added nothing\nAlready there: 1 message\n"
    (message,) = hive("rooms", "show", "slack-ops", "--json").json
    assert (message["author"], message["create_time"]) == ("Ops Lead", "2025-01-15T09:30:00.500Z")
