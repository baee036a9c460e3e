"""The bot's messages: Markdown as safe HTML, in pieces that fit an event."""

import html
import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from hive.agent.v1.agent_pb2 import ApprovalRequired, Turn

type Content = dict[str, Any]

APPROVE, DENY, RETRY = "✅", "❌", "🔁"
_HOW_TO_DECIDE = f"React with {APPROVE} to approve or {DENY} to deny. Reply to deny with a reason."

# An event may have 65,536 bytes, with all that the server adds to its content.
_CONTENT_BYTES = 48_000
_PROMPT_PIECE_CHARACTERS = 4_000
_PROMPT_PIECES = 5
_PROMPT_COLUMNS = 72
_PREFACE_CHARACTERS = 1_000
_FENCE = re.compile(r"(`{3,20}|~{3,20})[\w+-]{0,20}")
# These count as printable, yet show nothing.
_BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _image_as_link(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    url = html.escape(str(tokens[at].attrs["src"]))
    return f'<a href="{url}">{html.escape(tokens[at].content) or url}</a>'


# A link's definition would be text that no one sees, and each use of it is a copy in the HTML.
_MARKDOWN = _Markdown("js-default", {"html": False, "breaks": True}).disable("reference")
_MARKDOWN.add_render_rule("image", _image_as_link)


def plain(text: str, formatted: str = "") -> Content:
    """A notice, which by convention no bot answers. The empty `m.mentions` pings no one."""
    # Servers from before m.mentions look for the word itself.
    body = re.sub(r"(?i)@(?=room\b)", "@\u2060", text)
    content: Content = {"msgtype": "m.notice", "body": body, "m.mentions": {}}
    if formatted:
        content |= {"format": "org.matrix.custom.html", "formatted_body": formatted}
    return content


def markdown(text: str) -> list[Content]:
    """The text as one message, or as several if it is too long for one event."""
    if len(text) < _CONTENT_BYTES:
        content = plain(text, _MARKDOWN.render(text).strip())
        if _fits(content):
            return [content]
    return [piece for half in _halves(text) if half.strip() for piece in markdown(half)]


def plain_pieces(text: str) -> list[Content]:
    """Like `markdown`, for text in which no character has a meaning."""
    return [plain(piece) for piece in _split(text)]


def _split(text: str) -> list[str]:
    if _fits(plain(text)):
        return [text]
    return [piece for half in _cut(text) for piece in _split(half)]


def _fits(content: Content) -> bool:
    return len(json.dumps(content, ensure_ascii=False).encode()) <= _CONTENT_BYTES


def _cut(text: str) -> tuple[str, str]:
    """Cuts near the middle, at a gap if it can."""
    middle = len(text) // 2
    for gap in ("\n\n", "\n", " "):
        after_gap = text.rfind(gap, middle // 2, middle) + len(gap)
        if after_gap > middle // 2 + 1:
            return text[:after_gap], text[after_gap:]
    return text[:middle], text[middle:]


def _halves(text: str) -> tuple[str, str]:
    """Cuts Markdown in two. A cut code block is closed and reopened."""
    first, second = _cut(text)
    # The added word falls inside the last block only if that is a fence still open.
    last = _MARKDOWN.parse(f"{first}\nmore")[-1]
    if last.type == "fence" and (fence := _FENCE.match(last.markup + last.info)):
        return f"{first.removesuffix('\n')}\n{fence[1]}", f"{fence[0]}\n{second}"
    return first, second


def answer(turn: Turn, with_name: bool) -> list[Content]:
    """A turn's reply, under the agent's name if `with_name`, and with its notices and any error."""
    name = [f"**{turn.agent_id}:**"] if with_name else []
    warnings = [*(notice.message for notice in turn.notices), turn.error.message]
    notices = [f"⚠️ {warning}" for warning in warnings if warning]
    return markdown("\n\n".join([*name, turn.reply.strip("\n") or "(no answer)", *notices]))


def approval_prompt(approval: ApprovalRequired, preface: str = "") -> list[Content]:
    """A plan or a schedule whole, or else all of the arguments as they will run.

    It is empty if the arguments are too long to be read in a room.
    """
    if approval.summary:
        pieces = _split(_escape_hidden(approval.summary))
        asks = f"{approval.agent_id} asks for approval"
    else:
        pieces = _chunks(_one_line(approval.arguments_json), _PROMPT_PIECE_CHARACTERS) or [""]
        asks = f"{approval.agent_id} asks to run {approval.tool_name} with"
        if len(pieces) > _PROMPT_PIECES:
            return []
    contents = []
    for number, piece in enumerate(pieces, 1):
        part = f" (part {number} of {len(pieces)})" if len(pieces) > 1 else ""
        head = f"{_escape_hidden(preface)[:_PREFACE_CHARACTERS]}\n{asks}{part}:".lstrip()
        foot = _HOW_TO_DECIDE if number == len(pieces) else ""
        if approval.summary:
            contents.append(plain(f"{head}\n\n{piece}\n\n{foot}".strip()))
            continue
        # Clients don't wrap a code block, so the end of a long line would be out of sight.
        block = html.escape("\n".join(_chunks(piece, _PROMPT_COLUMNS)), quote=False)
        lines = html.escape(head).replace("\n", "<br>")
        formatted = f"<p>{lines}</p><pre><code>{block}</code></pre>{foot}"
        contents.append(plain(f"{head}\n{piece}\n{foot}".strip(), formatted))
    return contents


def _chunks(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(0, len(text), length)]


def _one_line(arguments_json: str) -> str:
    """The same JSON on one line, with nothing hidden in it."""
    line = re.sub(r"[\t\r\n]", " ", arguments_json)  # JSON allows these only between its values
    return re.sub(r"(?i)@(?=room\b)", r"\\u0040", _escape_hidden(line))


def _escape_hidden(text: str) -> str:
    """The text with JSON's escape for each character that hides or reorders text."""

    def shown(character: str) -> str:
        hidden = character in _BLANK_LETTERS or unicodedata.category(character) == "Mn"
        visible = character in "\t\n" or (character.isprintable() and not hidden)
        return character if visible else json.dumps(character)[1:-1]

    return "".join(map(shown, text))
