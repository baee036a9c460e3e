from contextlib import ExitStack
from pathlib import Path

import pytest

from hivecorp_testing.git import Origin
from hivecorp_testing.registry import WebServer, tools_service


@pytest.fixture
def start(tmp_path):
    """Starts a service with these settings, until the end of the test."""
    with ExitStack() as stack:
        defaults = {"data_dir": tmp_path / "data", "shell": "unsandboxed"}
        yield lambda **settings: stack.enter_context(tools_service(**defaults | settings))


@pytest.fixture
def registry(start):
    return start()


@pytest.fixture
def stored(storage, start):
    """The service, once on each database."""
    return start(**storage)


@pytest.fixture(params=["unsandboxed", pytest.param("sandbox", marks=pytest.mark.integration)])
def mode(request):
    """A value of HIVE_SHELL."""
    return request.param


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path / "origins", {"vat.py": "RATE = 10\n", ".gitignore": "build/\n"})


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "data/workspaces/default"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def api():
    with WebServer() as server:
        yield server


@pytest.fixture
def other_api():
    with WebServer() as server:
        yield server


@pytest.fixture(scope="session")
def documents():
    return {
        path.name.split(".")[0]: path.read_text()
        for path in Path(__file__).parent.glob("documents/*")
    }


@pytest.fixture(scope="session")
def openapi():
    """`openapi({"GET /a": {...}})` is a document with those operations."""

    def document(operations, **rest):
        paths = {}
        for route, operation in operations.items():
            method, path = route.split()
            paths.setdefault(path, {})[method.lower()] = operation
        return {"openapi": "3.0.3", "info": {"title": "A", "version": "1"}, "paths": paths} | rest

    return document
