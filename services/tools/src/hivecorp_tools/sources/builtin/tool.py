"""What the model is told about the builtins."""

from hivecorp_tools.definitions import Definition, Json, Risk
from hivecorp_tools.sources.builtin.knowledge_search import STANDING_TYPES


def _text(description: str, **rules: object) -> Json:
    return {"type": "string", "description": description, **rules}


def _tool(
    name: str, risk: Risk, description: str, required: list[str], **properties: Json
) -> Definition:
    schema = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
    return Definition(name, name, description, schema, risk)


_OFFSET = {
    "type": "integer",
    "minimum": 0,
    "description": "Where to go on from, when an earlier result was only a part.",
}
_PATH = _text("The path, relative to the workspace.", minLength=1)

DEFINITIONS = [
    _tool(
        "web_search",
        "READ",
        "Search the web for current or public information, such as news or documentation. "
        "Returns titles, links and snippets.",
        ["query"],
        query=_text("What to search for.", minLength=1),
    ),
    _tool(
        "web_fetch",
        "READ",
        "Fetch a web page by its URL and return its readable text.",
        ["url"],
        url=_text("The http or https address."),
        offset=_OFFSET,
    ),
    _tool(
        "file_read",
        "READ",
        'Read a text file in the workspace, or list the files in a folder ("." is the top).',
        ["path"],
        path=_PATH,
        offset=_OFFSET,
    ),
    _tool(
        "file_write",
        "WRITE",
        "Write a text file in the workspace, creating it or replacing all of its content.",
        ["path", "content"],
        path=_PATH,
        content=_text("The whole new content."),
    ),
    _tool(
        "shell_exec",
        "DANGEROUS",
        "Run a shell command in the workspace, such as a script, a build or the tests, and return "
        "what it printed. Expect no network.",
        ["command"],
        command=_text("The command line.", minLength=1),
    ),
    _tool(
        "knowledge_search",
        "READ",
        "Search the company's memory (rules, decisions, lessons and documents) and what was said "
        "earlier in this room. Give `query` to search, or `id` to read one result whole.",
        [],
        query=_text("What to look for."),
        id=_text("The id of an item that a search showed."),
        offset=_OFFSET,
    ),
    _tool(
        "store_knowledge",
        "WRITE",
        "Remember a fact, lesson or decision for later, by saving it in the company's memory. "
        "A rule, culture or preference, or anything for the whole company, is stored only once "
        "a person approves it.",
        ["content"],
        content=_text("What to remember, written to be understood on its own.", minLength=1),
        type=_text(
            "What it is; KNOWLEDGE if left out.",
            enum=["KNOWLEDGE", "LESSON", "DECISION", *STANDING_TYPES],
        ),
        title=_text("A short heading.", maxLength=200),
        scope=_text("Who will know it; this room if left out.", enum=["room", "company"]),
    ),
]
