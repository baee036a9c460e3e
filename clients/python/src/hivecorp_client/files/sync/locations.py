"""Where a folder is, in terms that are the same however it was named."""

import re
import subprocess
from pathlib import Path, PurePosixPath

from hivecorp_client.files.text import readable_name


def locate(folder: Path) -> PurePosixPath:
    """Its place in the git repository that it was cloned from, or else its real path."""
    folder = folder.resolve()
    for top in (folder, *folder.parents):
        if (top / ".git").exists() and (origin := _origin(top)):
            return origin / readable_name(folder.relative_to(top).as_posix())
    return PurePosixPath(readable_name(folder.as_posix()))


def _origin(top: Path) -> PurePosixPath | None:
    command = ["git", "config", "--local", "remote.origin.url"]
    try:
        done = subprocess.run(command, cwd=top, capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    # https://token@host/team/docs.git and git@host:team/docs are one repository.
    url = done.stdout.decode(errors="replace").strip()
    address = re.sub(r"^(\w+://)?([^/@]*@)?|/?\.git/?$", "", url)
    return PurePosixPath(address.replace(":", "/"))
