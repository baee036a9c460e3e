"""What a tool does and to which resource, and how well that fits a task.

An API's operations have much the same words: dozens mention an issue. What tells them apart is the
action, and where the path ends. In `/issues/{id}/labels`, issues are a *resource* and labels a
sub-resource.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

from hive.tools.v1.tools_pb2 import Tool
from hivecorp_search import text
from hivecorp_tools.importing.profiles import nouns_of_title
from hivecorp_tools.importing.words import plain_words, words
from hivecorp_tools.retrieval.actions import Action, actions_of_verb
from hivecorp_tools.retrieval.task import TaskQuery
from hivecorp_tools.store.tools import ToolSummaryRow

# What each adds to a tool's score.
_WRITES_AS_ASKED = 1.6
_READS_OR_WRITES_UNASKED = -2.3
# A task with no telling verb, such as "merge it", seldom asks to read.
_READS_ON_OTHER_VERB = -1.2
_DELETES_UNASKED = -1.2
_LAST_RESOURCE_NAMED = 0.9
_SUB_RESOURCE_UNNAMED = -0.85
_TAKES_THE_NUMBER = 1.7
_DEPRECATED = -1.2
# Times the logarithm of how many operations its first resource has, against the source's largest.
_MAIN_RESOURCE = 0.22

_READ: frozenset[Action] = frozenset({"read"})
_DELETE: frozenset[Action] = frozenset({"delete"})
_ACTIONS_OF_METHOD: dict[str, frozenset[Action]] = {
    "POST": frozenset({"create"}),
    "PUT": frozenset({"create", "change"}),
    "PATCH": frozenset({"change"}),
    "DELETE": _DELETE,
}
_ROUTE = re.compile(r"([A-Z]+) (/[^?#]*)")
_IS_VERSION = re.compile(r"(?i)api|rest|json|v?\d[\w-]*").fullmatch
_ID_PLACEHOLDER = re.compile(r"(?i)(?:id|index|number|num)\}")


@dataclass(frozen=True)
class Operation:
    actions: frozenset[Action]
    """Empty if it is not known what the tool does."""
    resource_terms: tuple[frozenset[str], ...]
    """Of each resource in its path. A tool with no path has none."""
    takes_id: bool
    prior: float
    """What its score gains or loses whatever the task."""

    def fit(self, task: TaskQuery) -> float:
        """What to add to the score that the tool's text has for the task."""
        score = self.prior + self._fit_of_action(task.actions)
        if self.takes_id and task.has_number:
            score += _TAKES_THE_NUMBER
        if self.resource_terms:
            last = self.resource_terms[-1]
            score += _LAST_RESOURCE_NAMED * len(last & task.subject_terms) / max(len(last), 1)
            unnamed = [each for each in self.resource_terms[1:] if not each & task.subject_terms]
            score += _SUB_RESOURCE_UNNAMED * len(unnamed)
        return score

    @property
    def deletes(self) -> bool:
        return self.actions == _DELETE

    def _fit_of_action(self, asked: frozenset[Action]) -> float:
        if self.actions == _READ:
            if not asked:
                return _READS_ON_OTHER_VERB
            return 0 if "read" in asked else _READS_OR_WRITES_UNASKED
        if self.actions & asked:
            return _WRITES_AS_ASKED
        score = _READS_OR_WRITES_UNASKED if self.actions and asked == _READ else 0
        return score + _DELETES_UNASKED if self.deletes else score


class Operations:
    """The operation of each tool, by number. One is worked out when it is first needed."""

    def __init__(self, rows: Sequence[ToolSummaryRow]) -> None:
        self._rows = rows
        self._known: dict[int, Operation] = {}
        self._first_resources = [(row.source_id, *_path_of(row)[:1]) for row in rows]
        self._sizes = Counter(self._first_resources)
        self._largest = {key[0]: size for key, size in reversed(self._sizes.most_common())}

    def __getitem__(self, number: int) -> Operation:
        if number not in self._known:
            row = self._rows[number]
            share = self._sizes[self._first_resources[number]] / self._largest[row.source_id]
            self._known[number] = Operation(
                actions=_actions_of(row),
                resource_terms=tuple(
                    frozenset(text.terms(plain_words(resource))) for resource in _path_of(row)
                ),
                takes_id=bool(_ID_PLACEHOLDER.search(row.operation)),
                prior=_MAIN_RESOURCE * math.log(share) + (_DEPRECATED if row.is_deprecated else 0),
            )
        return self._known[number]


def resources_of(row: ToolSummaryRow) -> list[str]:
    """The kinds of thing that the tool acts on: those in its path, or else in its name."""
    if _ROUTE.match(row.operation):
        return [each for each in _path_of(row) if not _leading_actions(each)]
    nouns = list(dropwhile(actions_of_verb, nouns_of_title(row.operation[:100])))
    return [" ".join(nouns)] if nouns else []


def _path_of(row: ToolSummaryRow) -> list[str]:
    """The words of `/v1/users/{id}/keys`, or of `/chat.delete`, between the separators."""
    route = _ROUTE.match(row.operation)
    segments = re.split(r"[/.:]", route[2]) if route else []
    return [each for each in segments if each and "{" not in each and not _IS_VERSION(each)]


def _actions_of(row: ToolSummaryRow) -> frozenset[Action]:
    if row.risk == Tool.READ:
        return _READ
    route = _ROUTE.match(row.operation)
    if not route:
        verbs = filter(None, map(actions_of_verb, words(row.operation)))
        return next(verbs, frozenset())
    # Many APIs use POST for everything, and say the rest in the path: /users/search, /chat.delete.
    if route[1] in ("POST", "GET"):
        last = "".join(_path_of(row)[-1:])
        if named := _leading_actions(last) or _leading_actions(row.name.partition("__")[2]):
            return named
    return _ACTIONS_OF_METHOD.get(route[1], frozenset())


def _leading_actions(identifier: str) -> frozenset[Action]:
    return actions_of_verb("".join(words(identifier)[:1]))
