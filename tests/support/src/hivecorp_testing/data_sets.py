"""The data sets that tests and benchmarks read."""

import json

from hivecorp_testing.programs import ROOT

COMPANY = ROOT / "tests/benchmarks/company"


def lines(path):
    """The records of a JSON Lines file."""
    return [json.loads(line) for line in path.read_text().splitlines()]
