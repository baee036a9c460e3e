"""A prompt as a Messages API request, laid out for the provider's cache: the stable parts first.

    tools ◆ instructions, standing memories ◆ recent history ◆ recalled, the message, tool calls ◆

Each ◆ is a cache breakpoint.
"""

from itertools import groupby
from operator import itemgetter

from hive.agent.v1.agent_pb2 import Agent
from hivecorp_agent.prompt.build import Prompt, text_block, with_message
from hivecorp_agent.text import Json

DONE = "[done]"
"""How the model begins its last possible response if that is an answer, and not a report."""

_LAST_STEP = f"""\
This turn has reached its step limit, so you can call no more tools. Report what you did and \
found, and what is left, so that the work can go on from your report. Only if nothing is left, \
begin with {DONE} and answer as usual."""

type _Blocks = list[tuple[str, Json]]
"""Content blocks, each with the role of its message."""


def request_body(prompt: Prompt, agent: Agent, *, last_step: bool = False) -> Json:
    body: Json = {"model": agent.model, "max_tokens": agent.limits.output_tokens, "stream": True}
    if agent.effort:
        body["output_config"] = {"effort": agent.effort}
    cache = {"type": "ephemeral"} | ({"ttl": agent.cache_ttl} if agent.cache_ttl else {})
    mark = {"cache_control": cache}

    if tools := sorted(prompt.tools, key=lambda tool: tool["name"]):
        body["tools"] = [*tools[:-1], tools[-1] | mark]
    if last_step:
        prompt = with_message(prompt, "user", [text_block(_LAST_STEP)])
        if tools:  # they stay, as this turn's thinking is signed together with them
            body["tool_choice"] = {"type": "none"}
    assert prompt.standing is not None, "the standing memories have not been read again"
    system = "\n\n".join(filter(None, [prompt.system, prompt.standing]))
    body["system"] = [text_block(system) | mark]

    turn_blocks = _turn_blocks(prompt)
    # Most turns have one step, and writing their tail to the cache would only cost more.
    if prompt.exchange and prompt.exchange[-1]["role"] == "user" and not last_step:
        turn_blocks = _mark_last(turn_blocks, mark)
    blocks = _mark_last(_history_blocks(prompt), mark) + turn_blocks
    # The API wants the roles to alternate, so blocks of one role in a row share a message.
    body["messages"] = [
        {"role": role, "content": [block for _, block in group]}
        for role, group in groupby(blocks, key=itemgetter(0))
    ]
    return body


def _history_blocks(prompt: Prompt) -> _Blocks:
    blocks = [(role, text_block(text)) for role, text in prompt.history if text.strip()]
    if not blocks:
        return []
    first_role, _ = blocks[0]
    if first_role == "assistant":  # the API wants the user to speak first
        blocks.insert(0, ("user", text_block("(Earlier messages are not shown.)")))
    return blocks


def _turn_blocks(prompt: Prompt) -> _Blocks:
    texts = [prompt.preface, prompt.text]
    if prompt.recalled:
        items = [text for _, text in prompt.recalled]
        texts.insert(0, "\n".join(["<recalled>", *items, "</recalled>"]))
    blocks = [("user", text_block(text)) for text in texts]
    return blocks + [(each["role"], block) for each in prompt.exchange for block in each["content"]]


def _mark_last(blocks: _Blocks, mark: Json) -> _Blocks:
    if not blocks:
        return []
    *earlier, (role, last_block) = blocks
    return [*earlier, (role, last_block | mark)]
