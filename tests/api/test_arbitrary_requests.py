"""Nothing that a caller sends yields UNKNOWN or INTERNAL. FUZZ_ROUNDS makes the run longer."""

import math
import os
import random

import grpc
import pytest
from google.protobuf.descriptor import FieldDescriptor as Field

from hivecorp_testing.checks import detail

ROUNDS = int(os.getenv("FUZZ_ROUNDS", "6"))

# None of these is a URL, so no request makes the service call a host.
TEXTS = [
    *("", " ", "\n", "\x00", "a\x00b", "*", "%", "_", "'", '"', "\\", "../..", "a OR", "{0}", "%s"),
    *(
        "한글",
        "\u1100\u1161",
        "😀",
        "\u202e",
        "\ufeff",
        "ß",
        "İ",
        "ﷺ" * 170,
        "x" * 512,
        "가 " * 9000,
    ),
    *("{}", "[]", "null", "1e999", '"\\ud800"', "[" * 5000, '{"query": 5}', '{"query": "\\u0000"}'),
    *('{"type": "object", "$ref": "#"}', '{"path": "a\\u0000"}', '{"path": ".", "content": ""}'),
    *('{"content": " ", "type": "LESSON"}', "openapi: 3.0.0\npaths: {/a: {get: 1}}", "a: &a [*a]"),
    *("yesterday", "31 February 9999", "0001-01-01", "99999999999 days ago", "13월 40일", "Asia/"),
    *("hr", "CTO", "cto", "builtin", "payroll", "payroll__pay", "chief", "Asia/Seoul"),
    *("knowledge_search", "store_knowledge", "file_read", "file_write", "content", "limits", "id"),
]
NUMBERS = {
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_INT32: [0, 1, 2, 7, 1001, -1, 2**31 - 1],
    Field.CPPTYPE_INT64: [0, 1, 1_700_000_000, -1, -62135500000, 253402200000, 2**63 - 1],
    Field.CPPTYPE_DOUBLE: [0, 1e-300, 0.5, 5, 1e300, -1, math.inf, math.nan],
}


def scalar(rng, field, ids):
    if field.cpp_type == Field.CPPTYPE_ENUM:
        return rng.choice([*field.enum_type.values_by_number, 99])
    if field.cpp_type != Field.CPPTYPE_STRING:
        return rng.choice(NUMBERS[field.cpp_type])
    noise = "".join(chr(rng.randrange(0xD800)) for _ in range(rng.randrange(1, 20)))
    return rng.choices([rng.choice(TEXTS), rng.choice(ids), noise], [7, 2, 1])[0]


def change_a_field(rng, message, ids):
    if not message.DESCRIPTOR.fields:
        return
    field = rng.choice(message.DESCRIPTOR.fields)
    value = getattr(message, field.name)
    if rng.random() < 0.1:
        message.ClearField(field.name)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        key, text = (scalar(rng, each, ids) for each in field.message_type.fields)
        value[key] = text
    elif field.message_type and field.is_repeated:
        if value and rng.random() < 0.3:
            value.add().CopyFrom(value[0])
        change_a_field(rng, rng.choice(value) if value else value.add(), ids)
    elif field.message_type:
        change_a_field(rng, value, ids)
    elif field.is_repeated:
        value.extend([scalar(rng, field, ids)] * rng.choice([1, 1, 2]))
    else:
        setattr(message, field.name, scalar(rng, field, ids))


def arbitrary(rng, api, company, name):
    """Mostly a valid request with a few fields changed, so that it gets past the first check."""
    if rng.random() < 0.05:
        return rng.randbytes(rng.randrange(40))
    request = api.request(name, company.examples[name].fields if rng.random() < 0.9 else {})
    ids = [company.memory, company.linked, company.message, company.grant]
    ids += [company.turn, company.paused, company.execution]
    ids += [company.task, company.spare_task, company.sprint, company.schedule]
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        change_a_field(rng, request, ids)
    return request.SerializeToString()


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_arbitrary_requests_get_an_answer_or_a_clear_refusal(api, new_company, seed):
    rng, company = random.Random(seed), new_company()
    company.start_work()
    names = list(api.methods) * 4
    rng.shuffle(names)
    names.sort(key=lambda name: name.startswith(("Delete", "Purge")))
    answered = 0
    for name in names:
        raw = arbitrary(rng, api, company, name)
        try:
            # A watch from past a pause waits for the turn to go on, as it should.
            is_watch = name.startswith("Watch")
            response = api.send(name, raw, company.admin, 0.5 if is_watch else 60)
        except grpc.RpcError as error:
            if not (is_watch and error.code().name == "DEADLINE_EXCEEDED"):
                where = (name, raw[:300], error.details())
                assert error.code().name not in ("UNKNOWN", "INTERNAL", "UNAVAILABLE"), where
                assert detail(error), where
        else:
            answered += 1
            if response and response.DESCRIPTOR.name == "TurnEvent":
                failure = response.finished.turn.error
                assert failure.reason not in ("UNKNOWN", "INTERNAL"), (name, raw[:300], failure)
    assert answered > len(names) / 5
    company.read_back()
