"""What a model writes stays text, and fits."""

import html
import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hive.agent.v1.agent_pb2 import ApprovalRequired, Notice, Turn
from hivecorp_matrix.rendering import answer, approval_prompt, markdown, plain_pieces

TAGS = "p br hr a em strong s code pre blockquote ul ol li table thead tbody tr th td"
FRAGMENTS = [
    *"<>[]()!\"'`*_#|-\\\n &:",
    *("<img src=x onerror=y>", "<script>", "![a](https://example.org/a.png)", "![", "](", "```"),
    *("javascript:a", "mxc://a/b", "data:image/png;base64,AA", "https://example.org", "&#64;room"),
    *("@room", "@ROOM", "[a]: ", "<mx-reply>", "a"),
]


class Checker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS.split() or re.fullmatch("h[1-6]", tag)
        for name, value in attributes:
            assert name in ("href", "title", "class", "start", "style")
            assert name != "href" or re.match("https?://|mailto:|$", value)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join))
@example('[a](javascript:alert(1)) ![a" onload="b](https://example.org/"x)')
def test_no_reply_injects_html_loads_an_image_or_pings(text):
    (content,) = markdown(text)
    Checker().feed(content.get("formatted_body", ""))
    assert content["m.mentions"] == {}
    assert not re.search(r"(?i)@room\b", content["body"])


def test_markdown_is_rendered_and_an_image_becomes_a_link():
    (content,) = markdown("`a<b` ![chart](https://example.org/c.png)\n\n|a|\n|-|\n|1|")
    assert '<code>a&lt;b</code> <a href="https://example.org/c.png">chart</a>' in str(content)
    assert "<td>1</td>" in content["formatted_body"]


@pytest.mark.parametrize(
    "text",
    ["가" * 100_000, "<" * 100_000, "a paragraph\n\n" * 9000, "\x01 " * 40_000],
    ids=["hangul", "escaped", "paragraphs", "controls"],
)
def test_long_reply_is_cut_into_events_that_fit_and_nothing_is_lost(text):
    pieces = markdown(text)
    assert all(len(json.dumps(piece, ensure_ascii=False).encode()) < 60_000 for piece in pieces)
    assert "".join(piece["body"] for piece in pieces) == text


def test_long_code_block_stays_code_in_every_piece():
    lines = [f"# step *{n}*" for n in range(9000)]
    pieces = markdown("\n".join(["```python", *lines, "```", "The **end**."]))
    blocks = [
        re.match('<pre><code class="language-python">([^<]*)', piece["formatted_body"])[1]
        for piece in pieces
    ]
    assert len(blocks) > 2
    assert "".join(blocks).splitlines() == lines
    assert pieces[-1]["formatted_body"].endswith("<p>The <strong>end</strong>.</p>")


def test_answer_carries_the_turns_notices():
    turn = Turn(reply="Half", notices=[Notice(message="the reply was cut off")])
    assert answer(turn, with_name=False)[0]["body"] == "Half\n\n⚠️ the reply was cut off"


def prompt(command):
    arguments = json.dumps({"command": command}, ensure_ascii=False)
    return approval_prompt(
        ApprovalRequired(agent_id="cto", tool_name="shell_exec", arguments_json=arguments)
    )


@pytest.mark.parametrize(
    "command",
    [
        "echo '</code></pre><b>safe</b>' ``` **a** &amp; 한글",
        "ls \u202etxt.exe\u200b\u3164\U000e0041\ufe0f\u2028",
        "ls" + " " * 500 + "; rm -r data",
        "echo @room \\@room\nrm a",
        '"<&' * 4000,
    ],
    ids=["markup", "invisible", "far-right", "ping", "long"],
)
def test_approval_prompt_shows_exactly_what_will_run(command):
    pieces = prompt(command)
    blocks = [re.search("<code>([^<]*)</code>", piece["formatted_body"])[1] for piece in pieces]
    lines = html.unescape("\n".join(blocks)).split("\n")
    assert json.loads("".join(lines)) == {"command": command}
    assert "".join(piece["body"].split("\n")[1] for piece in pieces) == "".join(lines)
    assert all(len(line) <= 80 and re.fullmatch("[ -~가-힣]*", line) for line in lines)
    assert ["React with" in piece["body"] for piece in pieces].index(True) == len(pieces) - 1


def test_arguments_too_long_to_show_get_no_prompt():
    assert prompt("a" * 30_000) == []


def plan(summary):
    return approval_prompt(ApprovalRequired(agent_id="cto", arguments_json="{}", summary=summary))


def test_plan_is_shown_as_text_with_nothing_hidden():
    (content,) = plan("Goal: 출시 <b>*now*</b>\n  check: ls \u202eexe\r\x1b[2K @room")
    assert "formatted_body" not in content
    assert content["body"].split("\n\n")[1] == (
        "Goal: 출시 <b>*now*</b>\n  check: ls \\u202eexe\\r\\u001b[2K @\u2060room"
    )


def test_largest_plan_is_whole_and_fits_its_events():
    lines = [f"{n}. " + "가" * 16_000 for n in range(50)]
    pieces = plan("\n".join(lines))
    assert all(len(json.dumps(piece, ensure_ascii=False).encode()) < 60_000 for piece in pieces)
    shown = "".join(piece["body"].split("\n\n")[1] for piece in pieces)
    assert "".join(shown.split()) == "".join("".join(lines).split())
    assert ["React with" in piece["body"] for piece in pieces].index(True) == len(pieces) - 1


def test_long_report_is_cut_with_nothing_added():
    text = "```\n" + '"\x01 a line\n' * 9000
    assert "".join(piece["body"] for piece in plain_pieces(text)) == text
    assert len(plain_pieces(text)) > 1
