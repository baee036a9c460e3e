"""Text is read as it was written, or refused. It is not garbled."""

import subprocess
import sys

import pytest

from hivecorp_client.decoding import DecodingError, decode, detect_encoding

KOREAN = "금요일에는 배포하지 않는다\nv2 plan\n"
ENGLISH = "No deploys on Friday.\n"
UNICODE = [
    *("utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp949"])
@pytest.mark.parametrize("text", [KOREAN, ENGLISH, ""])
def test_text_reads_the_same_in_each_encoding(text, encoding):
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("네", "cp949"),
        ("배포", "cp949"),
        ("배포", "utf-16"),
        ("한글판", "utf-16"),
        ("café", "cp1252"),
        ("content\ncafé\n", "cp1252"),
        ("£5", "cp1252"),
        ("„süß“", "cp1252"),
        ("content\nSee §§ 12\n", "cp1252"),
    ],
)
def test_very_short_windows_text_is_read(text, encoding):
    assert decode(text.encode(encoding)) == (text, encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_korean_is_found_after_megabytes_of_english(encoding):
    text = ENGLISH * 150_000 + KOREAN
    assert decode(text.encode(encoding)) == (text, encoding)


@pytest.mark.parametrize("word", ["원", "배포", "개발팀"])
def test_english_table_with_one_korean_word_in_every_row_is_read(word):
    text = "content,price\n" + "".join(f"Item {n},{n}000{word}\n" for n in range(30))
    assert decode(text.encode("cp949")) == (text, "cp949")


@pytest.mark.parametrize("text", [KOREAN, ENGLISH, "a\n"])
@pytest.mark.parametrize("control", ["\0", "\x1b", "\x1a"])
def test_stray_control_character_does_not_make_utf8_binary(text, control):
    assert decode((text + control + text).encode()).text == text + control + text


def test_ctrl_z_at_the_end_and_marks_between_joined_files_are_dropped():
    assert decode(KOREAN.encode("cp949") + b"\x1a").text == KOREAN
    for encoding in ("utf-8-sig", "utf-16", "utf-32"):
        assert decode(KOREAN.encode(encoding) * 2).text == KOREAN * 2


@pytest.mark.parametrize(
    "data",
    [
        "金曜日にはデプロイしない".encode("shift_jis"),
        "周五不要部署新的系统".encode("gbk"),
        "Не выпускаем в пятницу".encode("cp1251"),
        "Le café est fermé".encode() + b" cet \xe9t\xe9.",
        KOREAN.encode()[1:],
        KOREAN.encode()[:4],
    ],
)
def test_other_encoding_or_damaged_utf8_is_refused_at_its_line(data):
    with pytest.raises(DecodingError, match="not utf-8") as refusal:
        decode(b"content\n" + data)
    assert refusal.value.line == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_byte_order_mark_outranks_the_named_encoding(encoding):
    assert decode(KOREAN.encode(encoding), "cp1251").text == KOREAN


@pytest.mark.parametrize("encoding", [*UNICODE, "cp949"])
def test_start_of_a_file_names_its_encoding_wherever_it_is_cut(encoding):
    data = (KOREAN * 10).encode(encoding)
    assert {detect_encoding(data[:size], partial=True) for size in range(100, 140)} == {encoding}


def test_ascii_start_is_utf8_even_with_a_control_character_or_half_a_letter():
    for rest in (b"\x08", b"\x7f", "가".encode()[:1], "가".encode()[:2]):
        assert detect_encoding(ENGLISH.encode() * 9 + rest, partial=True) == "utf-8"
    assert decode(ENGLISH.encode() * 9 + b"\x08").encoding == "utf-8"


def test_command_starts_without_loading_a_library_for_files():
    libraries = {"chardet", "bs4", "lxml", "mammoth", "openpyxl", "pypdfium2", "yaml"}
    check = f"import sys, hivecorp_client.cli; sys.exit({libraries} & sys.modules.keys() or 0)"
    subprocess.run([sys.executable, "-c", check], check=True)
