"""A file as people really save it gives the same memories as a clean one, or says what is wrong."""

import codecs
import json
import unicodedata
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_client.files.dates import DateOrder, read_dates
from hivecorp_client.files.memories import ImportOptions
from hivecorp_client.files.reading import read_records
from hivecorp_client.files.text import FileError
from hivecorp_testing.manual import code_blocks

HEADER = "type,title,content,tags\n"
ROWS = 'rule,Deploys,"No deploys on Friday, ever",ops\nlesson,배포,금요일에는 배포하지 않는다,ops\n'
CLEAN = HEADER + ROWS
OBJECTS = [
    {"type": "rule", "title": "Deploys", "content": "No deploys on Friday, ever", "tags": ["ops"]},
    {"type": "lesson", "title": "배포", "content": "금요일에는 배포하지 않는다", "tags": "ops"},
]
LINES = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in OBJECTS)


def separated(by):
    return CLEAN.replace(", ", "\0").replace(",", by).replace("\0", ", ")


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [r.memory for _, r in read_records([path], ImportOptions(**options), notes.append)]

    return read


def test_clean_table_gives_its_fields_under_an_id_that_never_changes(read):
    assert read("a.csv", CLEAN)[0] == Memory(
        id="b49454e8ea96a10b21b7f5af",
        type="RULE",
        title="Deploys",
        content="No deploys on Friday, ever",
        tags=["ops"],
    )


SAME = {
    "bom.csv": codecs.BOM_UTF8 + CLEAN.encode(),
    "utf-16.csv": CLEAN.encode("utf-16"),
    "utf-16-unmarked.csv": CLEAN.encode("utf-16-be"),
    "utf-32.csv": CLEAN.encode("utf-32"),
    "cp949.csv": CLEAN.encode("cp949"),
    "excel-unicode.txt": separated("\t").replace("\n", "\r\n").encode("utf-16"),
    "nfd.csv": unicodedata.normalize("NFD", CLEAN),
    "crlf.CSV": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": separated(";"),
    "tabs.tsv": separated("\t"),
    "spaces.csv": separated(" , "),
    "sep-line.csv": "sep=;\n" + separated(";"),
    "case.csv": HEADER.upper() + ROWS.replace("rule", "Rules.").replace("lesson", "교훈"),
    "korean-header.csv": "유형,제목,내용,태그\n" + ROWS,
    "blank-rows.csv": "\n" + CLEAN.replace("\n", "\n,,,\n  \n"),
    "title.csv": "Company handbook, 2026\nContent,all teams\n\n" + CLEAN,
    "joined.csv": CLEAN + "\ufeff" + HEADER,
    "row-numbers.csv": "," + CLEAN.strip().replace("\n", "\n7,"),
    "trailing-separators.csv": CLEAN.replace("\n", ",\n"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "lines.jsonl": LINES,
    "cp949.jsonl": LINES.replace("\n", "\r\n\r\n").encode("cp949"),
    "keys.jsonl": "// saved by hand\n" + LINES.replace('"content"', '"Content "'),
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.mark.parametrize("name", SAME)
def test_file_as_saved_gives_the_same_memories(read, name):
    assert read(name, SAME[name]) == read("clean.csv", CLEAN)


REFUSED = {
    "type.csv": (HEADER + "\npolicy,t,c,\n", 'line 3: "policy" is not a type'),
    "comma.csv": ("title,content\nt,one, two\n", "line 2: it has a value under no column"),
    "quote.csv": ('title,content\nt,"a\nb"\nu,"open\nv,w\n', "line 4: a quote opens here"),
    "blank.csv": ("title,content\nt,\n", 'line 2: its "content" is empty'),
    "headless.csv": (ROWS, "line 1: this looks like data"),
    "twice.csv": ("content,Content\na,b\n", "line 1: two columns give the content"),
    "header-only.csv": (HEADER, "nothing in it"),
    "empty.md": ("", "nothing in it"),
    "either.csv": ("content,date\na,01/02/2026\n", "line 2: .* dmy for 2026-02-01 or .* mdy for"),
    "mixed.csv": ("content,date\na,13/02/2026\nb,02/13/2026\n", "line 3: .* another order"),
    "date.csv": ("content,date\na,2026-02-30\n", 'line 2: "2026-02-30" is not a date'),
    "russian.csv": ("content\nНе выпускаем в пятницу\n".encode("cp1251"), "line 2: .*--encoding"),
    "chinese.csv": ("content\n周五不要部署新的系统\n".encode("gbk"), "line 2: .*--encoding"),
    "damaged.csv": ("content\ncafé\n".encode() + b"caf\xe9 \n", "line 3: this is not utf-8"),
    "sheet.csv": (b"PK\x03\x04\x14", "Office file"),
    "broken.jsonl": (LINES + '{"content": "a",}\n', "line 3: not valid JSON .* remove the comma"),
    "number.jsonl": (LINES + "5\n", "line 3: expected an object"),
    "nested.jsonl": ('{"content": {"a": 1}}', "line 1: .* must be text"),
    "half.jsonl": (r'{"content": "\ud83d"}', "line 1: .* half of a character"),
    "deep.jsonl": ('{"content": ' + "[" * 100_000, "line 1: .* too deep"),
    "years.csv": ("1,2\n3,4\n", "line 1: this looks like data"),
    "answer.csv": ("question,answer\nWhy?,So\nHow?,One, two\n", "line 3: it has more values"),
    "what.xml": ("<a/>", "hive imports .csv"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_doubt_is_refused_with_the_file_the_line_and_the_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(FileError, match=f"{name}.*{message}"):
        read(name, content)


def test_guessed_encoding_is_announced_and_can_be_overruled(read, notes):
    assert read("a.csv", "content\nIt’s a café\n".encode("cp1252"))[0].content == "It’s a café"
    assert "cp1252" in notes[0]
    assert (
        read("b.csv", "content\nпятница\n".encode("cp1251"), encoding="cp1251")[0].content
        == "пятница"
    )


def test_cells_keep_their_quotes_commas_and_lines(read):
    table = 'content\ttitle\n"Ship it" is our motto\ta\n"One\r\n""two"""\tb\n'
    assert [m.content for m in read("a.tsv", table)] == ['"Ship it" is our motto', 'One\n"two"']
    assert (
        read("one-column.csv", "content\nFirst, test; then ship\n")[0].content
        == "First, test; then ship"
    )


def test_room_is_never_silently_ignored(read):
    with pytest.raises(FileError, match="without --room"):
        read("export.jsonl", '{"hive_export": 1}', room_id="hr")


def test_short_row_is_read_and_pointed_out(read, notes):
    assert len(read("a.csv", "content,tags\nOne,a\nTwo\n")) == 2
    assert "line 3: fewer values" in notes[0]


def test_repeats_become_one_memory_with_all_their_tags(read, notes):
    (memory,) = read(
        "a.csv", "content,tags,owner\nsame,a;b,x\nsame,\"['b', 'c']\",y\n", tags=["new"]
    )
    assert memory.tags == ["a", "b", "new", "c"]
    assert "ignored the columns owner" in notes[0]
    assert "line 3 repeats" in notes[1]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2026-03-14", "2026-03-14T00:00:00"),
        ("2026-03-14T15:09:26.5Z", "2026-03-14T15:09:26.500000+00:00"),
        ("2026-03-14 15:09:26 +0530", "2026-03-14T15:09:26+05:30"),
        ("2026-03-14T15:09-04:00", "2026-03-14T15:09:00-04:00"),
        ("2026/3/4 15:09 KST", "2026-03-04T15:09:00+09:00"),
        ("2026. 3. 4. 오후 3:09:26", "2026-03-04T15:09:26"),
        ("2026년 3월 4일 (수) 오전 12시 9분", "2026-03-04T00:09:00"),
        ("04.03.2026", "2026-03-04T00:00:00"),
        ("14/03/2026", "2026-03-14T00:00:00"),
        ("3/14/26 3:09 PM", "2026-03-14T15:09:00"),
        ("4 Mar 2026", "2026-03-04T00:00:00"),
        ("4-Mar-26", "2026-03-04T00:00:00"),
        ("August 4th, 2026 at 12:09 pm", "2026-08-04T12:09:00"),
        ("Sat, 14 Mar 2026 15:09:26 GMT", "2026-03-14T15:09:26+00:00"),
        ("20260314", "2026-03-14T00:00:00"),
        ("46095.5", "2026-03-14T12:00:00"),
        ("1773500966", "2026-03-14T15:09:26+00:00"),
        ("1773500966000", "2026-03-14T15:09:26+00:00"),
    ],
)
def test_date_spellings(text, moment):
    assert read_dates([("here", text)], None)[0].isoformat() == moment


def test_date_order_comes_from_other_rows_or_the_option_and_the_zone_is_the_companys(read):
    def first(rows, **options):
        memory = read("a.csv", f"content,Created At\na,01/02/2026\n{rows}", **options)[0]
        return f"{memory.create_time.ToDatetime(UTC):%d %b %H:%M}"

    assert first("b,13/02/2026") == "01 Feb 00:00"
    assert first("b,02/13/2026") == "02 Jan 00:00"
    assert first("", date_order=DateOrder.DMY, zone=ZoneInfo("Asia/Seoul")) == "31 Jan 15:00"


def test_note_takes_its_title_from_front_matter_a_heading_or_its_name(read):
    (stated,) = read("a.md", "---\r\ntitle: No\r\ntype: rule\r\ntags: [a, b]\r\n---\r\nText\r\n")
    assert (stated.title, stated.type, stated.tags) == ("No", Memory.RULE, ["a", "b"])
    (headed,) = read("b.md", "# 배포\n\n금요일 금지\n".encode("cp949"), type="decision")
    assert (headed.title, headed.content, headed.type) == ("배포", "금요일 금지", Memory.DECISION)
    (named,) = read("On call.txt", "# 1 is the pager")
    assert (named.title, named.content, named.source) == (
        "On call",
        "# 1 is the pager",
        "On call.txt",
    )


def test_note_too_long_for_one_memory_is_split_between_paragraphs(read):
    paragraphs = [f"{number} " + "가" * 1000 for number in range(400)]
    parts = read("long.txt", "\n\n".join(paragraphs))
    assert [part.title for part in parts] == ["long (1/2)", "long (2/2)"]
    assert [each for part in parts for each in part.content.split("\n\n")] == paragraphs


@pytest.mark.parametrize(
    "line", ["type: docs", "type: [howto, reference]", "created: {{date}}", "date: 01/02/2026"]
)
def test_front_matter_of_another_tool_is_kept_with_a_remark(read, notes, line):
    (page,) = read("a.md", f"---\ntitle: Leave\n{line}\nroles: [HR]\n---\nTwenty days")
    assert (page.type, page.title, page.roles) == (Memory.KNOWLEDGE, "Leave", ["HR"])
    assert page.content == f"{line}\n\nTwenty days"
    assert f'a.md: kept "{line.partition(":")[0]}"' in notes[0]


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: Pay: 2025\ncreated: 2024-05-01\nlast_modified: 2025-01-15\nroles: HR\n---",
        "\n---\n# From the wiki\ntitle: 'Pay: 2025'\ndate: 2025-01-15\nroles:\n- HR\nroles:\n---",
        '+++\ntitle = "Pay: 2025"\nlastmod = 2025-01-15\nroles = ["HR"]\n+++',
    ],
)
def test_front_matter_gives_the_last_change_and_the_roles_however_it_is_written(read, front):
    (page,) = read("a.md", f"{front}\nText")
    assert (page.title, page.roles) == ("Pay: 2025", ["HR"])
    assert page.create_time.ToJsonString() == "2025-01-15T00:00:00Z"


@pytest.mark.parametrize(
    "front",
    [
        "roles: [HR\n---",
        "roles:HR\n---",
        "roles: {{team}}\n---",
        "roles:\n  name: HR\n---",
        "room_id: [a, b]\n---",
        "room_id: a\nRoom ID: b\n---",
        "title: Pay\n  roles: [HR]\n---",
        "roles: [HR]",
        "room_id: !ops-7:example.org\n---",
        "room_id: #ops\n---",
        "{title: Pay, roles: [HR]}\n---",
    ],
)
def test_fault_in_front_matter_never_widens_who_may_read(read, front):
    with pytest.raises(FileError, match=r"a\.md, line 1: .*(roles|room_id)"):
        read("a.md", f"---\n{front}\nSalaries")


@pytest.mark.parametrize(
    "front",
    [
        "----\nroles: [HR]\n----",
        "—\nroles: [HR]\n—",
        "---\nroles： [HR]\n---",
        "---\ntitle: Pay\nroles： [HR]\n---",
        "---\ntitle: Pay\n\nroles: [HR]\n",
        "<!-- draft -->\n---\nroles: [HR]\n---",
    ],
)
def test_front_matter_that_an_editor_has_spoilt_never_widens_who_may_read(read, front):
    with pytest.raises(FileError, match=r"a\.md, line 1: .*roles"):
        read("a.md", f"{front}\nSalaries")


FAQ = 'question,answer\nWho pays?,"Finance, monthly"\n연차는?,15일\n'


@pytest.mark.parametrize(
    "text",
    [
        FAQ,
        "sep=;\n" + FAQ.replace(",", ";").replace("; ", ", "),
        "Help desk\nExported, 2026\n\n" + FAQ,
        "Help desk,\n" + FAQ + ",\nquestion,answer\n",
        FAQ.replace("\n", ",\n"),
        FAQ.replace("answer\n", "answer\n\n"),
    ],
)
def test_each_row_of_any_table_is_a_memory_with_its_column_names(read, text):
    assert [(each.title, each.content) for each in read("faq.csv", text)] == [
        ("faq", "question: Who pays?\nanswer: Finance, monthly"),
        ("faq", "question: 연차는?\nanswer: 15일"),
    ]


@pytest.mark.parametrize(
    ("text", "content"),
    [
        (",2024,2025\nSeoul,1,2\n", "Seoul\n2024: 1\n2025: 2"),
        ("item, size;price, EUR\nTea, big;3,50\n", "item, size: Tea, big\nprice, EUR: 3,50"),
    ],
)
def test_header_may_hold_years_or_commas(read, text, content):
    assert [each.content for each in read("a.csv", text)] == [content]


def test_columns_of_any_table_give_the_fields_that_they_fit(read, notes):
    (row,) = read("a.csv", "team,type,date,roles\nOps,Full-time,2025-01-15,HR\n")
    assert (row.type, row.roles, row.create_time.ToJsonString()) == (
        Memory.KNOWLEDGE,
        ["HR"],
        "2025-01-15T00:00:00Z",
    )
    assert row.content == "team: Ops\ntype: Full-time\ndate: 2025-01-15\nroles: HR"
    assert any('"roles" limits who may read' in note for note in notes)
    (holiday,) = read("b.csv", "holiday,date\nNew Year,2999-01-01\n")
    assert holiday.create_time.ToDatetime().year < 2999
    assert read("c.csv", "team,floor\nOps,\nContent,3\n")[1].content == "team: Content\nfloor: 3"


def test_folder_gives_its_notes_and_says_what_it_skipped(tmp_path, notes):
    for name in ("b.md", "sub/a.TXT", ".git/c.md", "._b.md", "logo.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "empty.md").touch()
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    entries = read_records([tmp_path], ImportOptions(), notes.append)
    assert [record.memory.content for _, record in entries] == ["b.md", "sub/a.TXT"]
    assert "logo.png" in notes[0]


PIECES = [
    *'",;\t\n\r {}[]:#-\0',
    "content",
    "date",
    "---\n",
    "title: ",
    "1/2/26",
    "12:00",
    "가",
    "9" * 12,
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    start=st.sampled_from(
        ["", "content,date\na,", '{"content": "a", "date": "', '{"hive_export": 1}\n{']
    ),
    rest=st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3)),
    suffix=st.sampled_from([".csv", ".jsonl", ".md"]),
)
def test_no_file_crashes_a_reader(tmp_path_factory, start, rest, suffix):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    path.write_bytes(start.encode() + b"".join(rest))
    try:
        assert read_records([path], ImportOptions(), lambda _: None)
    except FileError as error:
        assert str(error).startswith(str(path))


def test_table_in_the_manual_is_read(read):
    (table,) = code_blocks("docs/import.md", "csv")
    assert [memory.tags for memory in read("a.csv", table)] == [["ops", "release"], ["ops"]]
