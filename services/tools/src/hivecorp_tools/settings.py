"""The settings of the tools service."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr
from pydantic_settings import NoDecode

from hivecorp_runtime.auth.identity import LOCAL_ADMIN
from hivecorp_runtime.settings import MIB, Port
from hivecorp_search.settings import EmbedderSettings
from hivecorp_tools.definitions import ImportLimits

# Link-local addresses are left out, as that is where a cloud hands out its machine's credentials.
_LOCAL_NETWORKS = ("127.0.0.0/8", "::1", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")


def _split_hosts(value: object) -> object:
    if not isinstance(value, str):
        return value
    entries = value.replace(",", " ").split()
    for entry in entries:
        if "/" in entry or ":" in entry:
            try:
                ipaddress.ip_network(entry, strict=False)
            except ValueError:
                raise ValueError(
                    f"{entry} must be a host name, an address or a range such as 10.0.0.0/8, "
                    "with no scheme or port"
                ) from None
    return entries


Hosts = Annotated[tuple[str, ...], BeforeValidator(_split_hosts)]


def _split_folders(value: object) -> object:
    if not isinstance(value, str):
        return value
    folders = [Path(each.strip()).expanduser() for each in re.split("[,:]", value) if each.strip()]
    if relative := [each for each in folders if not each.is_absolute()]:
        raise ValueError(f"{relative[0]} must be an absolute path")
    return folders


Folders = Annotated[tuple[Path, ...], BeforeValidator(_split_folders)]


class StdioServer(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    command: str
    args: list[str] = []
    env: dict[str, SecretStr] = {}
    companies: list[str] = [LOCAL_ADMIN.company]


class ToolsSettings(EmbedderSettings):
    port: Port = 50053
    """The gRPC port; 0 picks a free one."""
    memory_address: str = "127.0.0.1:50052"
    """Where the memory service listens."""
    work_address: str | None = None
    """Where the work service listens. Unset: there is none, and its tools are not offered."""

    tool_seconds: float = Field(60, gt=0)
    """How long a tool may run, and how long an MCP server may take to list its tools."""
    max_command_seconds: float = Field(1800, gt=0)
    """The longest timeout that shell_exec takes, and the limit of a repository's setup, check and
    fetch."""
    max_output_bytes: int = Field(32 * 1024, ge=1024, le=MIB)
    """The most output that a tool call returns. Of a longer one, it returns the start and the
    end."""
    max_kept_output_bytes: int = Field(4 * MIB, ge=2 * MIB, le=32 * MIB)
    """The most of a long output that is stored for knowledge_search to read. Past that, its middle
    is dropped."""
    max_running_tools: int = Field(128, ge=1)
    """Tools that a replica runs at once; more get RESOURCE_EXHAUSTED. A company leaves a sixteenth
    of them for others."""
    approval_seconds: float = Field(24 * 3600, gt=0, le=10**9)
    """How long a tool call waits for approval before it expires."""
    unattended_approval_seconds: float = Field(6 * 86_400, gt=0, le=10**9)
    """The same for a call of a task or a schedule, if it is longer. Keep both below
    HIVE_REQUEST_ID_DAYS, after which a turn can't find its call again."""
    output_retention_days: float = Field(0, ge=0, le=36_500)
    """The days after which a tool call's output is dropped; the rest of its record stays. 0: it is
    kept until its room is purged."""

    workspace_dir: Path | None = None
    """The folder that holds each company's workspace and repositories. Unset: workspaces in
    HIVE_DATA_DIR."""
    file_tools: bool = True
    """Whether file_read, file_search, file_edit and file_write are offered."""
    shell: Literal["sandbox", "unsandboxed", "off"] = "sandbox"
    """How shell_exec runs: sandbox (in bubblewrap, and off if that doesn't work), off, or
    unsandboxed, which lets a command reach all that this service can."""
    toolchains: Annotated[Folders, NoDecode] = ()
    """The folders that commands can read and run programs from, beside the system's own, separated
    by commas: ~/.pyenv,~/.local/bin."""
    sandbox_env: dict[str, str] = Field(default_factory=dict)
    """Variables for every command, as JSON: {"JAVA_HOME": "/opt/jdk"}. Agents can read them."""
    sandbox_memory_bytes: int = Field(4096 * MIB, ge=32 * MIB)
    """The memory that a sandboxed command's processes may use together."""
    sandbox_processes: int = Field(1024, ge=16)
    """The processes that a sandboxed command may run at once."""
    sandbox_file_bytes: int = Field(2048 * MIB, ge=MIB)
    """The largest file that a sandboxed command may write."""
    repository_paths: Annotated[Folders, NoDecode] = ()
    """With authentication on, the folders in which a repository's origin may be, separated by
    commas. Without it, any path is allowed."""
    clone_idle_seconds: float = Field(7 * 86_400, gt=0, le=10**9)
    """How long an unused clone stays. Its unmerged work is kept, and comes back in the next."""
    searxng_url: str | None = Field(None, pattern=r"^https?://[^\s/]")
    """A SearXNG server for web_search, with its json format turned on."""
    brave_api_key: SecretStr | None = None
    """A Brave Search key for web_search, used if there is no HIVE_SEARXNG_URL."""
    brave_url: str = Field("https://api.search.brave.com/res/v1/web/search", pattern=r"^https?://")
    """The endpoint of Brave Search."""
    web_private_hosts: Annotated[Hosts, NoDecode] = ()
    """The private hosts that web_fetch may reach, separated by commas: names (`*` is any text),
    addresses or ranges such as 10.0.0.0/8."""

    source_private_hosts: Annotated[Hosts | None, NoDecode] = None
    """The private hosts that sources and repositories may be on, in the same form. Unset: none
    with authentication, and otherwise loopback and the private IPv4 ranges."""
    secrets_dir: Path | None = None
    """The folder of the secrets that sources and repositories may use, one file `<company>.<name>`
    each. Unset: secrets in HIVE_DATA_DIR. The company `default` also has each HIVE_SECRET_<NAME>
    variable."""
    mcp_servers: dict[str, StdioServer] = Field(default_factory=dict)
    """The stdio MCP servers that a source may name, as JSON: {"time": {"command": "uvx", "args":
    ["mcp-server-time"], "env": {}, "companies": ["default"]}}. `*` is every company."""
    mcp_idle_seconds: float = Field(300, gt=0, le=10**9)
    """How long an unused MCP session or stdio process is kept. A turn's wait for an approval
    doesn't count against its sessions."""
    max_mcp_sessions: int = Field(200, ge=1)
    """The MCP sessions and stdio processes that a replica keeps between calls."""
    import_seconds: float = Field(120, gt=0)
    """How long importing one source may take."""
    max_source_tools: int = Field(20_000, ge=1)
    """The most tools in one source."""
    max_schema_bytes: int = Field(16 * 1024, ge=1024, le=256 * 1024)
    """The size above which an imported schema is shortened: descriptions first, then depth."""

    @property
    def workspaces(self) -> Path:
        return self.workspace_dir or self.data_dir / "workspaces"

    @property
    def secrets(self) -> Path:
        return self.secrets_dir or self.data_dir / "secrets"

    @property
    def import_limits(self) -> ImportLimits:
        return ImportLimits(self.max_json_depth, self.max_source_tools, self.max_schema_bytes)

    @property
    def source_hosts(self) -> tuple[str, ...]:
        if self.source_private_hosts is not None:
            return self.source_private_hosts
        return () if self.authenticates else _LOCAL_NETWORKS
