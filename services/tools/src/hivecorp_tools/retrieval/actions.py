"""Whether a task asks to read, create, change or delete something, judged by its verbs."""

import re
from typing import Literal

from hivecorp_tools.retrieval.glossary import english_words

type Action = Literal["read", "create", "change", "delete"]

_VERBS: dict[Action, str] = {
    "read": """get list show find search read see view look check fetch display describe download
        tell lookup browse count compare retrieve query summarize explain""",
    "create": """create add new make open start post send write publish file submit upload attach
        register invite schedule book put request store save log record insert place""",
    "change": """update edit change modify set rename fix move close reopen resolve assign reassign
        archive unarchive enable disable activate deactivate mark turn switch replace patch make
        bump postpone extend increase decrease raise lower correct adjust""",
    "delete": """delete remove drop kill revoke clear purge erase destroy rid kick wipe discard
        unsubscribe cancel""",
}
_ACTIONS_OF_VERB = {
    verb: frozenset(action for action, verbs in _VERBS.items() if verb in verbs.split())
    for verb in " ".join(_VERBS.values()).split()
}
# APIs seldom have an operation for these verbs. An update of such a field does it.
_FIELDS_OF_VERB = {
    "close": "state status",
    "reopen": "state status",
    "resolve": "state status",
    "assign": "assignee",
    "reassign": "assignee",
    "rename": "name title",
    "postpone": "due date",
    "enable": "active",
    "disable": "active",
    "deactivate": "active",
}

_CLAUSE_BREAK = re.compile(r"[.!?;:,](?:\s+|$)|\n|\b(?:and|then)\b")
# "And" joins two requests only before a verb: a known one, or any word that has an object after it.
_REQUEST_BREAK = re.compile(
    r"(?i)[,.]? (?:and )?(?:then|also|after that),? |;\s|\s그리고\s"
    r"|(?:(?<=\w[하들우꾸내]고)|(?<=[넣열닫찾빼]고))(?: 나서)?,? "
    rf"|,? and (?=(?:{'|'.join(_ACTIONS_OF_VERB)}|\w+ (?:an?|the|my|our|it|them|this|that))\b)"
)
_QUESTION = re.compile(
    r"^\W*(?:what|which|who|whose|when|where|why|how|is|are|was|were|do (?:i|we|you|they)|does|did"
    r"|has|any\w*|open \w+[^s]s)\b|(?<![가-힣])(?:뭐|무슨|누구|누가|어디|어떤|언제|얼마|몇|알려)"
)
_POLITE_QUESTION = re.compile(r"\b(?:can|could|would|will) (?:you|we)\b|[줄실][ ]?[래수까]|주시겠")
# After these a word is a noun or an adjective: "the file", "all open issues".
_BEFORE_NOUN = frozenset(
    {"a", "an", "the", "this", "that", "my", "our", "its", "all", "of", "in", "on", "for", "from"}
)
_NEGATIONS = frozenset({"don", "dont", "not", "never"})


def actions_of_verb(word: str) -> frozenset[Action]:
    return _ACTIONS_OF_VERB.get(word, frozenset())


def split_requests(task: str) -> list[str]:
    """The things that a task asks for, such as "make a branch" and "open a PR"."""
    return [part for part in _REQUEST_BREAK.split(task) if part.strip()]


def actions_asked(task: str) -> frozenset[Action]:
    """What the task's clauses ask for. Empty if it has no verb that tells, as in "merge it"."""
    task = task.lower()
    actions: set[Action] = set()
    for clause in _CLAUSE_BREAK.split(task):
        actions |= {"read"} if _QUESTION.search(clause) else actions_of_verb(_main_verb(clause))
    if not actions and task.endswith("?") and not _POLITE_QUESTION.search(task):
        actions.add("read")
    return frozenset(actions)


def fields_implied(task: str) -> list[str]:
    """The usual names of the fields that the task's verbs set: closing sets a `state`."""
    return [field for verb in main_verbs(task) for field in _FIELDS_OF_VERB.get(verb, "").split()]


def main_verbs(task: str) -> list[str]:
    """The verb of each clause, where it is a known one."""
    return list(filter(None, map(_main_verb, _CLAUSE_BREAK.split(task.lower()))))


def _main_verb(clause: str) -> str:
    """The last verb in Korean, and the first in English."""
    for word in reversed(english_words(clause)):
        if word in _ACTIONS_OF_VERB:
            return word
    for word in re.findall(r"[a-z]+", clause.replace("get rid", "rid")):
        if word in _BEFORE_NOUN or word in _NEGATIONS:
            break
        if word in _ACTIONS_OF_VERB:
            return str(word)
    return ""
