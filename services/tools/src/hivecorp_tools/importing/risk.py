"""An operation's risk: by its HTTP method, unless a GET is named for an action."""

import re

from hivecorp_tools.definitions import Risk
from hivecorp_tools.importing.words import words

METHOD_RISKS: dict[str, Risk] = {
    "get": "READ",
    "head": "READ",
    "options": "READ",
    "post": "WRITE",
    "put": "WRITE",
    "patch": "WRITE",
    "delete": "DANGEROUS",
}

# Only the bare verb counts, so `deleted` and `updates` don't.
_DESTROYS = re.compile("delete|destroy|erase|purge|remove|revoke|terminate|uninstall|wipe")
_CHANGES = re.compile(
    "activate|approve|cancel|create|deactivate|disable|enable|expire|flush|invalidate|kick|kill"
    "|logout|modify|reboot|regenerate|reject|rename|resend|reset|restart|rotate|send|shutdown"
    "|signout|submit|subscribe|suspend|toggle|un(archive|ban|block|follow|link|lock|publish|set)"
    "|unregister|unsubscribe"
)
# These are nouns too, as in `resultSet` and `busStop`, so they count only where a verb would be.
_CHANGES_IF_VERB = re.compile(
    "accept|add|assign|ban|clear|close|confirm|execute|insert|invite|join|leave|move|pause|publish"
    "|register|restore|resume|save|set|start|stop|trigger|update|upload"
)
_READS = re.compile(
    "(check|count|describe|download|fetch|find|get|list|lookup|preview|query|read|retrieve|return"
    "|search|show|view)(e?s)?|can|has|is|details|history|info|status"
)


def operation_risk(method: str, path: str, operation_id: str, summary: str) -> Risk:
    if method.lower() != "get":
        return METHOD_RISKS[method.lower()]
    if any(map(_READS.fullmatch, words(summary[:200])[:1])):
        return "READ"
    segments = [part for part in re.split(r"[/.:]", path.partition("?")[0]) if part]
    literal = [part for part in segments if "{" not in part and part not in ("json", "xml", "php")]
    last_segment = "".join(literal[-1:])
    name = words(operation_id or last_segment)
    reads = set(filter(_READS.fullmatch, name))

    verbs = []
    # Generators put the method in every name, so `get` doesn't excuse a path that ends in a verb.
    if reads <= {"get"}:
        verbs.append("".join(words(last_segment)))
    if not reads:
        verbs += _verbs(operation_id or last_segment)
    if any(map(_DESTROYS.fullmatch, verbs)):
        return "DANGEROUS"
    changes = any(_CHANGES.fullmatch(verb) or _CHANGES_IF_VERB.fullmatch(verb) for verb in verbs)
    return "WRITE" if changes else "READ"


def _verbs(name: str) -> list[str]:
    """The words that may be the verb, as in `setTopic`, `users.setActive` or `userDeleteKey`."""
    leading = [*words(name)[:1], *words(re.split(r"[._/]", name)[-1])[:1]]
    return leading + [word for word in words(name) if not _CHANGES_IF_VERB.fullmatch(word)]
