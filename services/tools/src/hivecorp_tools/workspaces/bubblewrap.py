"""What a command sees: a work folder, the system's programs, the toolchains, and nothing else."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces.folders import WorkFolder
from hivecorp_tools.workspaces.processes import Program
from hivecorp_tools.workspaces.resource_limits import ulimit_commands

_SYSTEM_PATHS = [
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/hosts", "/etc/nsswitch.conf"),
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/ca-trust/extracted", "/etc/pki/tls/certs"),
]
_SYSTEM_PROGRAMS = ["/usr/local/bin", "/usr/bin", "/bin"]
_WORKSPACE, _HOME, _MIRROR = "/workspace", "/home/agent", "/mirror"


def shell() -> str:
    return "/bin/bash" if shutil.which("/bin/bash") else "/bin/sh"


def sandboxed(
    settings: ToolsSettings,
    folder: WorkFolder,
    arguments: Sequence[str],
    *,
    network: bool = False,
    read_only: bool = False,
) -> Program:
    bwrap = shutil.which("bwrap") or "bwrap"
    line = [bwrap, "--unshare-all", "--cap-drop", "ALL"]
    line += ["--die-with-parent", "--new-session", "--hostname", "sandbox"]
    # These folders are in memory. Bubblewrap before 0.7 can't limit them.
    size = ["--size", str(settings.sandbox_memory_bytes)] if _has_size_option(bwrap) else []
    line += [*size, "--tmpfs", "/", *size, "--tmpfs", "/tmp", "--proc", "/proc"]
    line += ["--dev", "/dev", *size, "--tmpfs", "/dev/shm", "--remount-ro", "/dev"]
    line += _read_only_mounts(settings)
    if network:
        line += ["--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]
    bind = "--ro-bind" if read_only else "--bind"
    line += [bind, str(folder.path), _WORKSPACE, "--chdir", _WORKSPACE]
    variables = {"HOME": _WORKSPACE}
    if folder.home and folder.mirror:
        line += [bind, str(folder.home), _HOME, "--ro-bind", str(folder.mirror), _MIRROR]
        variables = {"HOME": _HOME, "MIRROR": _MIRROR}
    line += ["--", shell(), "-c", f'{ulimit_commands(settings)}exec "$@"', "-", *arguments]
    # bwrap itself gets the clean environment too, because a command can read it in /proc.
    return Program(line, _environment(settings, folder) | variables, folder.path)


def unsandboxed(settings: ToolsSettings, folder: WorkFolder, arguments: Sequence[str]) -> Program:
    variables = {"HOME": str(folder.home or folder.path)}
    if folder.mirror:
        variables["MIRROR"] = str(folder.mirror)
    return Program(arguments, _environment(settings, folder) | variables, folder.path)


def git_identity(author: str) -> dict[str, str]:
    """The variables under which git commits as this agent."""
    name = " ".join(re.findall(r"\w[\w.-]*", author)) or "agent"
    email = f"{name.replace(' ', '-')}@hive.invalid"
    return {
        "GIT_AUTHOR_NAME": name,
        "GIT_AUTHOR_EMAIL": email,
        "GIT_COMMITTER_NAME": name,
        "GIT_COMMITTER_EMAIL": email,
    }


def _environment(settings: ToolsSettings, folder: WorkFolder) -> dict[str, str]:
    path = os.pathsep.join([*_toolchain_programs(settings.toolchains), *_SYSTEM_PROGRAMS])
    variables = {"PATH": path, "LANG": "C.UTF-8", "TERM": "dumb", "USER": "agent"}
    variables |= git_identity(folder.author) | {"GIT_EDITOR": "true"}
    return variables | settings.sandbox_env


def _toolchain_programs(toolchains: Sequence[Path]) -> list[str]:
    """The folders for PATH: those of the service's own that are in a toolchain, then the usual."""
    inherited = [
        Path(each)
        for each in os.get_exec_path()
        if any(Path(each).is_relative_to(toolchain) for toolchain in toolchains)
    ]
    usual = [toolchain / name for toolchain in toolchains for name in ("shims", "bin", "")]
    return list(dict.fromkeys(str(each) for each in [*inherited, *usual] if each.is_dir()))


def _read_only_mounts(settings: ToolsSettings) -> list[str]:
    shared = [*map(Path, _SYSTEM_PATHS), *settings.toolchains]
    mounts = [word for path in shared for word in ("--ro-bind-try", str(path), str(path))]
    # If Hive keeps its own data in one of these, that must be covered up.
    private = [settings.data_dir, settings.secrets, settings.workspaces, settings.tls_key_file]
    resolved = sorted((each.resolve() for each in private if each and each.exists()), reverse=True)
    for path in shared:
        real = path.resolve()
        for inside in (each for each in resolved if each.is_relative_to(real)):
            cover = ["--tmpfs"] if inside.is_dir() else ["--ro-bind", "/dev/null"]
            mounts += [*cover, str(path / inside.relative_to(real))]
    return mounts


@cache
def _has_size_option(bwrap: str) -> bool:
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True).stdout
