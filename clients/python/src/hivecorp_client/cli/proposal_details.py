"""Prints a proposal in full: its change, its evidence, its trial and what people decided."""

import shlex
from itertools import zip_longest

from rich.cells import set_cell_size

from hive.tools.v1.tools_pb2 import Grant
from hive.work.v1.growth_pb2 import Evidence, LimitChange, NewMemory, Proposal
from hivecorp_client.cli.grants import when_it_asks
from hivecorp_client.cli.output import (
    echo,
    echo_fields,
    echo_quoted,
    echo_wrapped,
    enum_name,
    format_time,
    hint,
    line_width,
    shorten,
    wrap,
)
from hivecorp_client.cli.proposal_text import model_warning, next_commands, origin_of
from hivecorp_client.cli.trial_text import echo_trial
from hivecorp_client.cli.work_text import echo_commands

_LATEST_EVIDENCE = 5
_SIDE_BY_SIDE_WIDTH = 80
_WIDEST_SIDE = 58
# What happened, and the command that opens it.
_EVIDENCE = {
    Evidence.RATING: ("Rated bad", "hive turns show"),
    Evidence.DENIAL: ("Denied", "hive tools log"),
    Evidence.REVIEW: ("Sent back", "hive tasks show"),
    Evidence.MEMORY: ("Stored", "hive memories show"),
    Evidence.QUESTION: ("Asked", "hive turns show"),
    Evidence.APPROVAL: ("Approved", "hive tools log"),
    Evidence.GRANT: ("Granted", ""),
    Evidence.LIMIT: ("Stopped", "hive turns show"),
    Evidence.TASK: ("Fell short", "hive tasks show"),
}


def echo_proposal(proposal: Proposal, whole: bool) -> None:
    fields = {
        "id": proposal.id,
        "state": enum_name(proposal, "state"),
        "from": origin_of(proposal),
        "sprint": proposal.sprint_id,
        "created": format_time(proposal.create_time),
    }
    echo_fields({name: text for name, text in fields.items() if text})
    echo()
    echo_change(proposal)
    if proposal.reason:
        echo("\nWhy", "bold")
        echo_quoted(proposal.reason)
    if not proposal.change.HasField("retire"):  # whose evidence is the two memories above
        _echo_evidence(proposal, whole)
    if proposal.HasField("trial"):
        echo()
        echo_trial(proposal.trial, whole)
    for decision in proposal.decisions:
        decided = f"{enum_name(decision, 'state').capitalize()} by {shorten(decision.principal)}"
        echo()
        echo_wrapped(f"{decided}, {format_time(decision.create_time)}", style="bold")
        echo_quoted(decision.comment)
    echo_next_steps(proposal)


def echo_next_steps(proposal: Proposal) -> None:
    """Comes last, where the eye is after a long output."""
    is_open = proposal.state == Proposal.OPEN
    if commands := next_commands(proposal):
        echo()
    if is_open and (warning := model_warning(proposal)):
        echo_wrapped(warning, style="yellow")
    echo_commands(commands)
    if is_open and not proposal.may_decide:
        writer = proposal.change.retire.writer
        hint(f"Only {shorten(writer) + ' or ' if writer else ''}an admin may decide on it.")


def echo_change(proposal: Proposal) -> None:
    """A person applies exactly this, so none of it is cut."""
    change = proposal.change
    match change.WhichOneof("kind"):
        case "lesson":
            _echo_memory("a lesson", change.lesson, "title")
        case "answer":
            what = "an answer" if change.answer.content else "your answer"
            _echo_memory(what, change.answer, "question")
        case "retire":
            _echo_heading("Archive the older of two memories")
            _echo_retirement(proposal)
        case "instruction":
            _echo_heading(f"Add a line to the instructions of {change.instruction.agent_id}")
            echo_quoted(change.instruction.text)
        case "limit":
            _echo_limit(change.limit)
        case "add_grant":
            _echo_grant(f"{proposal.title}, by adding this grant", change.add_grant)
        case "remove_grant":
            _echo_grant(f"{proposal.title}, by deleting this grant", change.remove_grant)
        case _:
            _echo_heading(proposal.title)


def _echo_heading(text: str) -> None:
    echo_wrapped(shorten(text, 1000), style="bold")


def _echo_memory(what: str, memory: NewMemory, title_label: str) -> None:
    scope = f"room {memory.room_id}" if memory.room_id else "the whole company"
    _echo_heading(f"Store {what} for {scope}")
    if memory.title:
        echo_fields({title_label: memory.title}, "  ", wrap=True)
    echo_quoted(memory.content)
    if memory.memory_id:
        echo_commands([f"hive memories show {memory.memory_id}"])


def _echo_limit(limit: LimitChange) -> None:
    _echo_heading(f"Set {limit.name} of {limit.agent_id}")
    before = f"{limit.old_value:,}" if limit.old_value else "the service's setting"
    echo_fields({"from": before, "to": f"{limit.value:,}"}, "  ")


def _echo_grant(heading: str, grant: Grant) -> None:
    _echo_heading(heading)
    fields = {
        "role": grant.role,
        "tools": grant.tool_pattern,
        "max risk": enum_name(grant, "max_risk") or "any",
        "asks": when_it_asks(grant),
    }
    echo_fields(fields, "  ", wrap=True)


def _echo_retirement(proposal: Proposal) -> None:
    retire, by_id = proposal.change.retire, {each.id: each for each in proposal.evidence}
    sides = {
        label: by_id.get(memory_id, Evidence(id=memory_id))
        for label, memory_id in [("Older, to archive", retire.memory_id), ("Newer", retire.kept_id)]
    }
    if line_width() < _SIDE_BY_SIDE_WIDTH:
        for label, memory in sides.items():
            echo_wrapped(f"{label}: {_circumstances(memory)}", "  ")
            echo_quoted(_memory_text(memory))
            echo_commands([f"hive memories show {memory.id}"])
        return
    width = min((line_width() - 4) // 2, _WIDEST_SIDE)
    headings = [wrap(f"{label}\n{_circumstances(each)}", width) for label, each in sides.items()]
    texts = [
        [f"│ {line}" for line in wrap(_memory_text(each), width - 2)] for each in sides.values()
    ]
    for columns in (headings, texts):
        for left, right in zip_longest(*columns, fillvalue=""):
            echo(f"  {set_cell_size(left, width)}  {right}".rstrip())
    echo_commands(f"hive memories show {memory.id}" for memory in sides.values())


def _memory_text(memory: Evidence) -> str:
    return f"{memory.subject}\n{memory.text}" if _has_own_subject(memory) else memory.text


def _has_own_subject(evidence: Evidence) -> bool:
    """A subject may be just the start of the text."""
    return not " ".join(evidence.text.split()).startswith(evidence.subject.removesuffix("…"))


def _circumstances(evidence: Evidence) -> str:
    parts = [
        f"by {evidence.author}" if evidence.author else "",
        f"in {evidence.room_id}" if evidence.room_id else "",
        f"on {format_time(evidence.create_time)}" if evidence.create_time.seconds else "",
    ]
    return shorten(" ".join(parts))


def _echo_evidence(proposal: Proposal, whole: bool) -> None:
    if not proposal.evidence:
        return
    shown = proposal.evidence if whole else proposal.evidence[-_LATEST_EVIDENCE:]
    echo()
    if len(shown) == len(proposal.evidence):
        _echo_heading("Evidence")
    else:
        _echo_heading(f"Evidence: {len(shown)} of {len(proposal.evidence)}; --all shows the rest")
    for number, evidence in enumerate(shown):
        if number:
            echo()
        happened, command = _EVIDENCE.get(evidence.kind, ("Noted", ""))
        echo_wrapped(f"{happened} {_circumstances(evidence)}", "  ")
        if _has_own_subject(evidence):
            echo_fields({"about": shorten(evidence.subject)}, "  ", wrap=True)
        echo_quoted(evidence.text)
        if command:
            echo_commands([f"{command} {evidence.id}"])
        elif evidence.kind == Evidence.GRANT:
            echo_commands(f"hive grants list --role {shlex.quote(role)}" for role in evidence.roles)
