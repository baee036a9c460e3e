"""A clone at an earlier commit, as a trial uses it."""

import os

import pytest

from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.git import Thread

SEE_ALL = (
    'git fetch -q; for at in .git "$MIRROR"; do git --git-dir="$at" cat-file --batch-all-objects '
    "--batch; done | cat -v; cat .git/objects/info/alternates installed.txt vat.py; true"
)


def open_at(registry, commit, thread_id="trial"):
    thread = Thread(registry, thread_id)
    return thread, registry.OpenWorkspace(commit=commit, role="Developer", **thread.ids)


def test_pinned_clone_has_no_later_commit_is_checked_as_it_is_and_never_merges(
    start, origin, mode, tmp_path
):
    origin.push({"AGENTS.md": "Old advice.", "setup.sh": "echo by people > installed.txt"})
    origin.push({"setup.sh": "echo by agents > installed.txt"}, branch="hive")
    commit = origin.git("rev-parse", "hive")
    origin.push({"vat.py": "RATE = 'SOLUTION'\n", "AGENTS.md": "The SOLUTION."}, branch="hive")
    origin.push({"notes.txt": "SOLUTION\n"})
    registry = start(shell=mode)
    shop = {"id": "shop", "url": origin.url, "setup_command": "sh setup.sh"}
    registry.CreateRepository(repository=shop)
    assert "SOLUTION" in Thread(registry, "usual").shell(SEE_ALL)

    thread, workspace = open_at(registry, commit)
    assert workspace.instructions == thread.open().instructions == "Old advice."
    assert thread.shell("git rev-parse HEAD").strip() == commit
    assert "SOLUTION" not in thread.shell(SEE_ALL)
    assert "by people" in thread.read("installed.txt")

    thread.write("vat.py", "RATE = 12\n")
    open_at(registry, commit)
    work = registry.SubmitWorkspace(check_commands=[SEE_ALL, "test ! -e notes.txt"], **thread.ids)
    assert (work.passed, work.conflict, work.base_commit) == (True, "", commit)
    assert "SOLUTION" not in work.check_output
    assert "-RATE = 10\n+RATE = 12" in work.diff
    head = origin.git("rev-parse", "hive")
    for fields in ({}, {"submission": {"commit": work.commit}}):
        with refused("FAILED_PRECONDITION", "never merged"):
            thread.merge(**fields)
    assert origin.git("rev-parse", "hive") == head

    for _ in range(2):
        registry.DeleteWorkspace(**thread.ids)
    assert len(list(tmp_path.glob("data/workspaces/.repositories/*/*/rooms/*/*"))) == 1


def test_isolated_call_runs_only_if_it_stays_inside_and_needs_no_approval(start, origin, mode, api):
    registry = start(shell=mode, web_private_hosts="127.0.0.1")
    registry.CreateRepository(repository={"id": "shop", "url": origin.url})
    registry.CreateGrant(grant={"role": "Developer", "tool_pattern": "web_fetch"})
    thread, _ = open_at(registry, origin.git("rev-parse", "main"))
    thread.ids["isolated"] = True
    assert "RATE = 10" in thread.read("vat.py")
    with refused("PERMISSION_DENIED", "can reach outside"):
        thread.run("web_fetch", url=api.url)
    assert not api.requests

    if mode == "sandbox":
        assert thread.run("shell_exec", command="cat vat.py").output.strip() == "RATE = 10"
        registry.UpdateRepository(repository={"id": "shop", "ask_for_shell": True})
    with refused("PERMISSION_DENIED", "approval" if mode == "sandbox" else "can reach outside"):
        thread.run("shell_exec", command="cat vat.py")


def test_only_a_new_thread_is_pinned_and_only_to_a_commit_of_the_repository(registry, origin):
    registry.CreateRepository(repository={"id": "shop", "url": origin.url})
    commit = origin.git("rev-parse", "main")
    for wrong in ("main", "--all", commit[:12]):
        with refused("INVALID_ARGUMENT", "40 hexadecimal"):
            open_at(registry, wrong)
    for wrong in ("0" * 40, origin.git("rev-parse", "main:vat.py")):
        with refused("FAILED_PRECONDITION", "has no commit"):
            open_at(registry, wrong)
    Thread(registry, "used").open()
    with refused("FAILED_PRECONDITION", "has a clone already"):
        open_at(registry, commit, "used")


@pytest.mark.parametrize("files", [{}, {"a.txt": "work\n"}])
def test_pinned_clone_that_was_idle_comes_back_at_its_commit(start, origin, tmp_path, files):
    commit = origin.git("rev-parse", "main")
    origin.push({"vat.py": "RATE = 'SOLUTION'\n"})
    registry = start(clone_idle_seconds=1)
    registry.CreateRepository(repository={"id": "shop", "url": origin.url})
    thread, _ = open_at(registry, commit)
    for path, content in files.items():
        thread.write(path, content)
    [folder] = tmp_path.glob("data/workspaces/.repositories/*/*/rooms/*/*")
    os.utime(folder / "author", (1e9, 1e9))
    eventually(lambda: not (folder / "clone").exists())

    assert "SOLUTION" not in thread.shell(SEE_ALL)
    assert all(content in thread.read(path) for path, content in files.items())


def test_base_commit_is_where_the_clone_began_whatever_it_merged_since(registry, origin):
    registry.CreateRepository(repository={"id": "shop", "url": origin.url})
    commit, thread = origin.git("rev-parse", "main"), Thread(registry)
    thread.write("vat.py", "RATE = 12\n")
    origin.push({"vat.py": "RATE = 11\n"})
    work = registry.SubmitWorkspace(**thread.ids)
    assert work.conflict
    assert work.base_commit == commit

    thread.shell("git fetch -q && git merge -q -X ours origin/main")
    work = registry.SubmitWorkspace(**thread.ids)
    assert (work.passed, work.base_commit) == (True, commit)
