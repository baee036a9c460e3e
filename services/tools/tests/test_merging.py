"""MergeWorkspace, with real git."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.git import GitServer, Thread
from hivecorp_testing.processes import Process
from hivecorp_testing.registry import connected


@pytest.fixture
def shop(registry, origin):
    registry.CreateRepository(repository={"id": "shop", "url": origin.url})
    return registry


def change(registry, **fields):
    registry.UpdateRepository(repository={"id": "shop"} | fields)


def test_work_is_pushed_to_the_merge_branch_and_the_next_thread_starts_from_it(
    shop, origin, tmp_path
):
    main, thread = origin.git("rev-parse", "main"), Thread(shop)
    with refused("FAILED_PRECONDITION", "no changes"):
        thread.merge()
    thread.shell("echo 1 > a; git add a; git commit -qm 'Add a'; echo 2 > b")
    merged = thread.merge(request_id="once")
    assert (merged.passed, merged.commit) == (True, origin.git("rev-parse", "hive"))
    assert origin.git("log", "--format=%an: %s", "main..hive").splitlines() == [
        "developer: Update b",
        "developer: Add a",
    ]
    assert origin.git("rev-parse", "main") == main
    assert not list((tmp_path / "data").rglob("clone"))
    assert thread.merge(request_id="once").commit == merged.commit

    origin.push({"c": "3"})
    later = Thread(shop, "later")
    assert (later.read("b"), later.read("c"), later.diff().diff) == ("2\n", "3", "")
    with refused("FAILED_PRECONDITION", "no changes"):
        later.merge()
    origin.push({"d": "4"})
    later.write("e", "5")
    assert later.diff().diff.count("diff --git") == 1
    later.merge(message="Add e")
    assert origin.git("ls-tree", "--name-only", "hive").split() == [
        ".gitignore",
        *"abcde",
        "vat.py",
    ]


def test_merged_diff_is_of_that_threads_latest_push_and_goes_with_its_room(shop, origin):
    def merged_files(thread):
        diff = shop.GetWorkspaceDiff(**thread.ids, merged=True).diff
        return re.findall(r"^\+\+\+ b/(.*)", diff, re.MULTILINE)

    thread, other = Thread(shop, "1"), Thread(shop, "1", room_id="hr")
    thread.shell("echo 1 > a; git add a; git commit -qm 'Add a'; echo 2 > 세율")
    assert merged_files(thread) == []
    other.write("salaries", "3")
    other.merge()
    origin.push({"theirs": "4"})
    thread.merge()
    assert (merged_files(thread), merged_files(other)) == (["a", "세율"], ["salaries"])
    assert (thread.diff().diff, merged_files(Thread(shop, "2"))) == ("", [])
    shop.CreateRepository(repository={"id": "twin", "url": origin.url})
    assert merged_files(Thread(shop, "1", repository_id="twin")) == []

    origin.git("branch", "--delete", "--force", "hive")
    thread.write("b", "5")
    hook = origin.hook("pre-receive", "false")
    with refused("FAILED_PRECONDITION"):
        thread.merge()
    assert merged_files(thread) == ["a", "세율"]
    hook.unlink()
    thread.merge()
    assert merged_files(thread) == ["b"]

    shop.PurgeExecutions(room_id="eng")
    assert (merged_files(thread), merged_files(other)) == ([], ["salaries"])


def test_merge_branch_may_be_the_peoples_own_or_be_deleted_by_them(shop, origin):
    Thread(shop).write("a", "1")
    Thread(shop).merge()
    origin.git("branch", "--delete", "--force", "hive")
    assert "No such file" in Thread(shop).read("a")
    change(shop, merge_branch="main")
    Thread(shop).write("b", "2")
    Thread(shop).merge()
    assert (origin.branches, origin.read("b", "main")) == (["main"], "2")


def test_check_runs_on_the_merged_files_alone_and_a_failure_pushes_nothing(start, origin, mode):
    registry = start(shell=mode)
    check = "ls; test -e build/installed && ! test -e build/cheat && ! cat a b"
    fields = {"setup_command": "mkdir build; touch build/installed", "check_command": check}
    registry.CreateRepository(repository={"id": "shop", "url": origin.url} | fields)
    first, second = Thread(registry, "1"), Thread(registry, "2")
    first.shell("touch a build/cheat")
    second.write("b", "passes alone")
    assert first.merge().passed
    head = origin.git("rev-parse", "hive")

    failed = second.merge()
    assert (failed.passed, failed.commit) == (False, "")
    assert "exit status 1" in failed.check_output and "vat.py" in failed.check_output
    assert origin.git("rev-parse", "hive") == head
    assert second.read("b") == "passes alone"


def test_setup_of_a_check_runs_on_the_agents_code_only_if_a_person_says_so(shop, origin):
    origin.push({"needs.txt": "a"})
    change(shop, setup_command="cp needs.txt installed", check_command="cmp needs.txt installed")
    Thread(shop).write("needs.txt", "b")
    assert not Thread(shop).merge().passed
    assert Thread(shop).merge(setup_on_changes=True).passed


def test_merges_at_once_take_turns_and_all_land(shop, origin):
    threads = [Thread(shop, name) for name in "abc"]
    for thread in threads:
        thread.write(thread.ids["thread_id"], "x")
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda thread: thread.merge().passed, threads))
    assert [origin.read(name) for name in "abc"] == ["x"] * 3


@pytest.mark.parametrize("branch", ["hive", "main"])
def test_conflict_is_named_and_the_agent_can_settle_it(shop, origin, branch):
    thread = Thread(shop)
    thread.shell("echo 'RATE = 11' > vat.py; git commit -qam 'Raise it'")
    origin.push({"vat.py": "RATE = 12\n"}, branch)
    with refused(
        "FAILED_PRECONDITION", f"`git merge origin/{branch}`, and settle the conflict in vat.py"
    ):
        thread.merge()
    assert thread.diff().conflicts == ["vat.py"]
    assert "+RATE = 11" in thread.diff().diff

    thread.shell(f"git fetch -q; ! git merge origin/{branch}")
    with refused("FAILED_PRECONDITION", "conflict markers in vat.py"):
        thread.merge()
    thread.write("vat.py", "RATE = 13\n")
    assert thread.merge().passed
    assert origin.read("vat.py") == "RATE = 13"
    assert "Raise it" in origin.git("log", "hive")


def test_conflict_between_the_two_branches_can_be_settled_in_a_thread(shop, origin):
    origin.push({"vat.py": "RATE = 11\n"}, "hive")
    origin.push({"vat.py": "RATE = 12\n"})
    thread = Thread(shop)
    thread.write("a", "unrelated")
    with refused("FAILED_PRECONDITION", "hive conflicts with main"):
        thread.merge()
    thread.shell("git merge -q -X ours origin/main")
    assert thread.merge().passed
    origin.git("merge-base", "--is-ancestor", "main", "hive")


def test_clone_that_would_merge_wrongly_is_refused_until_it_is_mended(shop, origin):
    thread = Thread(shop)
    thread.shell(
        "echo 1 > vat.py; git stash -q; echo 2 > vat.py; git commit -qam Two; ! git stash pop"
    )
    with refused("FAILED_PRECONDITION", "conflict markers in vat.py"):
        thread.merge()
    thread.shell(
        "echo 3 > vat.py; git init -q 부품; cd 부품; echo 4 > a; git add a; git commit -qm A"
    )
    with refused("FAILED_PRECONDITION", "부품 is a repository of its own"):
        thread.merge()
    thread.shell("rm -rf 부품/.git")
    assert thread.merge().passed
    assert (origin.read("vat.py"), origin.read("부품/a")) == ("3", "4")


def test_rejected_push_and_a_branch_that_moved_lose_no_commit(shop, origin, tmp_path):
    thread = Thread(shop)
    thread.shell("touch a; git add a; git commit -qm 'Add a'")
    hook = origin.hook("pre-receive", "echo this branch is protected; exit 1")
    with refused("FAILED_PRECONDITION", "this branch is protected"):
        thread.merge()
    hook.unlink()

    origin.push({"b": "theirs"}, "theirs")
    change(shop, check_command=f"git -C {origin.path} branch --force hive theirs")
    with refused("ABORTED", "someone else pushed"):
        thread.merge()
    assert origin.git("rev-parse", "hive") == origin.git("rev-parse", "theirs")
    assert thread.merge().passed
    assert (origin.read("a"), origin.read("b")) == ("", "theirs")


def test_files_that_changed_since_the_diff_are_not_merged(shop, origin):
    thread = Thread(shop)
    thread.write("a", "reviewed")
    etag = thread.diff().etag
    thread.write("a", "not reviewed")
    with refused("ABORTED", "changed since"):
        thread.merge(etag=etag)
    thread.write("a", "reviewed")
    assert thread.merge(etag=etag).passed


def test_what_is_written_during_a_merge_or_lies_on_another_branch_is_kept(shop, origin, tmp_path):
    thread, checking, go = Thread(shop), tmp_path / "checking", tmp_path / "go"
    change(shop, check_command=f"touch {checking}; until test -e {go}; do sleep 0.05; done")
    thread.shell(
        "git checkout -qb side; touch s; git add s; git commit -qm Side; git checkout -q hive"
    )
    thread.write("a", "1")
    with ThreadPoolExecutor(1) as pool:
        merging = pool.submit(thread.merge)
        eventually(checking.exists)
        thread.write("b", "2")
        go.touch()
        assert merging.result().passed
    assert origin.git("ls-tree", "--name-only", "hive", "a", "b") == "a"
    assert thread.diff().diff.count("diff --git") == 1
    assert thread.shell("cat b; git log -1 --format=%s side") == "2Side\n"


@pytest.mark.parametrize("moment", ["check", "pre-receive", "post-receive"])
def test_kill_during_a_merge_pushes_it_once_or_not_at_all(origin, tmp_path, moment):
    reached, go, pushes = (tmp_path / name for name in ("reached", "go", "pushes"))
    wait = f"touch {reached}; until test -e {go}; do sleep 0.05; done"
    origin.hook("pre-receive", wait if moment == "pre-receive" else "true")
    origin.hook("post-receive", f"cat >> {pushes}; {wait if moment == 'post-receive' else ''}")
    settings = {"data_dir": tmp_path / "data", "embedder": "none", "shell": "unsandboxed"}
    with (
        GitServer(origin) as server,
        Process("hive-tools", **settings) as process,
        connected(process.address) as registry,
        ThreadPoolExecutor(1) as pool,
    ):
        check = wait if moment == "check" else ""
        registry.CreateRepository(
            repository={"id": "shop", "url": server.url, "check_command": check}
        )
        Thread(registry).write("a", "uncommitted")
        merging = pool.submit(Thread(registry).merge)
        try:
            eventually(reached.exists)
            process.stop(signal.SIGKILL)
        finally:
            go.touch()
        assert isinstance(merging.exception(), grpc.RpcError)
        if moment == "check":
            assert origin.branches == ["main"]
        else:  # the origin had it, and finishes by itself
            eventually(lambda: pushes.exists() and pushes.read_text())

        process.start()
        with connected(process.address) as restarted:
            assert Thread(restarted).merge().commit == origin.git("rev-parse", "hive")
    assert origin.git("log", "--format=%s", "main..hive") == "Update a"
    assert len(pushes.read_text().splitlines()) == 1
