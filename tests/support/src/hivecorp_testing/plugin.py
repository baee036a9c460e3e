"""Fixtures for every test in the workspace."""

import gc
import os
import threading

import pytest
import structlog

from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.postgres import Postgres


def pytest_configure():
    """Keeps in-process servers from logging every call, and from drawing slow tracebacks."""
    plain = structlog.dev.ConsoleRenderer(
        colors=False, exception_formatter=structlog.dev.plain_traceback
    )
    structlog.configure(
        processors=[structlog.processors.add_log_level, plain],
        wrapper_class=structlog.make_filtering_bound_logger("info"),
    )


def pytest_sessionstart():
    """Collects garbage as seldom as a service does."""
    gc.set_threshold(20_000)


def pytest_collection_modifyitems(items):
    """The long tests set their own time limit. They go first, so none runs alone at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))


def pytest_collection_finish():
    """Spares each collection of garbage a look through all that the imports made."""
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _no_ambient_settings():
    """Keeps a developer's own keys, servers and data out of the tests and their subprocesses."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "HIVE_", "OTEL_")):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def postgres():
    # fsync matters only if the whole machine goes down, and each dropped database waits for it.
    with Postgres(fsync=False) as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.integration)])
def storage(request, tmp_path):
    """Settings for an empty store. A test that takes it runs once on each database."""
    settings = {"data_dir": tmp_path / "data"}
    if request.param == "sqlite":
        yield settings
        return
    with request.getfixturevalue("postgres").database() as url:
        yield settings | {"database_url": url}


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def gate():
    """An event to hold a reply or a tool with. It is set at the end, whatever happened."""
    event = threading.Event()
    yield event
    event.set()
