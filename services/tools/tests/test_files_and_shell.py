import gzip
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.processes import Process
from hivecorp_testing.programs import program
from hivecorp_testing.registry import connected, state
from hivecorp_testing.tokens import SECRET, bearer

NOTICE = "공지: 회의는 월요일 10시입니다.\r\nRoom 3, please.\n"


def read(registry, path, **more):
    return registry.run("file_read", {"path": path} | more, "Developer")


def write(registry, path, content="new"):
    return registry.run("file_write", {"path": path, "content": content}, "Developer")


def shell(registry, command):
    return registry.approve(registry.run("shell_exec", {"command": command}, "Developer"))


def test_written_file_is_read_back_exactly_and_listed(registry):
    text = "첫 줄\r\nsecond\n"
    assert state(write(registry, "notes/새 plan.md", text)) == "SUCCEEDED"
    assert read(registry, "./notes/../notes/새 plan.md").output == text
    assert read(registry, ".").output == "notes/"
    assert "No such file" in read(registry, "nothing.md").output


@pytest.mark.parametrize("path", ["../x", "a/../../x", "absolute", "link", "folder/x", "x\0"])
def test_path_that_leaves_the_workspace_is_refused(registry, workspace, path):
    outside = workspace.parent / "x"
    outside.write_text("private")
    (workspace / "link").symlink_to(outside)
    (workspace / "folder").symlink_to(outside.parent)
    path = str(outside) if path == "absolute" else path
    for result in (read(registry, path), write(registry, path)):
        assert state(result) == "FAILED"
        assert re.search("is refused|not a valid path", result.output)
    assert outside.read_text() == "private"


def test_link_inside_the_workspace_works_and_what_is_no_text_file_fails(registry, workspace):
    (workspace / "run.sh").write_text("old")
    (workspace / "run.sh").chmod(0o755)
    (workspace / "link").symlink_to("run.sh")
    write(registry, "link")
    assert read(registry, "run.sh").output == "new"
    assert (workspace / "run.sh").stat().st_mode & 0o777 == 0o755

    os.mkfifo(workspace / "pipe")
    (workspace / "image").write_bytes(b"\x89PNG\0\0")
    (workspace / "loop").symlink_to("loop")
    (workspace / "folder").mkdir()
    failures = [read(registry, name) for name in ("pipe", "image", "loop")]
    failures += [write(registry, name) for name in (".", "folder", "run.sh/x", "n" * 300)]
    assert {state(result) for result in failures} == {"FAILED"}
    assert not any("crashed" in result.output for result in failures)
    assert not list(workspace.glob(".hive-*"))


def test_reader_never_sees_half_a_write(registry, workspace):
    versions = ["a" * 500_000, "b" * 500_000]
    write(registry, "big", versions[0])
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: [write(registry, "big", text) for text in versions * 3])
        while not writing.done():
            assert (workspace / "big").read_text() in versions
    assert {state(each) for each in writing.result()} == {"SUCCEEDED"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((NOTICE, name) for name in ("utf-8", "cp949", "utf-16", "utf-16-le", "utf-32")),
        ("Le café coûte 5 €, dit l’été.\r\n", "cp1252"),
        (NOTICE, "utf-8-sig"),
        ("\x1b[31mé\x1b[0m\x01\r", "utf-8"),
        ("", "utf-8"),
    ],
)
def test_file_is_read_as_its_text_with_nothing_changed(registry, workspace, text, encoding):
    (workspace / "file").write_bytes(text.encode(encoding))
    result = read(registry, "file")
    assert (state(result), result.output) == ("SUCCEEDED", text)


def test_damaged_byte_does_not_garble_the_rest_of_a_file(registry, workspace):
    (workspace / "log").write_bytes(NOTICE.encode() + b"\xff" + NOTICE.encode())
    assert read(registry, "log").output == f"{NOTICE}\ufffd{NOTICE}"


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(NOTICE.encode(), mtime=0),
        Path(sys.executable).read_bytes()[:100_000],
        bytes(1000),
    ],
    ids=["gzip", "program", "zeros"],
)
def test_binary_file_is_refused(registry, workspace, data):
    (workspace / "file").write_bytes(data)
    result = read(registry, "file")
    assert (state(result), result.output) == ("FAILED", '"file" is not a text file.')


def test_file_larger_than_memory_is_read_in_part(registry, workspace):
    text = NOTICE * 50_000
    with (workspace / "huge").open("wb") as file:
        file.write(text.encode("cp949"))
        file.truncate(2**40)  # sparse, so it takes no disk
    shown = read(registry, "huge", offset=1_000_001).output.partition("\n")[2]
    assert shown[:1000] == text[1_000_001:][:1000]


@pytest.mark.parametrize("encoding", ["utf-8", "cp949", "utf-16"])
def test_long_file_is_read_whole_in_parts(start, workspace, encoding):
    registry, text = start(max_output_bytes=1024), "".join(f"{n}번 줄\n" for n in range(400))
    (workspace / "long").write_text(text, encoding)
    offset, whole = 0, ""
    while (part := read(registry, "long", offset=offset)).truncated:
        heading, _, shown = part.output.partition("\n")
        following = int(re.search(r"offset=(\d+)", heading)[1])
        whole, offset = whole + shown[: following - offset], following
    assert offset
    assert whole + part.output == text


def test_file_is_read_from_another_room_and_outlives_a_purge(registry):
    registry.run("file_write", {"path": "a.txt", "content": "shared"}, "Developer", room_id="hr")
    registry.PurgeExecutions(room_id="hr")
    assert registry.run("file_read", {"path": "a.txt"}, "CTO", room_id="eng").output == "shared"


def test_each_company_has_its_own_workspace(start):
    registry = start(auth_secret=SECRET)
    companies = [registry.calling_as(bearer(company=name)) for name in ("acme", "ACME", "../acme")]
    for number, company in enumerate(companies):
        write(company, "who", str(number))
    assert [read(company, "who").output for company in companies] == ["0", "1", "2"]


def test_tools_that_are_turned_off_say_why_and_are_not_offered(start):
    registry = start(file_tools=False, shell="off")
    reasons = {name: tool.unavailable_reason for name, tool in registry.tools().items()}
    assert "HIVE_FILE_TOOLS" in reasons["file_read"]
    assert "HIVE_FILE_TOOLS" in reasons["file_write"]
    assert "HIVE_SHELL" in reasons["shell_exec"]
    assert "HIVE_SEARXNG_URL" in reasons["web_search"]
    offered = registry.find("search the web, read a file, run a command", "Developer", top_k=10)
    assert set(offered) == {"web_fetch", "knowledge_search", "store_knowledge"}
    with refused("FAILED_PRECONDITION", "HIVE_FILE_TOOLS"):
        read(registry, "a")


def test_shell_is_off_where_there_is_no_sandbox(start, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    registry = start(shell="sandbox")
    assert "install bubblewrap" in registry.GetTool(name="shell_exec").unavailable_reason
    with refused("FAILED_PRECONDITION", "no sandbox"):
        shell(registry, "true")


def test_shell_shares_the_workspace_and_reports_a_failure_with_its_output(start, mode):
    registry = start(shell=mode)
    write(registry, "a", "one")
    assert shell(registry, "cat a > b; cat b").output == read(registry, "b").output == "one"
    failed = shell(registry, "echo oops >&2; exit 3")
    assert (state(failed), failed.output) == (
        "FAILED",
        "The command ended with exit status 3.\noops",
    )


def test_six_megabytes_of_hangul_are_capped_marked_and_valid(start, mode):
    registry = start(shell=mode)
    result = shell(registry, "yes 가나다라마바사 | head -c 6000000")
    assert (state(result), result.truncated) == ("SUCCEEDED", True)
    assert 32_000 < len(result.output.encode()) <= 32 * 1024
    assert result.output.endswith("[output cut at the size limit]")
    assert "\ufffd" not in result.output
    assert shell(registry, "echo next").output == "next\n"


def test_command_that_runs_too_long_is_killed_with_its_children(start, mode, workspace):
    registry = start(shell=mode, tool_seconds=2)
    result = shell(registry, "mkfifo pipe; (sleep 100 3<>pipe) & echo began; sleep 100")
    assert "timed out" in result.output
    assert "began" in result.output

    def has_no_reader():
        try:
            os.close(os.open(workspace / "pipe", os.O_WRONLY | os.O_NONBLOCK))
        except OSError:
            return True

    eventually(has_no_reader, 30)


@pytest.mark.integration
def test_sandbox_has_no_key_no_data_and_no_network(tmp_path, api):
    program("bwrap")
    keys = {"brave_api_key": "key-one", "secret_shop": "key-two", "ANTHROPIC_API_KEY": "key-three"}
    with (
        Process("hive-tools", data_dir=tmp_path, embedder="none", **keys) as process,
        connected(process.address) as registry,
    ):
        seen = shell(registry, "env; cat /proc/*/environ").output
        assert "HOME=/workspace" in seen
        assert "key-" not in seen
        assert "HIVE_" not in seen
        assert (tmp_path / "tools.db").exists()
        for command in (
            f"cat {tmp_path}/tools.db",
            "cat ../../tools.db",
            f"echo hi > /dev/tcp/127.0.0.1/{api.port}",
            "test -w /usr",
        ):
            assert state(shell(registry, command)) == "FAILED", command
    assert shutil.which("bash"), "without it the network check above proves nothing"
