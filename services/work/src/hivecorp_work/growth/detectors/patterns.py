"""Writing a long regular expression as a list."""

import re


def any_of(lines: str) -> re.Pattern[str]:
    """One alternative a line, in either case. A line that ends in `|` or `(?:` goes on."""
    pattern = ""
    for line in filter(None, map(str.strip, lines.splitlines())):
        goes_on = not pattern or pattern.endswith(("|", "(?:"))
        pattern += line if goes_on else f"|{line}"
    return re.compile(f"(?:{pattern})", re.I)
