"""Reaching a repository's origin: which ones may be reached, with what, and what went wrong."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx2
from google.protobuf.json_format import MessageToDict

from hive.tools.v1.tools_pb2 import Credential, Repository
from hivecorp_runtime.errors import Aborted, FailedPrecondition, InvalidArgument, quoted
from hivecorp_tools.errors import InvalidSource, ToolFailure
from hivecorp_tools.http.binding import bind_credential
from hivecorp_tools.http.credentials import NO_SECRET, Secret, load_secret, token_as_password
from hivecorp_tools.http.hosts import HostPolicy
from hivecorp_tools.http.urls import check_source_url, http_url, origin
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces.git import NO_REPOSITORY, Git, GitError, parse_refs
from hivecorp_tools.workspaces.processes import Captured

_ANSWER_SECONDS = 30
_ALL_BRANCHES = "refs/heads/*"
_REFUSED = re.compile(r"could not read Username|Authentication failed|returned error: 40[13]")
_DEFAULT_BRANCH = re.compile(r"ref: refs/heads/(.*)\tHEAD\n")
_CERTIFICATES = {"GIT_SSL_CAINFO": "SSL_CERT_FILE", "GIT_SSL_CAPATH": "SSL_CERT_DIR"}


@dataclass(frozen=True)
class Origin:
    """An origin that may be reached. `reach` gives one that has answered."""

    url: str
    resolve: str = ""
    """Pins the host to the addresses that were checked, so that DNS can't change its answer."""
    secret: Secret = NO_SECRET
    branches: Mapping[str, str] = field(default_factory=dict)
    """Each one's commit, by its full ref."""
    default_branch: str = ""

    async def fetch_into(self, git: Git) -> None:
        refspec = f"+{_ALL_BRANCHES}:{_ALL_BRANCHES}"
        result = await self.attempt(
            git, "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", self.url, refspec
        )
        if result.status:
            raise self.explain(result)

    async def push(self, git: Git, commit: str, branch: str) -> None:
        result = await self.attempt(git, "push", "--", self.url, f"{commit}:refs/heads/{branch}")
        if not result.status:
            return
        if re.search(r"\((fetch first|non-fast-forward)\)", result.stderr):
            raise Aborted(
                f"someone else pushed to {quoted(branch)} meanwhile; merge again",
                reason="BRANCH_MOVED",
            )
        raise FailedPrecondition(
            f"the origin did not take the push to {quoted(branch)}. The work is still in its "
            f"thread; mend the cause and merge again. Git said: {result.stderr}",
            reason="PUSH_REJECTED",
        )

    async def attempt(self, git: Git, *arguments: str) -> Captured:
        config = [
            ("http.followRedirects", "false"),  # they would pass by the check of the host
            ("http.curloptResolve", self.resolve),
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "120"),
        ]
        for name, value in self.secret.headers.items():
            config.append(("http.extraHeader", f"{name}: {value.decode()}"))
        variables = {"GIT_ALLOW_PROTOCOL": "file" if is_local(self.url) else "http:https"}
        for name, usual_name in _CERTIFICATES.items():
            if path := os.getenv(name) or os.getenv(usual_name):
                variables[name] = path
        result = await git.attempt(*arguments, config=config, variables=variables)
        return replace(result, stderr=self.secret.redact(result.stderr))

    def explain(self, result: Captured) -> FailedPrecondition:
        if _REFUSED.search(result.stderr):
            if self.secret.headers:
                cause = "refused the credential; check the secret, and what it may access"
            else:
                cause = "wants a credential, or has no such repository; name a secret (--secret)"
            return FailedPrecondition(f"{self.url} {cause}", reason="CREDENTIAL_REFUSED")
        if re.search(r"returned error: 30\d", result.stderr):
            cause = "it redirects, which is not followed; give the final URL, which may end in .git"
        else:
            cause = f"check the URL. Git said: {result.stderr}"
        return _unreachable(f"{self.url} can't be read as a git repository; {cause}")


def is_local(url: str) -> bool:
    return url.startswith(("/", "file://"))


def credential_home(repository: Repository) -> str:
    """The only place that its credential may go."""
    return "" if is_local(repository.url) else origin(http_url(repository.url))


def check(repository: Repository) -> None:
    """Refuses a URL or a credential that could never work."""
    url, credential = repository.url, repository.credential
    try:
        if not url.isprintable() or not (is_local(url) or re.match("https?://", url, re.I)):
            raise InvalidSource(
                f"repository.url is {quoted(url)}; give an https URL or an absolute path. SSH is "
                "not supported"
            )
        if is_local(url):
            if repository.HasField("credential"):
                raise InvalidSource("a path needs no credential; leave it out")
            return
        check_source_url(url, "repository.url")
        if "?" in url or "#" in url:
            raise InvalidSource("repository.url must have no query and no fragment")
        if repository.HasField("credential"):
            in_header = credential.WhichOneof("place") in (None, "header")
            if credential.kind == Credential.OAUTH_CLIENT or not in_header:
                raise InvalidSource("git takes only BASIC, BEARER, or an API_KEY in a `header`")
            _bound(repository)
    except InvalidSource as error:
        raise InvalidArgument(str(error), reason="INVALID_REPOSITORY") from None


async def reach(settings: ToolsSettings, company: str, repository: Repository) -> Origin:
    """Asks the origin for its branches. Raises if it may not be reached, or doesn't answer."""
    try:
        candidates = await _ways_to_reach(settings, company, repository)
    except ToolFailure as failure:
        raise _unreachable(str(failure)) from None
    git = Git(NO_REPOSITORY, _ANSWER_SECONDS)
    for candidate in candidates:
        try:
            result = await candidate.attempt(
                git, "ls-remote", "--symref", "--", candidate.url, "HEAD", _ALL_BRANCHES
            )
        except GitError as error:
            if error.reason == "GIT_MISSING":
                raise
            raise _unreachable(f"{candidate.url} did not answer: {error}") from None
        if not _REFUSED.search(result.stderr):
            break
    if result.status:
        raise candidate.explain(result)
    listing = result.stdout.decode(errors="replace")
    refs = parse_refs(re.sub(r"(?m)^ref: .*", "", listing))
    default = _DEFAULT_BRANCH.match(listing)
    return replace(
        candidate,
        branches={ref: commit for ref, commit in refs.items() if ref.startswith("refs/heads/")},
        default_branch=default[1] if default else "",
    )


async def _ways_to_reach(
    settings: ToolsSettings, company: str, repository: Repository
) -> list[Origin]:
    if is_local(repository.url):
        return [Origin(_allowed_path(settings, repository.url))]
    url = http_url(repository.url)
    public = Origin(str(url), resolve=await _pinned(settings, url))
    if not repository.HasField("credential"):
        return [public]
    secrets = [load_secret(settings.secrets, company, _bound(repository))]
    credential = repository.credential
    if not credential.kind and not credential.header:
        # The large hosts take a token only as a password. Others want it as a bearer token.
        secrets.insert(0, token_as_password(settings.secrets, company, credential.secret))
    return [replace(public, secret=secret) for secret in secrets]


def _bound(repository: Repository) -> dict[str, object]:
    credential = MessageToDict(repository.credential, preserving_proto_field_name=True)
    return bind_credential({"credentials": [{"kind": "BEARER"} | credential]}, repository.url, "")


async def _pinned(settings: ToolsSettings, url: httpx2.URL) -> str:
    host = url.raw_host.decode()
    addresses = await HostPolicy.for_sources(settings).allowed_addresses(host)
    if addresses == [host]:
        return ""
    port = url.port or (443 if url.scheme == "https" else 80)
    return f"{host}:{port}:" + ",".join(f"[{each}]" if ":" in each else each for each in addresses)


def _allowed_path(settings: ToolsSettings, url: str) -> str:
    given = unquote(urlsplit(url).path) if url.startswith("file://") else url
    path = Path(os.path.realpath(given.replace("\0", "")))
    is_listed = any(path.is_relative_to(each.resolve()) for each in settings.repository_paths)
    if settings.authenticates and not is_listed:
        raise ToolFailure(
            f"The path {quoted(given)} is not allowed; the operator can list its folder in "
            "HIVE_REPOSITORY_PATHS."
        )
    # A push runs the origin's hooks, and agents can write those in a workspace.
    if path.is_relative_to(settings.workspaces.resolve()):
        raise ToolFailure("An origin can't be inside HIVE_WORKSPACE_DIR; move it elsewhere.")
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise ToolFailure(f"There is no folder {quoted(given)} where the tools service runs.")
    return str(path)


def _unreachable(message: str) -> FailedPrecondition:
    return FailedPrecondition(message, reason="ORIGIN_UNREACHABLE")
