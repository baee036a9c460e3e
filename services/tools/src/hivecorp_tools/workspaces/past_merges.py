"""What a thread's merges changed, for after its clone has gone.

A caller names a thread and never a commit, so it can't reach any other work in the mirror.
"""

import re

from hive.tools.v1.tools_pb2 import GetWorkspaceDiffResponse
from hivecorp_tools.workspaces import mirrors
from hivecorp_tools.workspaces.clones import Thread
from hivecorp_tools.workspaces.thread_work import read_diff

_ENDS = re.compile(r"([0-9a-f]{40}) ([0-9a-f]{40})$", re.MULTILINE)


def note(thread: Thread, start: str, commit: str) -> None:
    """Call it before the push, so that a merge that is killed just after is known too."""
    with thread.folder.merges.open("a") as merges:
        merges.write(f"{start} {commit}\n")


async def latest_diff(thread: Thread) -> GetWorkspaceDiffResponse:
    try:
        noted = _ENDS.findall(thread.folder.merges.read_text())
    except FileNotFoundError:
        noted = []
    mirror = mirrors.mirror_git(thread.settings, thread.folder.repository)
    for start, commit in reversed(noted):
        if await mirror.contains(commit, start):  # the mirror lacks a commit whose push failed
            return await read_diff(mirror, f"{start}..{commit}")
    return GetWorkspaceDiffResponse()
