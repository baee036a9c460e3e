"""Text that is broken to fit a terminal."""

import sys

from rich.cells import cell_len

from hivecorp_client.cli.output import quoted_lines


def test_narrow_terminal_loses_no_text_and_no_line_escapes_its_bar(monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "30")
    text = "청구서를 내보냅니다 " * 3 + "2. Another task " + "가" * 40 + " \x1b[2J"
    first, *rest = quoted_lines(f"1. Export\n   | {text}")
    assert first == "  │ 1. Export"
    assert all(line.startswith("  │    | ") and cell_len(line) <= 30 for line in rest)
    shown = "".join(line.removeprefix("  │    | ") for line in rest)
    assert shown.replace(" ", "") == text.replace(" ", "").replace("\x1b", r"\u001b")
