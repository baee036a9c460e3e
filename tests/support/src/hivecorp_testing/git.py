"""A git origin for tests: a bare repository, a colleague who pushes to it, and an HTTP server."""

import base64
import os
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from hivecorp_testing.registry import Answer, WebServer

_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "colleague",
    "GIT_AUTHOR_EMAIL": "colleague@example.org",
    "GIT_COMMITTER_NAME": "colleague",
    "GIT_COMMITTER_EMAIL": "colleague@example.org",
}


def git(folder, *arguments):
    environment = {"PATH": os.environ["PATH"]} | _ENVIRONMENT
    done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    assert not done.returncode, done.stderr.decode()
    return done.stdout.decode().strip()


class Origin:
    """`Origin(folder, {"a.txt": "text"})` has those files on `main`. With none it is empty."""

    def __init__(self, folder, files=None):
        self.path, self.checkout = Path(folder) / "shop.git", Path(folder) / "colleague"
        self.path.mkdir(parents=True)
        self.url = str(self.path)
        git(self.path, "init", "--bare", "--initial-branch=main")
        git(folder, "clone", self.url, str(self.checkout))
        if files:
            self.push(files)

    def push(self, files, branch="main", message="Change files"):
        """Commits these files, each a text or bytes, on top of the branch as the origin has it."""
        git(self.checkout, "fetch")
        if self.branches:
            start = branch if branch in self.branches else "main"
            git(self.checkout, "checkout", "--detach", f"origin/{start}")
        for name, content in files.items():
            path = self.checkout / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        git(self.checkout, "add", "--all")
        git(self.checkout, "commit", "--message", message)
        git(self.checkout, "push", "origin", f"HEAD:refs/heads/{branch}")

    def git(self, *arguments):
        return git(self.path, *arguments)

    @property
    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def read(self, name, branch="hive"):
        return self.git("show", f"{branch}:{name}")

    def hook(self, name, script):
        hook = self.path / "hooks" / name
        hook.write_text(f"#!/bin/sh\n{script}\n")
        hook.chmod(0o755)
        return hook


class GitServer(WebServer):
    """Serves an Origin with git's own backend. It wants `token` as a password, or as a bearer."""

    def __init__(self, origin, token="", *, as_bearer=False, tls=None):
        super().__init__(self._serve, tls)
        self._root = origin.path.parent
        self._token, self._as_bearer = token, as_bearer
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/{origin.path.name}"

    def _is_authorized(self, request):
        scheme, _, value = request.headers.get("authorization", "").partition(" ")
        if self._as_bearer:
            return (scheme, value) == ("Bearer", self._token)
        return scheme == "Basic" and base64.b64decode(value).decode().endswith(f":{self._token}")

    def _serve(self, request):
        if self._token and not self._is_authorized(request):
            return Answer(status=401, headers=[("www-authenticate", 'Basic realm="git"')])
        target = urlsplit(request.target)
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self._root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "REMOTE_USER": "hive",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": target.path,
            "QUERY_STRING": target.query,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        command = ["git", "http-backend"]
        done = subprocess.run(command, input=request.body, env=environment, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        headers["Content-Length"] = str(len(body))
        return Answer(body, int(headers.pop("Status", "200")[:3]), list(headers.items()))


class Thread:
    """One thread's work in a repository, through a `Registry`."""

    def __init__(self, registry, thread_id="", room_id="eng", repository_id="shop"):
        self._registry = registry
        self.ids = {"repository_id": repository_id, "room_id": room_id, "thread_id": thread_id}

    def run(self, tool, **arguments):
        return self._registry.run(tool, arguments, "Developer", author="developer", **self.ids)

    def read(self, path):
        return self.run("file_read", path=path).output

    def write(self, path, content):
        written = self.run("file_write", path=path, content=content)
        assert written.state == written.SUCCEEDED, written.output

    def shell(self, command):
        """What the command printed. It must succeed, and is approved if it asks."""
        execution = self.run("shell_exec", command=command)
        if execution.state == execution.AWAITING_APPROVAL:
            execution = self._registry.approve(execution)
        assert execution.state == execution.SUCCEEDED, execution.output
        return execution.output

    def open(self, role="Developer"):
        return self._registry.OpenWorkspace(role=role, **self.ids)

    def diff(self):
        return self._registry.GetWorkspaceDiff(**self.ids)

    def merge(self, **fields):
        return self._registry.MergeWorkspace(**self.ids, **fields)
