"""A tool on its way from a source to the store.

These are plain dataclasses with no protos in them, so that the import worker starts quickly.
"""

from dataclasses import dataclass, field
from typing import Literal

from hivecorp_tools.json_values import Json

type Risk = Literal["READ", "WRITE", "DANGEROUS"]

type RelationKind = Literal["needs", "checks", "leads_to", "excludes"]
"""For example, cancelOrder `needs` listOrders to find its id, `checks` getOrder before it acts,
`leads_to` processRefund afterwards, and `excludes` createOrder."""

BUILTIN = "builtin"
"""The id, and the kind, of the source that holds the builtin tools."""

MAX_DESCRIPTION_CHARS = 4000


@dataclass(frozen=True)
class ImportLimits:
    """The deepest nesting of a document, the most tools in it, and the size of one's schema."""

    depth: int
    tools: int
    schema_bytes: int


@dataclass(frozen=True)
class ResultShape:
    """One kind of object in a tool's result."""

    name: str
    """The name of its schema, or else of the property that holds it."""
    fields: tuple[str, ...]
    in_array: bool
    depth: int
    """0 for the result itself or its items, 1 for an object in a property of those, and so on."""


@dataclass(frozen=True)
class ToolDefinition:
    """What a source says about one of its tools."""

    operation: str
    """Identifies the tool within its source from one sync to the next, such as `GET /orders`."""
    title: str
    """The text that the tool's name is made from, such as an `operationId`."""
    description: str
    schema: Json
    risk: Risk
    binding: Json = field(default_factory=dict)
    """All that the source needs in order to run the tool, such as a server and a path."""
    unavailable: str = ""
    """Why the tool can't run, if it can't."""
    tags: tuple[str, ...] = ()
    method: str = ""
    path: str = ""
    returns: tuple[ResultShape, ...] = ()
    links: tuple[str, ...] = ()
    """The titles of the operations that the source says can be called with this one's result."""


@dataclass(frozen=True)
class Relation:
    """An edge from the tool that has this relation to another tool of the same source.

    It is stored as a JSON array of these fields, in this order.
    """

    tool: str
    kind: RelationKind
    argument: str
    """The argument that passes between them. Tools needed for one argument are alternatives."""
    weight: float
    """Roughly the probability that a task which needs the first tool also needs `tool`."""


@dataclass(frozen=True)
class ImportedTool:
    """A definition with its name, its relations and its search text, ready to store."""

    name: str
    operation: str
    description: str
    schema_json: str
    risk: Risk
    binding_json: str
    unavailable: str
    heading: str
    """The words of its title and path."""
    details: str
    """The other text that it can be found by: its fields, its tags and its arguments."""
    relations_json: str


@dataclass(frozen=True)
class ImportedSource:
    tools: list[ImportedTool]
    warnings: list[str]
    credential_origin: str = ""
    """The only places that the source's secrets may be sent to, as `bound_to` gives them."""
    description: str = ""
    """What the source says of itself: its title on the first line, and then its guidance."""
