"""The text under which a tool is indexed. Each line is one passage, with a vector of its own."""

import re

from hivecorp_search.text import Span

# The number of each line.
HEADING = 0
"""The words of the tool's name."""
SUMMARY = 1
"""The heading and the description."""
DETAILS = 2
"""The heading, the result's fields and the arguments."""
FIRST_SENTENCE = 3
"""From here on, the description's first sentences, one to a line."""

_SUMMARY_CHARS = 1200
_MAX_SENTENCES = 4
# The address in a Markdown link, or an HTML tag.
_MARKUP = re.compile(r"\]\([^)\s]*\)|</?\w{1,10}>")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")


def search_text(heading: str, description: str, details: str) -> str:
    description = _MARKUP.sub(" ", description[:_SUMMARY_CHARS])
    sentences = [sentence for sentence in _SENTENCE_END.split(description) if sentence.strip()]
    lines = [heading, f"{heading}: {description}", f"{heading}: {details}"]
    lines += sentences[:_MAX_SENTENCES]
    # An empty line becomes a dot, so that every passage has some text to embed.
    return "\n".join(" ".join(line.split()) or "." for line in lines)


def line_spans(text: str) -> list[Span]:
    spans = []
    start = 0
    for line in text.split("\n"):
        spans.append((start, start + len(line)))
        start += len(line) + 1
    return spans
