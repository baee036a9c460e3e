"""Work through real services, with real git and a scripted team."""

import time
from contextlib import ExitStack

import pytest

from hivecorp_runtime.db import sql
from hivecorp_testing.git import Origin
from hivecorp_testing.stack import stack
from hivecorp_testing.work import Team, Work


@pytest.fixture
def team(model):
    return Team(model)


@pytest.fixture
def start(tmp_path, model, team):
    """Starts every service with these settings, until the end of the test."""
    defaults = {"data_dir": tmp_path / "data", "shutdown_grace_seconds": 0, "shell": "unsandboxed"}
    with ExitStack() as started:

        def start(**own):
            address = started.enter_context(stack(**defaults | model.settings | own)).address
            return started.enter_context(Work(address))

        yield start


@pytest.fixture
def connect():
    with ExitStack() as opened:
        yield lambda *args, **kwargs: opened.enter_context(Work(*args, **kwargs))


@pytest.fixture
def hive(start):
    return start()


@pytest.fixture
def stored(storage, start):
    """Like `hive`, once on each database."""
    return start(**storage)


@pytest.fixture
def origin(tmp_path):
    files = {"price.txt": "100\n", "tests/test_price.sh": "grep -q '^[0-9]*$' price.txt\n"}
    return Origin(tmp_path / "origins", files)


@pytest.fixture
def travel(monkeypatch):
    """`travel(seconds)` moves the clock of the services' rows and leases."""
    offset = 0

    def travel(seconds):
        nonlocal offset
        offset += seconds * 10**6

    monkeypatch.setattr(sql, "now", lambda: time.time_ns() // 1000 + offset)
    return travel
