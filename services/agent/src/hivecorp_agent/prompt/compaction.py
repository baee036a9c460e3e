"""Keeping a long turn's prompt from growing: old steps give way to notes, the oldest to nothing.

Any change to the exchange empties the provider's cache of it. So it is compacted only at every
tenth step, and in between it only grows at its end. A message keeps its place in the exchange even
when it is emptied, so that the stored progress needs no rewriting of the others.
"""

from collections.abc import Callable
from dataclasses import replace

from hivecorp_agent.prompt.build import Prompt, text_block, without_thinking
from hivecorp_agent.text import Json, to_json

EXECUTION_IDS = "execution_ids"
"""A key beside a message's `content`, which the model doesn't get: each tool result's execution."""

_EVERY_STEPS = 10
_NOTE_CHARACTERS = 100
_ARGUMENT_CHARACTERS = 200
_LEFT_OUT = "[… the rest of this old {what} is left out{how_to_read}]"
_DROPPED = text_block("(Earlier steps of this turn are left out.)")

type _Step = list[Json]
"""A response of the model, and the messages that answer it."""


def compacted(prompt: Prompt, step: int, max_bytes: int) -> Prompt | None:
    """The prompt with an exchange of about `max_bytes`, or None if it should stay as it is."""
    size = _size(prompt.exchange)
    is_due = size > (max_bytes if step % _EVERY_STEPS == 0 else 2 * max_bytes)
    if not is_due:
        return None
    *old, latest = _steps(without_thinking(prompt).exchange)  # the model has yet to read the latest
    room = max_bytes - _size(latest)
    # Half is kept for whole steps, which are worth more than any number of notes.
    noted = [_as_notes(each) for each in old]
    count = _count_to_change(noted, _dropped, min(room, max_bytes // 2))
    old[:count] = map(_dropped, old[:count])
    count = _count_to_change(old, _as_notes, room)
    old[:count] = map(_as_notes, old[:count])
    exchange = [message for each in [*old, latest] for message in each]
    if _size(exchange) > size - max_bytes // 10:
        return None  # too little is gained to lose the cache for
    return replace(prompt, exchange=_with_one_mention_of_dropped(exchange))


def _count_to_change(steps: list[_Step], change: Callable[[_Step], _Step], room: int) -> int:
    """How many of the oldest steps must change for all of them to fit."""
    size = sum(map(_size, steps))
    for count, step in enumerate(steps):
        if size <= room:
            return count
        size -= _size(step) - _size(change(step))
    return len(steps)


def _steps(exchange: list[Json]) -> list[_Step]:
    steps: list[_Step] = [[]]
    for message in exchange:
        if message["role"] == "assistant":
            steps.append([])
        steps[-1].append(message)
    return steps


def _as_notes(step: _Step) -> _Step:
    """The step with the start of each long argument and result. A note is left as it is."""
    noted = []
    for message in step:
        execution_ids = iter(message.get(EXECUTION_IDS, ()))
        content = []
        for block in message["content"]:
            if block["type"] == "tool_use":
                block = block | {"input": _short_arguments(block["input"])}
            elif block["type"] == "tool_result":
                block = block | {"content": _note(block["content"], next(execution_ids, ""))}
            content.append(block)
        noted.append(message | {"content": content})
    return noted


def _short_arguments(arguments: Json) -> Json:
    mark = _LEFT_OUT.format(what="argument", how_to_read="")
    short = dict(arguments)
    for name, value in arguments.items():
        text = value if isinstance(value, str) else to_json(value)
        if len(text) > _ARGUMENT_CHARACTERS + len(mark):
            short[name] = text[:_ARGUMENT_CHARACTERS] + mark
    return short


def _note(result: str, execution_id: str) -> str:
    how_to_read = f'; knowledge_search with id "{execution_id}" has it' if execution_id else ""
    note = result[:_NOTE_CHARACTERS] + _LEFT_OUT.format(what="result", how_to_read=how_to_read)
    return min(result, note, key=len)


def _dropped(step: _Step) -> _Step:
    """Only what people wrote in the meantime stays."""
    return [
        message if _is_steering(message) else {"role": message["role"], "content": []}
        for message in step
    ]


def _is_steering(message: Json) -> bool:
    return message["role"] == "user" and all(each["type"] == "text" for each in message["content"])


def _with_one_mention_of_dropped(exchange: list[Json]) -> list[Json]:
    for position, message in enumerate(exchange):
        if message["role"] == "user" and message["content"] in ([], [_DROPPED]):
            mention = message | {"content": [_DROPPED]}
            return [*exchange[:position], mention, *exchange[position + 1 :]]
    return exchange


def _size(messages: list[Json]) -> int:
    contents = [block for message in messages for block in message["content"]]
    return len(to_json(contents).encode(errors="replace")) if contents else 0
