import pytest

from hivecorp_testing.examples import check_example, copy_checkout
from hivecorp_testing.manual import code_blocks

# The first build on a machine downloads gRPC, protoc and Maven's plugins.
pytestmark = [pytest.mark.integration, pytest.mark.timeout(1800)]


def test_java_stores_a_memory_streams_a_turn_and_reads_an_error(tmp_path, monkeypatch):
    # Maven ends before the JVM's optimising compiler has paid for itself.
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    monkeypatch.setenv("MAVEN_OPTS", quick, prepend=" ")
    checkout = tmp_path / "checkout"
    copy_checkout(checkout, "protos", "clients/java")
    [commands] = code_blocks("docs/clients.md", "sh", "clients/java")

    check_example(["bash", "-euc", commands], tmp_path / "data", cwd=checkout)
