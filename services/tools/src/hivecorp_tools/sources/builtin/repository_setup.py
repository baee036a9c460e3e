"""`repository_setup`: the repository's setup command on an agent's own changes. It always asks."""

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_runtime.errors import FailedPrecondition
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.json_values import Json
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ProposedCall, ToolInvocation
from hivecorp_tools.workspaces import calls, clones, git, mirrors, sandbox
from hivecorp_tools.workspaces.clones import Thread
from hivecorp_tools.workspaces.thread_work import has_work, read_work

_FILLED_IN = "Hive fills this in for the person who approves."
_FILES_SHOWN = 50


async def _find_thread(deps: Dependencies, call: ProposedCall) -> Thread:
    if not call.repository_id:
        raise FailedPrecondition("repository_setup works only in a repository")
    thread = await deps.database.read(calls.find_thread, deps, call.caller, call)
    if not thread.repository.setup_command:
        raise FailedPrecondition("this repository has no setup command")
    return thread


async def _describe_changes(deps: Dependencies, call: ProposedCall) -> Json:
    """What the approval covers: this command, on exactly these files."""
    thread = await _find_thread(deps, call)
    async with clones.use_clone(thread), read_work(deps.settings, thread.folder) as work:
        branch = f"refs/heads/{thread.repository.branch}"
        head = await mirrors.mirror_git(deps.settings, thread.folder.repository).run(
            "rev-parse", branch
        )
        changes = await work.git.run(
            "diff", f"--stat=100,70,{_FILES_SHOWN}", f"{head}...{work.commit}"
        )
    return {
        "reason": call.arguments["reason"],
        "command": thread.repository.setup_command,
        "changes": changes or "(none)",
        "etag": work.tree,
    }


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    thread = await _find_thread(deps, call)
    approved = call.arguments["command"], call.arguments["etag"]
    async with thread.locked(shared=False):
        if has_work(thread.folder):
            async with read_work(deps.settings, thread.folder) as work:
                if (thread.repository.setup_command, work.tree) == approved:
                    return await clones.set_up_on_work(thread, work)
    raise ToolFailure("The files or the command changed after this was asked for; call it again.")


TOOL = BuiltinTool(
    name="repository_setup",
    description=(
        "Install the repository's dependencies again, after you changed which ones it needs. It "
        "runs the setup command with a network, so a person must approve it. Ignored files "
        "are lost."
    ),
    risk="DANGEROUS",
    arguments={
        "reason": string_argument("What you changed and why, for that person.", minLength=1),
        **{name: string_argument(_FILLED_IN) for name in ("command", "changes", "etag")},
    },
    required=["reason"],
    first_grants={"Developer": Grant.ASK},
    run=_run,
    time_limit=lambda _, settings: 2 * settings.max_command_seconds,
    only_by_name=True,
    why_unavailable=(git.why_unavailable, sandbox.why_unavailable),
    complete_arguments=_describe_changes,
    always_asks=lambda _: True,
)
