"""The sample company, which gives a first chat something to recall."""

from pathlib import Path

from hive.memory.v1 import memory_pb2
from hivecorp_client import Hive
from hivecorp_client.files.memories import ImportOptions
from hivecorp_client.files.reading import read_records

TAG = "hive-sample"

_SAMPLE = Path(__file__).with_name("sample.csv")
_NOTE = f"""\
It knows a sample company. Try: Can we ship the checkout fix on Friday evening?
To remove the sample for good: hive memories delete --tag {TAG}
"""


def offer_sample(address: str, data_dir: Path) -> str:
    """Stores the sample on a first start. Returns a note about it, until it is deleted."""
    offered = data_dir / "sample-offered"
    with Hive(address, tls=False, token="") as hive:
        if not offered.exists():
            # `make serve` or an import may have come first, and real data gets no made-up rules.
            records = hive.items(memory_pb2.ExportRecordsRequest(page_size=2))
            if all(record.HasField("settings") for record in records):
                entries = read_records([_SAMPLE], ImportOptions(tags=[TAG]), print)
                sample = [entry.record for entry in entries]
                hive.memory.ImportRecords(memory_pb2.ImportRecordsRequest(records=sample))
            offered.write_text("While this file is here, the sample company is not stored again.\n")
        left = hive.memory.ListMemories(memory_pb2.ListMemoriesRequest(tags=[TAG], page_size=1))
    return _NOTE if left.memories else ""
