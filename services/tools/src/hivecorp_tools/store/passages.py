"""A tool's text on the shelf: a line for each way of looking at it, each with its own vector."""

import re
from itertools import accumulate, pairwise

from hivecorp_search.text import Span

HEADING, SUMMARY, DETAILS, FIRST_SENTENCE = range(4)
"""The lines: its name, that with its description, that with its arguments and results, and then
the description's first sentences by themselves."""

_SUMMARY_CHARS = 1200
_SENTENCES = 4


def text_of_tool(heading: str, description: str, details: str) -> str:
    description = re.sub(r"\]\([^)\s]*\)|</?\w{1,10}>", " ", description[:_SUMMARY_CHARS])
    sentences = [each for each in re.split(r"(?<=[.!?。])\s+|\n", description) if each.strip()]
    lines = [heading, f"{heading}: {description}", f"{heading}: {details}", *sentences[:_SENTENCES]]
    return "\n".join(" ".join(line.split()) or "." for line in lines)


def lines_of(text: str) -> list[Span]:
    ends = accumulate(len(line) + 1 for line in text.split("\n"))
    return [(start, end - 1) for start, end in pairwise([0, *ends])]
