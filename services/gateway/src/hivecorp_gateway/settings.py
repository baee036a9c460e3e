"""The gateway's settings."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, DirectoryPath, field_validator
from pydantic_settings import NoDecode

from hivecorp_runtime.settings import Port, ProcessSettings


def _split(value: object) -> object:
    return value.replace(",", " ").lower().split() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class GatewaySettings(ProcessSettings):
    web_port: Port = 8420
    """The port of the console, HTTP and MCP; 0 picks a free one. If it is unset and 8420 is taken,
    hive-local picks another."""
    web_hosts: Names = ()
    """The names by which the gateway is reached, such as an ingress's, separated by commas (`*` is
    any text). localhost and IP addresses need no entry."""
    web_origins: Names = ()
    """The other sites whose pages may call the gateway, such as https://app.example.com, separated
    by commas."""
    console_dir: DirectoryPath | None = None
    """A folder to serve in place of the console that comes with Hive."""

    agent_address: str = "127.0.0.1:50051"
    """Where the agent service listens."""
    memory_address: str = "127.0.0.1:50052"
    """Where the memory service listens."""
    tools_address: str = "127.0.0.1:50053"
    """Where the tools service listens."""
    work_address: str | None = None
    """Where the work service listens. Unset: there is none, and its RPCs are UNIMPLEMENTED."""

    @property
    def is_exposed(self) -> bool:
        """Whether the gateway may serve only services that authenticate."""
        return not (self.is_on_loopback or self.allow_unauthenticated)

    @field_validator("console_dir")
    @classmethod
    def _has_index(cls, folder: Path | None) -> Path | None:
        if folder and not (folder / "index.html").is_file():
            raise ValueError("must hold an index.html, as a build of the console does")
        return folder

    @field_validator("web_hosts")
    @classmethod
    def _are_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"[a-z0-9_.*-]+", name):
                raise ValueError(
                    f"{name} must be an ASCII name such as hive.example.com, with no scheme or port"
                )
        return names

    @field_validator("web_origins")
    @classmethod
    def _are_origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        for origin in origins:
            if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[a-z0-9_.:\[\]-]+/?", origin):
                raise ValueError(
                    f"{origin} must be an origin such as https://app.example.com, "
                    "with a scheme and with no path or wildcard"
                )
        # As a browser writes them, without the scheme's own port.
        usual_port = r"^(http://.*):80$|^(https://.*):443$"
        return tuple(re.sub(usual_port, r"\1\2", origin.rstrip("/")) for origin in origins)
