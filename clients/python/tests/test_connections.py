"""The client over real connections: cut, encrypted, and as the manual shows it."""

import threading

import pytest
import trustme

from hive.memory.v1.memory_pb2 import ListRoomsRequest
from hivecorp_client import Hive, HiveError
from hivecorp_testing.manual import code_blocks
from hivecorp_testing.model import Reply
from hivecorp_testing.relay import Relay
from hivecorp_testing.stack import stack


def test_cut_connection_loses_and_repeats_nothing(services, model):
    model.script = [Reply("One two three.", hold=(held := threading.Event()))]
    events = []
    with Relay(services.address) as relay, Hive(relay.address) as client:
        for event in client.chat("demo", "Count"):
            events.append(event)
            if event.HasField("text_delta") and not held.is_set():
                relay.cut()
                held.set()
    assert relay.connections == 2
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    assert "".join(event.text_delta.text for event in events) == "One two three."
    assert events[-1].HasField("finished")


def test_tls_trusts_the_given_roots_or_the_systems_and_no_others(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(roots := tmp_path / "roots.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_and_cert_chain_pem.write_to_path(pair := tmp_path / "pair.pem")

    def rooms(**variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, str(value))
            with Hive(services.address, patience=0) as client:
                return list(client.items(ListRoomsRequest()))

    with stack(
        data_dir=tmp_path, tls_cert_file=pair, tls_key_file=pair, tls_ca_file=roots
    ) as services:
        assert rooms(HIVE_TLS_CA_FILE=roots) == []
        assert rooms(HIVE_TLS="true", SSL_CERT_FILE=roots) == []
        for variables in ({}, {"HIVE_TLS": "true"}):
            with pytest.raises(HiveError, match="HIVE_TLS"):
                rooms(**variables)


def test_python_examples_in_the_manual_run(services, capsys):
    expected = [
        "Noted.",
        "No deploys on Friday",
        "Noted.",
        "BACKLOG",
        "Quote prices in won",
        "NOT_FOUND",
    ]
    for code, text in zip(code_blocks("docs/python.md", "python"), expected, strict=True):
        exec(code, {})
        assert text in capsys.readouterr().out
