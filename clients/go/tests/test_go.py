import pytest

from hivecorp_testing.examples import check_example, copy_checkout
from hivecorp_testing.manual import code_blocks

# The first build on a machine downloads and compiles gRPC.
pytestmark = [pytest.mark.integration, pytest.mark.timeout(1800)]


def test_go_stores_a_memory_streams_a_turn_and_reads_an_error(tmp_path):
    checkout = tmp_path / "checkout"
    copy_checkout(checkout, "protos", "clients/go")
    [commands] = code_blocks("docs/clients.md", "sh", "clients/go")

    check_example(["bash", "-euc", commands], tmp_path / "data", cwd=checkout)
