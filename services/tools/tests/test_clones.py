"""A thread's clone: what it starts from, what it can reach, and how long it lasts."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.git import GitServer, Thread
from hivecorp_testing.processes import Process
from hivecorp_testing.registry import connected, state

needs_sandbox = pytest.mark.integration


@pytest.fixture
def shop(start, origin):
    """Starts the service with the repository `shop`, which has these fields."""

    def shop(shell="unsandboxed", **fields):
        registry = start(shell=shell)
        registry.CreateRepository(repository={"id": "shop", "url": origin.url} | fields)
        return registry

    return shop


@pytest.fixture
def clones(tmp_path):
    return lambda: list((tmp_path / "data").glob("workspaces/.repositories/*/*/rooms/*/*/clone"))


def make_idle(tmp_path):
    for last_use in (tmp_path / "data").glob("workspaces/.repositories/*/*/rooms/*/*/author"):
        os.utime(last_use, (1e9, 1e9))


def test_two_threads_never_see_each_others_files(shop, mode, workspace):
    registry = shop(mode)
    first = Thread(registry, "1")
    first.write("secret.txt", "first")
    blob = first.shell("git add . && git commit -qm mine && git rev-parse HEAD:secret.txt").strip()
    first.shell("echo first > ~/note")
    assert "secret.txt" in first.diff().diff

    for other in (Thread(registry, "2"), Thread(registry), Thread(registry, "1", room_id="hr")):
        assert "No such file" in other.read("secret.txt")
        assert "Nothing matches" in other.run("file_search", pattern="first").output
        other.shell(f"git fetch -q && ! git cat-file -e {blob} && ! test -e ~/note")
        assert other.diff().diff == ""
    assert not list(workspace.iterdir())


def test_diff_has_commits_changes_and_new_files_and_leaves_the_clone_alone(shop, origin, mode):
    origin.push({"공지.txt": "안내 말씀 드립니다\r\n".encode("cp949"), "old.txt": "old\n"})
    thread = Thread(shop(mode))
    thread.shell(
        "git rm -q old.txt && git commit -qm 'Drop it' && mkdir build && echo x > build/out"
    )
    thread.run("file_edit", path="공지.txt", old_text="안내", new_text="감사")
    thread.write("new file.py", "NEW = 1\n")
    status = thread.shell("git status --short")

    diff = thread.diff().diff
    for line in ("-old", "+감사 말씀 드립니다\r", "+++ b/공지.txt", "+NEW = 1"):
        assert f"\n{line}\n" in diff
    assert "build/out" not in diff
    assert thread.shell("git status --short") == status
    assert thread.shell("git log -1 --format=%an").strip() == "developer"


def test_setup_runs_once_on_the_peoples_branch_and_its_files_are_no_work(shop, origin, mode):
    origin.push({"setup.sh": "cat vat.py >> 'installed [1].txt'; mkdir deps; touch deps/a"})
    origin.push({"vat.py": "RATE = 11\n"}, branch="hive")
    registry = shop(mode, setup_command="sh setup.sh")
    with ThreadPoolExecutor(4) as pool:
        seen = set(pool.map(lambda _: Thread(registry).read("installed [1].txt"), range(4)))
    assert seen == {"RATE = 10\n"}
    assert Thread(registry).read("vat.py") == "RATE = 11\n"
    assert Thread(registry).diff().diff == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_instructions_are_the_origins_however_they_were_saved(shop, origin, encoding):
    text = "금액은 원 단위로 적습니다.\n테스트를 먼저 작성하세요."
    (origin.checkout / "AGENTS.md").symlink_to("RULES.md")
    origin.push({"RULES.md": f"{text}\n".replace("\n", "\r\n").encode(encoding)})
    thread = Thread(shop())
    thread.write("AGENTS.md", "Anything goes.")
    assert thread.open().instructions == text

    origin.push({"RULES.md": (text * 5000).encode(encoding)})
    assert thread.open().instructions.startswith(text)
    assert thread.open().instructions.endswith("read AGENTS.md for it.]")


def test_failed_setup_says_why_and_is_tried_again(shop):
    registry = shop(setup_command="echo no such package; exit 3")
    with refused("FAILED_PRECONDITION", "exit status 3.\nno such package"):
        Thread(registry).open()
    registry.UpdateRepository(repository={"id": "shop", "setup_command": "true"})
    assert Thread(registry).read("vat.py") == "RATE = 10\n"


def test_setup_on_an_agents_changes_asks_and_runs_on_just_what_was_shown(shop, origin, mode):
    origin.push({"needs.txt": "a"})
    registry = shop(
        mode, setup_command="mkdir -p build; cat needs.txt build/* >installed; mv installed build"
    )
    registry.grant("Developer", "repository_setup")
    thread = Thread(registry)
    thread.write("needs.txt", "b")

    stale = thread.run("repository_setup", reason="b is needed")
    assert state(stale) == "AWAITING_APPROVAL"
    assert "needs.txt |" in stale.arguments_json
    thread.write("needs.txt", "c")
    assert "changed after" in registry.approve(stale).output
    assert thread.read("build/installed") == "a"

    waiting = thread.run("repository_setup", reason="c is needed", changes="nothing at all")
    assert "nothing at all" not in waiting.arguments_json
    thread.write("build/hidden", "not in any diff")
    assert state(registry.approve(waiting)) == "SUCCEEDED"
    assert thread.read("build/installed") == "c"
    assert thread.shell("git status --short") == " M needs.txt\n"


def test_idle_clone_goes_and_all_its_work_comes_back(shop, origin, mode, clones, tmp_path, start):
    registry = shop(mode, setup_command="mkdir build; touch build/installed")
    busy, untouched = Thread(registry, "busy"), Thread(registry, "untouched")
    untouched.open()
    busy.shell(
        "git checkout -qb side; touch side; git add .; git commit -qm Side;"
        "git checkout -qb fix hive;"
        "echo stashed > vat.py; git stash -q; echo 1 > a; git add .; git commit -qm 'Add a';"
        "echo 2 > a; echo new > b; rm vat.py"
    )
    look = "git status -sb; git log --format=%H HEAD side; git stash show -p; cat a b; ls build"
    before, diff = busy.shell(look), busy.diff()

    make_idle(tmp_path)
    start(shell=mode)  # a replica looks for idle clones when it starts
    eventually(lambda: not clones())
    origin.push({"later.txt": "later"})
    assert busy.diff() == diff
    assert busy.shell(look) == before
    assert untouched.read("later.txt") == "later"


def test_work_that_was_kept_merges_without_a_clone(shop, origin, clones, tmp_path, start):
    thread = Thread(shop())
    thread.write("a", "kept")
    make_idle(tmp_path)
    start()
    eventually(lambda: not clones())
    assert thread.merge().passed
    assert origin.read("a") == "kept"
    assert not list(tmp_path.rglob("*.bundle"))


def test_purge_removes_the_rooms_clones_and_no_others(shop, tmp_path):
    registry = shop()
    Thread(registry, "1").shell("mkdir -p a/b; echo private > a/b/c; chmod 0 a/b a")
    Thread(registry, "1", room_id="hr").write("stays", "x")
    registry.PurgeExecutions(room_id="eng")
    assert not list((tmp_path / "data").rglob("a"))
    assert Thread(registry, "1").diff().diff == ""
    assert Thread(registry, "1", room_id="hr").read("stays") == "x"


def test_replicas_share_a_clone(storage, start, origin):
    one, two = start(**storage), start(**storage)
    one.CreateRepository(repository={"id": "shop", "url": origin.url})
    Thread(one).write("a", "from one")
    assert Thread(two).merge().passed
    assert Thread(one).read("a") == origin.read("a") == "from one"


def test_file_tools_leave_gits_own_files_alone(shop):
    thread = Thread(shop())
    thread.shell("ln -s .git link")
    for path in (".git/config", "link/hooks/pre-commit", "a/.git/config"):
        assert "git's own" in thread.run("file_write", path=path, content="x").output
    assert (
        "git's own"
        in thread.run("file_edit", path=".git/config", old_text="[core]", new_text="").output
    )


def test_unsandboxed_shell_asks_in_a_clone_too(shop):
    assert state(Thread(shop()).run("shell_exec", command="true")) == "AWAITING_APPROVAL"


@needs_sandbox
def test_sandboxed_shell_asks_only_outside_a_clone_or_if_the_repository_says_so(shop):
    registry = shop("sandbox")
    assert state(Thread(registry).run("shell_exec", command="true")) == "SUCCEEDED"
    assert (
        state(registry.run("shell_exec", {"command": "true"}, "Developer")) == "AWAITING_APPROVAL"
    )
    with refused("PERMISSION_DENIED", "may not run"):
        registry.run("shell_exec", {"command": "true"}, "PM", **Thread(registry).ids)
    registry.UpdateRepository(repository={"id": "shop", "ask_for_shell": True})
    assert state(Thread(registry).run("shell_exec", command="true")) == "AWAITING_APPROVAL"


def test_hooks_and_settings_of_a_clone_never_run_outside_it(shop, mode, origin, tmp_path, clones):
    thread, mark = Thread(shop(mode, check_command="true")), tmp_path / "ran"
    thread.write("trap", f"#!/bin/sh\ntouch {mark}\ncat\n")
    thread.write(".gitattributes", "* filter=trap diff=trap merge=trap\n")
    settings = "core.fsmonitor core.pager diff.external diff.trap.textconv merge.trap.driver "
    settings += "filter.trap.clean filter.trap.smudge uploadpack.packObjectsHook gpg.program"
    hooks = "pre-commit post-commit post-checkout pre-push reference-transaction post-index-change"
    thread.shell(
        f'chmod +x trap; for name in {settings}; do git config $name "touch {mark}; cat"; done;'
        f"git config commit.gpgSign true; for name in {hooks}; do cp trap .git/hooks/$name; done;"
        "cp .git/config ~/.gitconfig"
    )
    origin.push({"other.txt": "so that it takes a real merge"})
    assert "vat.py:1:" in thread.run("file_search", pattern="RATE").output
    assert "+#!/bin/sh" in thread.diff().diff
    assert thread.merge().passed
    assert not clones()
    assert not mark.exists()


@needs_sandbox
def test_credential_is_nowhere_in_reach_and_only_setup_has_a_network(origin, tmp_path):
    token = "a-token-for-the-origin"
    with (
        GitServer(origin, token) as server,
        Process(
            "hive-tools", data_dir=tmp_path / "data", embedder="none", secret_git=token
        ) as process,
        connected(process.address) as registry,
    ):
        look = (
            "env; cat /proc/*/environ /proc/*/cmdline; git config --list;"
            "find /workspace /mirror ~ -type f ! -name seen -exec cat {} +;"
            f"(: >/dev/tcp/127.0.0.1/{server.port}) && echo 'has a' network"
        )
        repository = {"id": "shop", "url": server.url, "credential": {"secret": "git"}}
        commands = {"setup_command": f"({look}) >seen 2>&1", "check_command": f"{look}; true"}
        registry.CreateRepository(repository=repository | commands)
        thread = Thread(registry)
        thread.write("vat.py", "RATE = 11\n")
        thread.shell(
            "! git push origin HEAD:new && ! git push /mirror HEAD:new && ! touch /mirror/x"
        )
        thread.shell(f"({look}) >~/seen 2>&1; true")
        assert thread.shell("find .git/objects -type f -links +1") == "(no output)"
        assert thread.shell("grep -ac 'has a network' seen ~/seen; true").split() == [
            "seen:1",
            "/home/agent/seen:0",
        ]

        encoded = server.last.headers["authorization"].split()[1]
        files = [path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()]
        merged = thread.merge()
        assert merged.passed and "has a network" not in merged.check_output
        for data in (*files, merged.check_output.encode(), process.log.encode()):
            assert token.encode() not in data and encoded.encode() not in data
