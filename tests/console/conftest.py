"""The console in Chromium, on real services with a scripted model."""

from contextlib import ExitStack

import pytest

from hivecorp_testing.browser import CONSOLE_DIR, Tab, chromium
from hivecorp_testing.stack import stack
from hivecorp_testing.work import Team, Work


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def team(model):
    return Team(model)


@pytest.fixture
def started():
    with ExitStack() as started:
        yield started


@pytest.fixture
def start(tmp_path, model, team, started):
    """Starts every service and the gateway with these settings, until the end of the test."""
    defaults = {"data_dir": tmp_path / "data", "shutdown_grace_seconds": 0, "shell": "unsandboxed"}
    if CONSOLE_DIR:
        defaults["console_dir"] = CONSOLE_DIR

    def start(**own):
        served = started.enter_context(stack(web=True, **defaults | model.settings | own))
        hive = started.enter_context(Work(served.address))
        hive.url = served.url
        return hive

    return start


@pytest.fixture
def hive(start):
    return start()


@pytest.fixture
def visit(browser, start):
    """Opens a path in a new tab. The test fails if the page logs an error or calls another site."""
    tabs = []

    def visit(hive, path="/", failing_calls=(), **options):
        tab = Tab(browser, hive.url, **options)
        tabs.append(tab)
        tab.failing_calls.update(failing_calls)
        tab.goto(path)
        return tab

    yield visit
    for tab in tabs:
        tab.context.close()
    assert [problem for tab in tabs for problem in tab.problems] == []
