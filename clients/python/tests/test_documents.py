"""PDF, Word, Excel and HTML files, written here by other libraries than those that read them."""

import io
import zipfile
from datetime import date, datetime

import docx
import openpyxl
import pytest
import xlsxwriter
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_client.files.memories import ImportOptions
from hivecorp_client.files.reading import read_records
from hivecorp_client.files.text import FileError

SCAN = object()
KOREAN_FONT = "HYSMyeongJo-Medium"


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(name, data):
        (tmp_path / name).write_bytes(data)
        entries = read_records([tmp_path / name], ImportOptions(), notes.append)
        return [record.memory for _, record in entries]

    return read


def pdf(*pages, **options):
    pdfmetrics.registerFont(UnicodeCIDFont(KOREAN_FONT))
    canvas = Canvas(io.BytesIO(), pagesize=(600, 800), invariant=True, **options)
    for page in pages:
        canvas.setFont(KOREAN_FONT, 12)
        if page is SCAN:
            canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 600, 800)
            canvas.drawString(50, 20, "Scanned by the copier")
        else:
            canvas.drawString(50, 700, page)
        canvas.showPage()
    return canvas.getpdfdata()


def zipped(name, size):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, "x")
        archive.getinfo(name).file_size = size
    return data.getvalue()


def test_pdf_gives_its_text_and_date_and_names_its_scanned_pages(read, notes):
    (page,) = read("leave.pdf", pdf("연차는 15일입니다", SCAN, "Ask HR first"))
    assert (page.title, page.content) == ("leave", "연차는 15일입니다\n\nAsk HR first")
    assert page.create_time.ToJsonString() == "2000-01-01T00:00:00Z"  # of an invariant canvas
    assert "only a picture: 2" in notes[0]


def test_pdf_that_opens_without_a_password_is_read(read):
    no_printing = StandardEncryption("", ownerPassword="owner", canPrint=0)
    assert read("a.pdf", pdf("Open to all", encrypt=no_printing))[0].content == "Open to all"


def test_word_file_keeps_headings_lists_tables_and_its_date(read):
    document = docx.Document()
    document.core_properties.modified = datetime(2025, 1, 15, 9, 30)
    document.add_heading("출장 규정", 0)
    document.add_heading("Limits", 2)
    document.add_paragraph("Keep <all> receipts_", "List Bullet").add_run("꼭").bold = True
    table = document.add_table(3, 3)
    for row, texts in zip(table.rows, ["Land City Won", "KR 서울 9", " 부산 7"], strict=True):
        for cell, text in zip(row.cells, texts.split(" "), strict=True):
            cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    document.save(data := io.BytesIO())

    (page,) = read("travel.docx", data.getvalue())
    assert (page.title, page.create_time.ToJsonString()) == ("출장 규정", "2025-01-15T09:30:00Z")
    assert page.content == (
        "## Limits\n\n- Keep <all> receipts_꼭\n\n"
        "| Land | City | Won |\n| --- | --- | --- |\n| KR | 서울 | 9 |\n| KR | 부산 | 7 |"
    )


@pytest.mark.parametrize(("declared", "encoding"), [("utf-8", "utf-8"), ("euc-kr", "cp949")])
def test_web_page_keeps_its_own_text_and_date(read, declared, encoding):
    html = f"""<html><head><meta charset="{declared}"><title>환불 정책</title>
        <meta property="article:modified_time" content="2025-01-15T18:30:00+09:00">
        <style>p {{ color: red }}</style></head>
        <body><header><a href="/">Home</a></header><nav>Menu</nav><script>track()</script>
        <h2>한도</h2>
        <p>Ask <a href="team.html">us</a> &amp; <a href="https://b.example">the bank</a>
        <p hidden>Draft<p><img src="data:image/png;base64,AAAA">
        <table><tr><th>등급<th>금액<tr><td>일반<td>50만 원</table>
        <footer>Copyright</footer>"""
    (page,) = read("refunds.html", html.encode(encoding))
    assert (page.title, page.create_time.ToJsonString()) == ("환불 정책", "2025-01-15T09:30:00Z")
    assert page.content == (
        "## 한도\n\nAsk us & [the bank](https://b.example)\n\n"
        "| 등급 | 금액 |\n| --- | --- |\n| 일반 | 50만 원 |"
    )


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("shift_jis", "shift_jis", "金曜日はデプロイしない"),
        ("ISO-8859-1", "cp1252", "“Terms” ©\xa0§§"),
        ("euc-kr", "utf-8", "금요일에는 배포하지 않는다"),
        ("utf-8", "cp949", "금요일에는 배포하지 않는다"),
    ],
)
def test_web_page_is_read_in_the_encoding_that_it_has(read, declared, encoding, text):
    html = f'<meta charset="{declared}"><p>{text}'
    assert read("a.htm", html.encode(encoding))[0].content == text.replace("\xa0", " ")


def test_web_page_that_is_laid_out_in_a_table_keeps_its_paragraphs(read):
    html = b"""<table><tr><td><h2>Leave</h2><p>Ask first<td><p>Then book
        <table><tr><th>Years<th>Days<tr><td>1<td>15</table></table>"""
    assert read("a.html", html)[0].content == (
        "## Leave\n\nAsk first\n\nThen book\n\n| Years | Days |\n| --- | --- |\n| 1 | 15 |"
    )


def test_web_page_reads_the_same_however_its_source_is_laid_out(read):
    html = b"""<p>Up to <strike>500</strike>
        100 euros for 10<sup>3</sup> km<br>Ask first</p>
        <table>
          <tr>
            <th>Years</th>
            <th>Days</th>
          </tr>
          <tr>
            <td>1</td>
            <td>15</td>
          </tr>
        </table>"""
    assert read("a.html", html)[0].content == (
        "Up to ~~500~~ 100 euros for 10^3^ km\nAsk first\n\n"
        "| Years | Days |\n| --- | --- |\n| 1 | 15 |"
    )


def test_every_visible_sheet_gives_its_rows_as_they_are_shown(read, notes):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"default_date_format": "d/m/yy"}) as book:
        book.set_properties({"created": datetime(2025, 1, 15, 9, 30)})
        sheet = book.add_worksheet("지점")
        sheet.merge_range("B1:F1", "Branches")
        sheet.write_row("B3", ["지역", "Postcode", "Discount", "Opened", "Staff"])
        sheet.merge_range("B4:B5", "서울")
        sheet.write("C4", 4524, book.add_format({"num_format": "00000"}))
        sheet.write("D4", 0.07, book.add_format({"num_format": "0%"}))
        sheet.write("E4", date(2024, 2, 1))
        sheet.write_formula("F5", "=5+7", None, 12)
        sheet = book.add_worksheet("Rules")
        sheet.write_column("A1", ["type", "rule"])
        sheet.write_column("B1", ["content", "No deploys on Friday"])
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Pay")
        sheet.write_column("A1", ["salary", "secret"])
        sheet.hide()

    first, second, rule = read("shops.xlsx", data.getvalue())
    assert first.content == "지역: 서울\nPostcode: 04524\nDiscount: 7%\nOpened: 2024-02-01"
    assert (second.title, second.content) == ("shops, 지점", "지역: 서울\nStaff: 12")
    assert first.create_time.ToJsonString() == "2025-01-15T09:30:00Z"
    assert (rule.type, rule.content) == (Memory.RULE, "No deploys on Friday")
    assert "hidden sheet Pay" in notes[0]


def test_sheet_that_is_no_tidy_table_loses_nothing(read, notes):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        book.add_worksheet("Note").write("A1", "Prices include tax")
        sheet = book.add_worksheet("Rates")
        sheet.write_column("A1", [1, 2])
        sheet.write_column("B1", [40, 55], book.add_format({"num_format": "[$€-407]#,##0"}))
        sheet = book.add_worksheet("Calls")
        sheet.write_row("A1", ["유형", "내용"])
        sheet.write_row("A2", ["문의", "배송 지연"])

    assert [each.content for each in read("a.xlsx", data.getvalue())] == [
        "Prices include tax",
        "1 | 40 €",
        "2 | 55 €",
        "유형: 문의\n내용: 배송 지연",
    ]
    assert "sheet Rates, row 1: found no header" in notes[1]


@pytest.mark.parametrize(
    ("style", "shown"),
    [
        ('0"만원"', "5000 만원"),
        ("[$USD] #,##0.00", "5000 USD"),
        ('_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"_)', "5000 $"),
        ("[$-412]#,##0", "5000"),
        ('#,##0,"천원"', "5000"),
    ],
)
def test_number_keeps_the_unit_that_its_format_gives_it(read, style, shown):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["Limit", 5000], book.add_format({"num_format": style}))
    assert read("a.xlsx", data.getvalue())[0].content == f"Limit: {shown}"


def test_mistyped_type_in_a_sheet_of_rules_is_named(read, notes):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["type", "rule", "rul"])
        sheet.write_column("B1", ["content", "Ask first", "Keep receipts"])
    assert len(read("a.xlsx", data.getvalue())) == 2
    assert 'row 3: "rul" is not a type' in notes[-1]


def test_header_of_two_rows_names_each_column_by_both(read):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C1", "Budget")
        sheet.merge_range("A2:A3", "Team")
        sheet.merge_range("B2:C2", "Q1")
        sheet.write_row("B3", ["Plan", "Actual"])
        sheet.write_row("A4", ["Ops", 10, 12])
    (row,) = read("a.xlsx", data.getvalue())
    assert row.content == "Team: Ops\nQ1 Plan: 10\nQ1 Actual: 12"


def test_hidden_column_is_left_out_unless_it_limits_who_may_read(read, notes):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["Post", "Salary", "roles"])
        sheet.write_row("A2", ["Lead", 9000, "HR"])
        sheet.set_column("B:XFD", options={"hidden": True})
    (row,) = read("a.xlsx", data.getvalue())
    assert (row.content, row.roles) == ("Post: Lead\nroles: HR", ["HR"])
    assert notes[0].endswith("left out the hidden columns B")


def test_sheet_with_roles_is_never_read_without_its_header(read):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["Bonus", "roles"])
        sheet.write_row("A2", ["Bonus", "HR"])
    with pytest.raises(FileError, match="row 1: this looks like data"):
        read("a.xlsx", data.getvalue())


def test_formula_that_was_never_calculated_is_named(read, notes):
    book = openpyxl.Workbook()  # the other writer gives every formula a value
    book.active.append(["Item", "Total"])
    book.active.append(["Tea", "=2*3"])
    book.save(data := io.BytesIO())
    assert read("a.xlsx", data.getvalue())[0].content == "Item: Tea"
    assert "cell B2: left out formulas" in notes[0]


UNREADABLE = {
    "scan.pdf": (lambda: pdf(SCAN), "may be scanned"),
    "locked.pdf": (lambda: pdf("Secret", encrypt="password"), "it is encrypted"),
    "cut.pdf": (lambda: pdf("Text")[:200], "it is damaged"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "it is encrypted"),
    "other.docx": (lambda: zipped("a.txt", 1), "it is damaged"),
    "empty.xlsx": (lambda: b"", "it is damaged"),
    "huge.docx": (lambda: zipped("word/document.xml", 2**30), "1,024 MiB.* limit is 100 MiB"),
    "huge.xlsx": (lambda: zipped("xl/workbook.xml", 2**30), "1,024 MiB.* limit is 100 MiB"),
    "old.doc": (lambda: b"\xd0\xcf\x11\xe0", "not read; save it as .docx"),
    "app.html": (lambda: b"<script>draw()</script>", "it has no text"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_unreadable_file_is_named_and_the_rest_imports(read, notes, tmp_path, name):
    make, cause = UNREADABLE[name]
    with pytest.raises(FileError, match=f"{name}: .*{cause}") as alone:
        read(name, make())
    (good := tmp_path / "good.md").write_text("Fine")
    for paths in ([tmp_path], [tmp_path / name, good]):
        entries = read_records(paths, ImportOptions(), notes.append)
        assert [record.memory.content for _, record in entries] == ["Fine"]
        assert notes.pop() == f"skipped {alone.value}"


def test_zip_past_the_limit_or_without_a_slack_export_is_refused(read):
    with pytest.raises(FileError, match="limit is 500 MiB; unpack it"):
        read("slack.zip", zipped("channels.json", 2**30))
    with pytest.raises(FileError, match="no Slack export in it; unpack it"):
        read("pages.zip", zipped("a.md", 1))
