"""Registering repositories: which origins may be reached, with what, and who may use them."""

import ssl

import pytest
import trustme

from hivecorp_testing.checks import refused
from hivecorp_testing.git import GitServer, Origin, Thread
from hivecorp_testing.programs import free_port
from hivecorp_testing.registry import Answer
from hivecorp_testing.tokens import SECRET, bearer

TOKEN = "a-token-for-the-origin"


def add(registry, url, **fields):
    return registry.CreateRepository(repository={"id": "shop", "url": str(url)} | fields)


def test_repository_gets_the_default_branch_and_is_listed_changed_and_deleted(
    stored, origin, storage
):
    added = add(stored, origin.url)
    assert (added.branch, added.merge_branch) == ("main", "hive")
    with refused("ALREADY_EXISTS"):
        add(stored, origin.url)
    changed = stored.UpdateRepository(repository={"id": "shop", "check_command": "true\r\n"})
    assert (changed.check_command, changed.url) == ("true", origin.url)
    assert list(stored.ListRepositories().repositories) == [changed]

    Thread(stored).write("draft.txt", "unmerged")
    stored.DeleteRepository(id="shop")
    with refused("NOT_FOUND", "no repository"):
        Thread(stored).diff()
    assert not list(storage["data_dir"].rglob("draft.txt"))
    add(stored, f"file://{origin.url}")
    assert Thread(stored).diff().diff == ""


def test_origin_that_cannot_be_used_says_why_and_leaves_nothing(registry, origin, tmp_path, api):
    api.answer = lambda _: Answer(status=301, headers=[("location", "/elsewhere")])
    with GitServer(origin) as server:
        for url, fields, code, cause in [
            ("git@git.example:acme/shop.git", {}, "INVALID_ARGUMENT", "SSH is not supported"),
            ("ext::sh -c id", {}, "INVALID_ARGUMENT", "https URL"),
            ("--upload-pack=id", {}, "INVALID_ARGUMENT", "https URL"),
            (server.url.replace("//", "//me:pw@"), {}, "INVALID_ARGUMENT", "a password"),
            (origin.url, {"merge_branch": "a..b"}, "INVALID_ARGUMENT", "merge_branch"),
            (origin.url, {"merge_branch": "--force"}, "INVALID_ARGUMENT", "merge_branch"),
            (origin.url, {"branch": "trunk"}, "FAILED_PRECONDITION", 'no branch "trunk"'),
            (Origin(tmp_path / "empty").url, {}, "FAILED_PRECONDITION", "is empty"),
            (tmp_path / "nowhere", {}, "FAILED_PRECONDITION", "no folder"),
            (tmp_path / "empty", {}, "FAILED_PRECONDITION", "check the URL"),
            (f"{server.url}x", {}, "FAILED_PRECONDITION", "not found"),
            (f"http://127.0.0.1:{free_port()}/a.git", {}, "FAILED_PRECONDITION", "check the URL"),
            (f"{api.url}/a.git", {}, "FAILED_PRECONDITION", "redirects"),
            (server.url, {"credential": {"secret": "git"}}, "FAILED_PRECONDITION", "is not set"),
        ]:
            with refused(code, cause):
                add(registry, url, **fields)
    assert len(api.requests) == 1
    assert not registry.ListRepositories().repositories
    assert not list(tmp_path.rglob("mirror.git"))


@pytest.mark.parametrize(
    ("secret", "kind", "as_bearer"),
    [
        (TOKEN, None, False),
        (TOKEN, None, True),
        (f"me:{TOKEN}", None, False),
        (f"me:{TOKEN}", "BASIC", False),
        (TOKEN, "BEARER", True),
    ],
)
def test_credential_fetches_and_pushes(registry, origin, monkeypatch, secret, kind, as_bearer):
    monkeypatch.setenv("HIVE_SECRET_GIT", secret)
    with GitServer(origin, TOKEN, as_bearer=as_bearer) as server:
        add(registry, server.url, credential={"secret": "git", "kind": kind})
        Thread(registry).write("vat.py", "RATE = 11\n")
        assert Thread(registry).merge().commit == origin.git("rev-parse", "hive")


def test_refused_credential_is_named_and_costs_no_work(registry, origin, monkeypatch):
    with GitServer(origin, TOKEN) as server:
        with refused("FAILED_PRECONDITION", "wants a credential"):
            add(registry, server.url)
        monkeypatch.setenv("HIVE_SECRET_GIT", TOKEN)
        add(registry, server.url, credential={"secret": "git"})
        thread = Thread(registry)
        thread.write("vat.py", "RATE = 11\n")

        monkeypatch.setenv("HIVE_SECRET_GIT", "an-expired-token")
        with refused("FAILED_PRECONDITION", "refused the credential") as caught:
            thread.merge()
        assert "expired-token" not in caught.value.details()
        assert thread.open().branch == "main"
        monkeypatch.setenv("HIVE_SECRET_GIT", TOKEN)
        assert thread.merge().passed


def test_https_origin_is_reached_by_name_and_its_certificate_is_checked(
    registry, origin, monkeypatch, tmp_path
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with GitServer(origin, tls=context) as server:
        url = server.url.replace("127.0.0.1", "localhost")
        with refused("FAILED_PRECONDITION", "certificate"):
            add(registry, url)
        monkeypatch.delenv("GIT_SSL_CAINFO", raising=False)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert add(registry, url).branch == "main"


def test_credential_does_not_follow_to_another_host(registry, origin, monkeypatch):
    monkeypatch.setenv("HIVE_SECRET_GIT", TOKEN)
    with GitServer(origin, TOKEN) as server, GitServer(origin, TOKEN) as other:
        add(registry, server.url, credential={"secret": "git"})
        moved = {"id": "shop", "url": other.url}
        with refused("INVALID_ARGUMENT", "is bound to"):
            registry.UpdateRepository(repository=moved)
        assert not other.requests
        registry.UpdateRepository(repository=moved | {"credential": {"secret": "git"}})
        assert other.requests


def test_with_authentication_only_listed_paths_and_private_hosts_are_origins(
    start, origin, tmp_path
):
    closed = start(auth_secret=SECRET).calling_as(bearer(admin=True))
    with GitServer(origin) as server:
        with refused("FAILED_PRECONDITION", "HIVE_SOURCE_PRIVATE_HOSTS"):
            add(closed, server.url)
        assert not server.requests
    with refused("FAILED_PRECONDITION", "HIVE_REPOSITORY_PATHS"):
        add(closed, origin.url)

    listed = start(
        auth_secret=SECRET, repository_paths=str(origin.path.parent), data_dir=tmp_path / "other"
    )
    admin, outside = listed.calling_as(bearer(admin=True)), Origin(tmp_path / "outside", {"a": "a"})
    (origin.path.parent / "link").symlink_to(outside.path)
    for url in (f"{origin.url}/../../outside/shop.git", origin.path.parent / "link"):
        with refused("FAILED_PRECONDITION", "HIVE_REPOSITORY_PATHS"):
            add(admin, url)
    assert add(admin, origin.url).branch == "main"


def test_origin_that_agents_can_write_is_refused(registry, workspace):
    with refused("FAILED_PRECONDITION", "inside HIVE_WORKSPACE_DIR"):
        add(registry, Origin(workspace, {"a": "a"}).url)


def test_work_needs_the_room_a_role_that_reads_files_and_to_merge_an_approver(start, origin):
    registry = start(auth_secret=SECRET, repository_paths=origin.url)
    origin.push({"AGENTS.md": "Use tabs."})
    add(registry.calling_as(bearer(admin=True)), origin.url, rooms=["eng*"], check_command="true")
    member = registry.calling_as(bearer())
    Thread(member).write("vat.py", "RATE = 11\n")

    with refused("PERMISSION_DENIED", 'room "sales" may not use'):
        Thread(member, room_id="sales").read("vat.py")
    with refused("PERMISSION_DENIED", "may not enter"):
        Thread(registry.calling_as(bearer(rooms=["eng-2"]))).diff()
    pm = Thread(registry.calling_as(bearer(roles=["PM"], approve=True)))
    for call in (pm.diff, pm.merge):
        with refused("PERMISSION_DENIED", "file_read"):
            call()
    assert (pm.open("PM").instructions, Thread(member).open().instructions) == ("", "Use tabs.")
    with refused("PERMISSION_DENIED", "may merge"):
        Thread(member).merge()
    assert Thread(registry.calling_as(bearer(approve=True))).merge().passed

    merged = Thread(member).ids | {"merged": True}
    assert "+RATE = 11" in member.GetWorkspaceDiff(**merged).diff
    for claims, lacking in (
        ({"rooms": ["eng-2"]}, "may not enter"),
        ({"roles": ["PM"]}, "file_read"),
    ):
        with refused("PERMISSION_DENIED", lacking):
            registry.calling_as(bearer(**claims)).GetWorkspaceDiff(**merged)


def test_missing_git_or_shell_is_named(start, origin, tmp_path, monkeypatch):
    no_shell = start(shell="off")
    add(no_shell, origin.url)
    with refused("FAILED_PRECONDITION", "HIVE_SHELL"):
        Thread(no_shell).read("vat.py")

    monkeypatch.setenv("PATH", str(tmp_path))
    no_git = start(data_dir=tmp_path / "other")
    assert "git is missing" in no_git.GetTool(name="file_search").unavailable_reason
    with refused("FAILED_PRECONDITION", "git is missing"):
        add(no_git, origin.url)
