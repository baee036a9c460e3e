"""file_edit, file_search, numbered lines, and the shell's timeout, limits and toolchains."""

import os
import re

import pytest

from hivecorp_testing.checks import refused
from hivecorp_testing.git import git
from hivecorp_testing.registry import state

MIB = 1024 * 1024
NOTICE = "공지 사항입니다\n회의는 월요일 10시에 합니다\n장소는 3층 회의실\n"


def edit(registry, old, new, path="f"):
    return registry.run("file_edit", {"path": path, "old_text": old, "new_text": new}, "Developer")


def search(registry, pattern, **more):
    return registry.run("file_search", {"pattern": pattern} | more, "Developer").output


def read(registry, **lines):
    return registry.run("file_read", {"path": "f"} | lines, "Developer")


def shell(registry, command, **more):
    return registry.approve(registry.run("shell_exec", {"command": command} | more, "Developer"))


def create(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        ("", "utf-8"),
        ("\ufeff", "utf-8"),
        ("", "cp949"),
        ("\ufeff", "utf-16-le"),
        ("\ufeff", "utf-16-be"),
    ],
)
def test_edit_keeps_the_encoding_and_the_line_ends(registry, workspace, mark, encoding, line_end):
    def saved(text):
        return (mark + text.replace("\n", line_end)).encode(encoding)

    (workspace / "f").write_bytes(saved(NOTICE))
    (workspace / "f").chmod(0o755)
    old, new = "합니다\n장소는", "합니다\n준비물은 없습니다\n장소는"
    assert "3\t준비물은 없습니다\n" in edit(registry, old, new).output
    assert (workspace / "f").read_bytes() == saved(NOTICE.replace(old, new))
    assert (workspace / "f").stat().st_mode & 0o777 == 0o755


def test_edit_leaves_mixed_line_ends_and_damaged_bytes_as_they_are(registry, workspace):
    (workspace / "f").write_bytes("가\r\nb\nc\r\n".encode() + b"\xff d")
    assert state(edit(registry, "c", "x\r\n\\1")) == "SUCCEEDED"
    assert (workspace / "f").read_bytes() == "가\r\nb\nx\r\n\\1\r\n".encode() + b"\xff d"


def test_edit_that_finds_none_or_several_shows_what_was_near_and_changes_nothing(
    registry, workspace
):
    code = "def net():\n\treturn 0\n" + "\n" * 20 + "def gross(price):\n\treturn 0\naaa\n"
    (workspace / "f").write_text(code)
    for old, said in [
        ("def gross(price):\n    return 0", "23\tdef gross(price):\n24\t\treturn 0"),
        ("def gross(prices):", "23\tdef gross(price):"),
        ("something else entirely", "No line is like it"),
        ("return 0", "2 times"),
        ("return 0", "1\tdef net():"),
        ("aa", "2 times"),
        ("new", "are the same"),
    ]:
        result = edit(registry, old, "new")
        assert state(result) == "FAILED" and said in result.output, result.output
    assert (workspace / "f").read_text() == code


def test_edit_refuses_what_it_cannot_do_without_loss(registry, workspace):
    create(
        workspace,
        {"f": NOTICE.encode("cp949"), "image": b"\x89PNG\0\0a", "big": "a" + " " * 9 * MIB},
    )
    (workspace.parent / "outside").write_text("a")
    (workspace / "link").symlink_to("../outside")
    assert "cp949" in edit(registry, "공지", "😀").output
    for path, said in [
        ("image", "not a text"),
        ("big", "too large"),
        ("link", "refused"),
        ("no", "No such"),
        (".", "not a text"),
    ]:
        assert said in edit(registry, "a", "b", path).output


def test_write_says_when_most_of_a_file_is_gone(registry, workspace):
    (workspace / "f").write_text("line\n" * 503)
    written = registry.run("file_write", {"path": "f", "content": "line\n"}, "Developer")
    assert "It had 2515 bytes" in written.output


def test_lines_are_read_by_number_and_in_parts(start, workspace):
    registry = start(max_output_bytes=1024)
    (workspace / "f").write_bytes(
        "".join(f"{n}번 줄입니다\f\r\n" for n in range(1, 401)).encode("cp949")
    )
    assert read(registry, start_line=2, end_line=3).output == "2\t2번 줄입니다\f\n3\t3번 줄입니다\f"
    assert read(registry, start_line=401).output == "The file has only 400 lines."
    assert state(read(registry, start_line=3, end_line=2)) == "FAILED"
    line, numbers = 1, []
    while line:
        output = read(registry, start_line=line).output
        numbers += map(int, re.findall(r"(?m)^(\d+)\t", output))
        following = re.search(r"start_line=(\d+)", output)
        line = following and int(following[1])
    assert numbers == list(range(1, 401))


def test_search_finds_lines_and_names_and_skips_what_git_ignores(start, mode, workspace):
    registry = start(shell=mode)
    create(
        workspace,
        {
            ".gitignore": "build/\n*.log\n!keep.log\n",
            "src/vat.py": "import math\r\ndef vat(price):\r\n",
            "src/.gitignore": "generated.py\n",
            "src/generated.py": "def vat(price):",
            "build/vat.py": "def vat(price):",
            "a.log": "vat",
            "keep.log": "-v vat",
            "image": b"vat\0",
            "cloned/VAT 표.md": "",
            "[id]/page.py": "vat",
        },
    )
    git(workspace / "cloned", "init")
    assert search(registry, "vat") == (
        "Files whose names match:\ncloned/VAT 표.md\nsrc/vat.py\n\n"
        "[id]/page.py:1: vat\nkeep.log:1: -v vat\nsrc/vat.py:2: def vat(price):"
    )
    for pattern in ("vat(price)", r"def \w+\(", "(?i)DEF VAT", "price\\):$"):
        assert search(registry, pattern) == "src/vat.py:2: def vat(price):", pattern
    assert search(registry, "vat(").startswith(
        "src/vat.py:2: def vat(price):\n[It was taken as plain"
    )
    assert search(registry, "-v") == "keep.log:1: -v vat"
    assert search(registry, "**/*.py", path="src/").startswith(
        "Files whose names match:\nsrc/vat.py\n["
    )
    assert search(registry, "vat", path="[id]") == "[id]/page.py:1: vat"
    assert search(registry, "math", path="src/vat.py") == "src/vat.py:1: import math"
    assert "No such file" in search(registry, "vat", path="nowhere")
    assert "Nothing matches" in search(registry, "$(touch ran)")
    assert not (workspace / "ran").exists()


def test_search_reads_korean_in_either_encoding_and_cuts_long_results(registry, workspace):
    create(workspace, {"new": NOTICE, "old": NOTICE.encode("cp949"), "many": "x\n" * 5000})
    create(workspace, {"long": "가" * 50_000 + "needle" + "나" * 50_000})
    line = ":2: 회의는 월요일 10시에 합니다"
    assert search(registry, "월요일") == search(registry, "10") == f"new{line}\nold{line}"
    assert search(registry, "[월화]요일") == f"new{line}"
    assert "가needle나" in search(registry, "needle") and len(search(registry, "needle")) < 300
    assert search(registry, "x").splitlines()[199:] == [
        "many:200: x",
        "[There are more; narrow the pattern, or give a path.]",
    ]


def test_search_stays_in_the_workspace_and_no_pattern_or_pipe_hangs_it(start, mode, workspace):
    registry = start(shell=mode)
    (workspace.parent / "outside").write_text("private")
    (workspace / "link").symlink_to(workspace.parent / "outside")
    (workspace / "up").symlink_to(workspace.parent)
    os.mkfifo(workspace / "pipe")
    (workspace / "f").write_text(("a" * 100 + "!\n") * 1000)
    for pattern in ("private", "../outside", "../../../*"):
        assert "Nothing matches" in search(registry, pattern)
    assert "is refused" in search(registry, "private", path="up")
    assert re.search("Nothing matches|was stopped", search(registry, "(a+)+$"))


def test_command_may_ask_for_more_time_up_to_the_maximum(start):
    registry = start(tool_seconds=4, max_command_seconds=200)
    assert shell(registry, "sleep 5; echo done", timeout_seconds=200).output == "done\n"
    assert "timed out after 1 seconds" in shell(registry, "sleep 100", timeout_seconds=1).output
    with refused("INVALID_ARGUMENT", "at most 200"):
        shell(registry, "true", timeout_seconds=201)


def test_commands_have_the_listed_toolchains_and_variables(start, mode, tmp_path, monkeypatch):
    programs = ["pyenv/shims/snake", "nvm/versions/v20/bin/knot"]
    create(tmp_path, dict.fromkeys(programs, '#!/bin/sh\necho "${0##*/} $FLAVOUR"'))
    for program in programs:
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/nvm/versions/v20/bin:{os.environ['PATH']}")
    toolchains = f"{tmp_path}/pyenv, {tmp_path}/nvm"
    registry = start(shell=mode, toolchains=toolchains, sandbox_env={"FLAVOUR": "mild"})
    assert shell(registry, "snake; knot").output == "snake mild\nknot mild\n"


@pytest.mark.integration
def test_toolchain_is_read_only_and_does_not_show_hives_data_inside_it(start, tmp_path):
    create(tmp_path, {"tool": "seen", "data/secrets/default.git": "private"})
    registry = start(shell="sandbox", toolchains=str(tmp_path))
    command = f"cd {tmp_path}; cat tool; ! touch tool 2>/dev/null && find data -type f"
    assert shell(registry, command).output == "seen"


@pytest.mark.integration
def test_sandbox_limits_memory_processes_and_file_size(start, workspace):
    registry = start(
        shell="sandbox",
        sandbox_memory_bytes=64 * MIB,
        sandbox_processes=64,
        sandbox_file_bytes=2 * MIB,
    )
    hold = "(x=$(head -c 8000000 /dev/zero | tr '\\0' x); sleep 100; echo ${#x}) &"
    for command, said in [
        ("head -c 200000000 /dev/zero | tail", "memory"),
        (f"for n in $(seq 10); do {hold} sleep 0.1; done; wait", "over 64 MiB of memory"),
        ("for n in $(seq 100); do sleep 100 & done; wait", "over 64 processes|fork"),
        ("ulimit -f unlimited; head -c 3000000 /dev/zero > big", "file of over 2 MiB"),
        ("for n in $(seq 99); do head -c 1000000 /dev/zero > /tmp/$n || exit; done", "No space"),
    ]:
        result = shell(registry, command)
        assert state(result) == "FAILED" and re.search(said, result.output), result.output
    assert (workspace / "big").stat().st_size == 2 * MIB
