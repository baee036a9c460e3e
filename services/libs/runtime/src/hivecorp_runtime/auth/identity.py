"""Who is calling, and what they may do."""

import fnmatch
import glob
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from hivecorp_runtime.errors import PermissionDenied, quoted


@dataclass(frozen=True)
class Caller:
    """Built from a verified token, never from a request's fields. An admin may do everything."""

    user: str
    company: str
    roles: tuple[str, ...] = ()
    """Case-folded; "*" is every role."""
    rooms: tuple[str, ...] = ()
    """Patterns, as `matches` reads them."""
    approve: bool = False
    admin: bool = False
    via: str = ""
    """The Hive service that is calling on this user's behalf, if one is."""
    token: str = field(default="", repr=False, compare=False)
    """The bearer token as it arrived, for forwarding an approval. It is never stored."""
    approver: "Caller | None" = None
    """The person who approved the tool call that a service is making. It is never stored."""
    only_room: str = ""
    """If set, no other room may be entered. `rooms` can't say that of an id with a `*` in it."""

    @property
    def has_every_role(self) -> bool:
        return self.admin or "*" in self.roles

    @property
    def has_whole_company(self) -> bool:
        """Whether the caller has every role in every room."""
        return self.admin or ("*" in self.roles and "*" in self.rooms)

    def may_act_as(self, role: str) -> bool:
        return self.has_every_role or role.casefold() in self.roles

    def has_roles_of(self, other: "Caller") -> bool:
        return all(map(self.may_act_as, ["*"] if other.has_every_role else other.roles))

    def may_enter(self, room_id: str) -> bool:
        if self.only_room and room_id != self.only_room:
            return False
        return self.admin or any(matches(pattern, room_id) for pattern in self.rooms)

    def require_role(self, role: str) -> None:
        if not self.may_act_as(role):
            raise PermissionDenied(
                f"you may not act as {quoted(role)}; use a token whose `roles` include it",
                reason="ROLE_NOT_ALLOWED",
            )

    def require_room(self, room_id: str) -> None:
        if not self.may_enter(room_id):
            raise PermissionDenied(
                f"you may not enter room {quoted(room_id)}; use a token whose `rooms` match it",
                reason="ROOM_NOT_ALLOWED",
            )

    def require_admin(self, action: str) -> None:
        if not self.admin:
            raise PermissionDenied(
                f"only an admin may {action}; use a token with `admin`", reason="ADMIN_REQUIRED"
            )

    def require_approver(self, action: str = "decide on a tool call") -> None:
        # A service acts on what a model said, so it never approves, not even for an admin.
        if self.via or not (self.approve or self.admin):
            raise PermissionDenied(
                f"only a person whose token has `approve` may {action}",
                reason="APPROVER_REQUIRED",
            )

    def to_claims(self) -> dict[str, Any]:
        """The caller without its token, as JSON values: safe to store with work done later."""
        claims = {
            "sub": self.user,
            "company": self.company,
            "roles": list(self.roles),
            "rooms": list(self.rooms),
            "approve": self.approve,
            "admin": self.admin,
        }
        return claims | {"only_room": self.only_room} if self.only_room else claims

    @classmethod
    def from_claims(cls, claims: Mapping[str, Any], *, via: str = "", token: str = "") -> Self:
        """Raises ValueError if a claim has the wrong shape."""
        return cls(
            user=_name(claims, "sub"),
            company=_name(claims, "company"),
            roles=tuple(role.casefold() for role in _names(claims, "roles")),
            rooms=_names(claims, "rooms"),
            approve=claims.get("approve") is True,
            admin=claims.get("admin") is True,
            via=via,
            token=token,
            only_room=str(claims.get("only_room", "")),
        )


LOCAL_ADMIN = Caller(user="local", company="default", admin=True)
"""Every caller of a service that has no authentication configured."""


def matches(pattern: str, text: str) -> bool:
    """Whether the text fits the pattern, in which `*` is any text and nothing else is special."""
    return fnmatch.fnmatchcase(text, "*".join(map(glob.escape, pattern.split("*"))))


def _name(claims: Mapping[str, Any], key: str) -> str:
    value = claims.get(key)
    if not isinstance(value, str) or not 0 < len(value.encode()) <= 255:
        raise ValueError(f"its `{key}` claim must be a text of 1 to 255 bytes")
    return value


def _names(claims: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = claims.get(key, [])
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(item, str) for item in values):
        raise ValueError(f"its `{key}` claim must be a list of texts")
    return tuple(values)
