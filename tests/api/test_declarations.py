"""The protos declare what servers check and what clients may repeat, and leave no field out."""

import re

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.descriptor_pb2 import FileDescriptorSet, MethodOptions

from hive.agent.v1 import agent_pb2
from hive.memory.v1 import memory_pb2
from hive.options.v1 import options_pb2
from hive.tools.v1 import tools_pb2
from hive.work.v1 import growth_pb2, work_pb2
from hivecorp_testing.checks import eventually
from hivecorp_testing.programs import ROOT

METHODS = {
    method.name: method
    for module in (agent_pb2, memory_pb2, tools_pb2, work_pb2, growth_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
# From the weakest promise to the strongest.
LEVELS = [
    MethodOptions.IDEMPOTENCY_UNKNOWN,
    MethodOptions.IDEMPOTENT,
    MethodOptions.NO_SIDE_EFFECTS,
]


def request_fields():
    found, messages = set(), [method.input_type for method in METHODS.values()]
    while messages:
        new = set(messages.pop().fields) - found
        found |= new
        messages += [field.message_type for field in new if field.message_type]
    return [field for field in found if field.full_name.startswith("hive.")]


def test_every_number_in_a_request_says_whether_it_may_be_negative():
    kinds = (Field.CPPTYPE_INT32, Field.CPPTYPE_INT64, Field.CPPTYPE_DOUBLE, Field.CPPTYPE_FLOAT)
    numbers = [field for field in request_fields() if field.cpp_type in kinds]
    assert numbers
    for field in numbers:
        assert field.GetOptions().HasExtension(options_pb2.non_negative), field.full_name


def test_every_id_and_name_in_a_request_fits_an_index():
    indexed = re.compile(r"(.*_)?(ids?|roles?|tags|name|author|pattern)")
    names = [field for field in request_fields() if indexed.fullmatch(field.name)]
    assert names
    for field in names:
        assert field.GetOptions().Extensions[options_pb2.max_bytes] == 512, field.full_name


def wait_for_paused_turn_to_end(company):
    """It goes on by itself once its call is withdrawn."""
    turn = {"id": company.paused}
    eventually(lambda: company.api.call("GetTurn", turn, company.admin).HasField("end_time"))


@pytest.mark.timeout(1800)  # it fills a company for each of them
def test_an_rpc_declared_safe_to_repeat_is_so(api, new_company):
    levels = {name: method.GetOptions().idempotency_level for name, method in METHODS.items()}
    reads = [name for name in levels if levels[name] == MethodOptions.NO_SIDE_EFFECTS]
    idempotent = [name for name in levels if levels[name] == MethodOptions.IDEMPOTENT]
    assert reads and idempotent

    company = new_company()
    stored = company.everything()
    for name in reads:
        api.call(name, company.examples[name].fields, company.admin)
        assert company.everything() == stored, name

    for name in idempotent:
        company = new_company(name)
        api.call(name, company.examples[name].fields, company.admin)
        if name == "CancelExecution":
            wait_for_paused_turn_to_end(company)
        stored = company.everything()
        api.call(name, company.examples[name].fields, company.admin)
        assert company.everything() == stored, name


@pytest.mark.parametrize(
    "image", sorted(ROOT.glob("tests/releases/*/api.binpb")), ids=lambda path: path.parent.name
)
def test_a_released_rpc_stays_as_safe_to_repeat_as_it_was(image):
    files = FileDescriptorSet.FromString(image.read_bytes()).file
    for released in (method for file in files for each in file.service for method in each.method):
        now = METHODS[released.name].GetOptions().idempotency_level
        assert LEVELS.index(now) >= LEVELS.index(released.options.idempotency_level), released.name
