"""Searching a work folder with `git grep`, which here reads no repository's settings."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hivecorp_client.decoding import detect_encoding
from hivecorp_runtime.settings import MIB
from hivecorp_runtime.tasks import gather
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.workspaces import bubblewrap
from hivecorp_tools.workspaces.folders import WorkFolder
from hivecorp_tools.workspaces.git import NO_REPOSITORY
from hivecorp_tools.workspaces.processes import Captured, capture

_SECONDS = 10
_MAX_READ_BYTES = MIB
_MAX_NAMES, _MAX_LINES, _LINE_CHARACTERS = 100, 200, 200
_OLD_ENCODINGS = ("cp949", "cp1252")
_LINES = ("-I", "--line-number", "--column")
_MATCH = re.compile(rb"([^\0]*)\0(\d+)\0(\d+)\0(.*)\n")
_SPECIAL = re.compile(r"[][\\^$.|?*+(){}]")
_NOTHING = "Nothing matches. Ignored, binary and UTF-16 files are not searched."
_NEVER = "(*COMMIT)(*FAIL)"

type _Lines = dict[tuple[bytes, int], tuple[int, bytes]]
"""By file and line number: the byte at which the match begins, and the line."""


async def search(deps: Dependencies, folder: WorkFolder, pattern: str, path: str) -> str:
    """`path` is inside the folder, and has no links in it."""
    if re.search(r"[\0\r\n]", pattern):
        raise ToolFailure("The pattern must be one line, as each line is searched by itself.")
    grep = partial(_grep, deps, folder)
    under = ("--", f":(literal){path}")

    async def grep_lines() -> tuple[Captured, str]:
        """As a regular expression and as plain text at once, or else as plain text and why."""
        problem = ""
        if _SPECIAL.search(pattern):
            plain = _SPECIAL.sub(r"\\\g<0>", pattern)
            # (*ANYCRLF) lets $ match at the end of a line that was saved on Windows.
            result = await grep(*_LINES, "-P", "-e", f"(*ANYCRLF){pattern}", "-e", plain, *under)
            if result.status <= 1:
                return result, ""
            problem = result.stderr.rpartition(": ")[2]
        return await grep(*_LINES, "-F", "-e", pattern, *under), problem

    spellings = _in_old_encodings(pattern)
    (lines, problem), named, in_others = await gather(
        grep_lines(),
        grep("--files-without-match", "-P", "-e", _NEVER, "--", _name_pattern(pattern, path)),
        gather(*(grep(*_LINES, "-F", "-e", each, *under, locale="C") for each in spellings)),
    )
    if lines.status > 1:
        raise ToolFailure(f"The search failed: {lines.stderr}")

    found = _parse(lines)
    for result in in_others:
        found |= {key: hit for key, hit in _parse(result).items() if not _is_utf8(hit[1])}
    parts = [_list_names(named), _list_lines(found, lines.truncated)]
    text = "\n\n".join(filter(None, parts)) or _NOTHING
    if problem:
        text += f"\n[It was taken as plain text, since as a regular expression it fails: {problem}]"
    return text


async def _grep(
    deps: Dependencies, folder: WorkFolder, *arguments: str, locale: str = "C.UTF-8"
) -> Captured:
    options = ["-c", "core.excludesFile=.git/info/exclude", "grep", "--no-index"]
    options += ["--exclude-standard", "-z", *arguments]
    if deps.settings.shell == "sandbox" and "shell_exec" not in deps.unavailable_builtins:
        program = bubblewrap.sandboxed(deps.settings, folder, ["git", *options], read_only=True)
    else:  # no command runs here that is kept from the rest of the machine
        git = shutil.which("git") or "git"
        program = bubblewrap.unsandboxed(deps.settings, folder, [git, *options])
    variables = {"GIT_DIR": str(NO_REPOSITORY), "GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": locale}
    program = replace(program, environment={**program.environment, **variables})
    try:
        return await capture(program, _SECONDS, max_bytes=_MAX_READ_BYTES)
    except TimeoutError:
        raise ToolFailure(
            f"The search was stopped after {_SECONDS} seconds; simplify the pattern or give a path."
        ) from None


def _in_old_encodings(pattern: str) -> list[str]:
    """The pattern's bytes in each encoding that can spell it, as command line arguments."""
    spellings = []
    for encoding in () if pattern.isascii() else _OLD_ENCODINGS:
        with suppress(UnicodeEncodeError):
            spellings.append(os.fsdecode(pattern.encode(encoding)))
    return spellings


def _name_pattern(pattern: str, path: str) -> str:
    """In a pathspec, * also matches a slash."""
    folder = "" if path == "." else re.sub(r"[][*?\\]", r"\\\g<0>", path) + "/"
    glob = pattern.replace("**/", "*").removeprefix("./")
    glob = re.sub(r"(?<![^/])\.\.(?![^/])", "??", glob)  # git would take it for the parent folder
    return f":(icase){folder}*{glob}" + ("" if "*" in pattern else "*")


def _parse(result: Captured) -> _Lines:
    found = {}
    position = 0
    while match := _MATCH.match(result.stdout, position):
        name, number, column, line = match.groups()
        found[name, int(number)] = int(column) - 1, line
        position = match.end()
    return found


def _list_names(result: Captured) -> str:
    names = sorted(name.decode(errors="replace") for name in result.stdout.split(b"\0")[:-1])
    more = [f"[and {len(names) - _MAX_NAMES} more]"] if names[_MAX_NAMES:] else []
    return "\n".join(["Files whose names match:", *names[:_MAX_NAMES], *more]) if names else ""


def _list_lines(found: _Lines, truncated: bool) -> str:
    shown = [
        f"{name.decode(errors='replace')}:{number}: {_around(*found[name, number])}"
        for name, number in sorted(found)[:_MAX_LINES]
    ]
    if truncated or len(found) > _MAX_LINES:
        shown.append("[There are more; narrow the pattern, or give a path.]")
    return "\n".join(shown)


def _around(column: int, line: bytes) -> str:
    """The line or, of a long one, the part where the match is."""
    encoding = "utf-8" if _is_utf8(line) else detect_encoding(line)  # detecting takes long
    text = line.decode(encoding, errors="replace").rstrip("\r").lstrip("\ufeff")
    if len(text) <= _LINE_CHARACTERS:
        return text
    start = max(0, len(line[:column].decode(encoding, errors="ignore")) - _LINE_CHARACTERS // 4)
    return f"{'…' if start else ''}{text[start : start + _LINE_CHARACTERS]}…"


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="replace").encode() == line
