"""Who may read and write what."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.store.memories import STANDING_TYPES
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import PermissionDenied
from hivecorp_search.index import Index, Mask


@dataclass(frozen=True)
class Reader:
    """A caller and the roles that it reads as: the one that its request names, or all it has."""

    caller: Caller
    roles: frozenset[str] | None
    """None is every role."""

    @classmethod
    def of(cls, caller: Caller, role: str = "", room_id: str = "") -> Self:
        """Raises PermissionDenied unless the caller may act as the role and enter the room."""
        if room_id:
            caller.require_room(room_id)
        if role:
            caller.require_role(role)
            return cls(caller, frozenset([role.casefold()]))
        if caller.has_every_role:
            return cls(caller, None)
        return cls(caller, frozenset(caller.roles))

    @property
    def company(self) -> str:
        return self.caller.company

    def may_read(self, item: Memory | ChatMessage) -> bool:
        if item.room_id and not self.caller.may_enter(item.room_id):
            return False
        return self.is_among(item.roles)

    def is_among(self, roles: Collection[str]) -> bool:
        """Whether it may read what is kept for these roles."""
        if self.roles is None or not roles:
            return True
        allowed_roles = audience(roles)
        return not allowed_roles or bool(allowed_roles & self.roles)

    def mask(self, index: Index) -> Mask:
        """The items of a shelf that the roles may read."""
        if self.roles is None:
            return index.live
        restricted = index.with_label("role", index.label_values("role"))
        return (index.live & ~restricted) | index.with_label("role", self.roles)


def audience(roles: Iterable[str]) -> frozenset[str]:
    """The roles that may read an item; empty if all may."""
    folded = frozenset(role.casefold() for role in roles)
    return frozenset() if "*" in folded else folded


def require_scope(caller: Caller, item: Memory | ChatMessage) -> None:
    """A caller may write only to a room that it may enter, and for roles that it has."""
    if item.room_id:
        caller.require_room(item.room_id)
    for role in sorted(audience(item.roles)):
        caller.require_role(role)


def require_may_store(caller: Caller, memory: Memory) -> None:
    """A standing memory needs an admin, or an approver whose rights cover all that it reaches."""
    if memory.supersedes and caller.approver and not _room_may_edit(caller, memory):
        # It has the room and roles of the old one, which may be more roles than the caller has.
        _require_covered(caller.approver, memory)
        return
    require_scope(caller, memory)
    needs_approval = memory.type in STANDING_TYPES or not memory.room_id
    if caller.approver and needs_approval:
        _require_covered(caller.approver, memory)
    else:
        _require_type(caller, memory)


def require_may_change(caller: Caller, memory: Memory) -> None:
    """To edit, restore or delete. Neither a tool nor an approval gives these."""
    _require_type(caller, memory)
    require_writer(caller, memory)


def require_may_archive(caller: Caller, memory: Memory) -> None:
    """To archive or supersede. A tool may do so to its room's own, and to more with approval."""
    if _room_may_edit(caller, memory):
        return
    if caller.approver:
        _require_covered(caller.approver, memory)
    else:
        require_may_change(caller, memory)


def archiver(caller: Caller) -> str:
    """The user who answers for archiving a memory."""
    return (caller.approver or caller).user


def speaks_for_agents(caller: Caller) -> bool:
    """Whether the caller's AGENT and TOOL messages count as an agent's own."""
    return caller.admin or caller.via in ("agent", "work")


def require_writer(caller: Caller, item: Memory | ChatMessage) -> None:
    if not caller.admin and item.principal != caller.user:
        raise PermissionDenied(
            "only the user who stored this, or an admin, may change, supersede or delete it",
            reason="NOT_THE_WRITER",
        )
    require_scope(caller, item)


def _room_may_edit(caller: Caller, memory: Memory) -> bool:
    """The tools service, which knows the room of its call, keeps to that room."""
    if caller.via != "tools" or not memory.room_id or memory.type in STANDING_TYPES:
        return False
    return caller.may_enter(memory.room_id) and all(map(caller.may_act_as, audience(memory.roles)))


def _require_type(caller: Caller, memory: Memory) -> None:
    if memory.type in STANDING_TYPES:
        caller.require_admin("write culture, rules and preferences, which are in every prompt")


def _require_covered(approver: Caller, memory: Memory) -> None:
    if memory.room_id:
        roles = audience(memory.roles) or ["*"]
        covered = approver.may_enter(memory.room_id) and all(map(approver.may_act_as, roles))
    else:
        covered = approver.has_whole_company
    if not covered or not (approver.approve or approver.admin):
        raise PermissionDenied(
            "the person who approved this may not approve for every room and role that would read "
            "it; call again, and have someone approve who may",
            reason="BEYOND_APPROVER",
        )
