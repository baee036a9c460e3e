"""Arguments whose meaning is plain are accepted, and bodies are sent as the specification says."""

import email
import itertools
import json
import sys
from pathlib import Path

import pytest

from hivecorp_testing.checks import refused
from hivecorp_testing.registry import state, tools_service

FORM = "application/x-www-form-urlencoded"
TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
SOURCE_IDS = (f"s{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    script = Path(__file__).with_name("mcp_shop_server.py")
    servers = {"shop": {"command": sys.executable, "args": [str(script)]}}
    with tools_service(data_dir=tmp_path_factory.mktemp("data"), mcp_servers=servers) as service:
        yield service


@pytest.fixture
def tool_taking(registry, openapi, api):
    """Imports a POST with this body, and returns the tool's name."""

    def add(schema, media_type="application/json", encoding=None, **components):
        body = {"required": True, "content": {media_type: {"schema": schema, "encoding": encoding}}}
        operations = {"POST /a": {"operationId": "send", "requestBody": body}}
        document = openapi(operations, components={"schemas": components})
        source = registry.add_api(next(SOURCE_IDS), document, api.url)
        assert not source.warnings
        return f"{source.id}__send"

    return add


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def array(items):
    return {"type": "array", "items": items}


@pytest.mark.parametrize(
    ("schema", "given", "sent"),
    [
        (INTEGER, "2", 2),
        (INTEGER, "9007199254740993", 9007199254740993),
        ({"type": "number"}, "-2.5", -2.5),
        ({"type": "boolean"}, "false", False),
        (array(TEXT), '["a"]', ["a"]),
        (array(TEXT), "[7]", ["7"]),
        (TEXT, 7, "7"),
        ({"enum": [1, 2]}, "2", 2),
        ({"enum": ["true", "false"]}, True, "true"),
        (array({"enum": ["open"]}), ["OPEN"], ["open"]),
        ({"anyOf": [ref("Count"), {"type": "null"}]}, "2", 2),
        ({"anyOf": [INTEGER, {"type": "number"}]}, "2", 2),
        ({"allOf": [fields(n=ref("Count")), fields(s=TEXT)]}, '{"n":"2","s":null}', {"n": 2}),
        (
            {"oneOf": [fields(k={"const": "a"}, v=TEXT), fields(k={"const": "b"}, v=INTEGER)]},
            {"k": "b", "v": "2"},
            {"k": "b", "v": 2},
        ),
        # What fits as it is given is left alone, even beside a slip.
        ({"type": ["string", "integer"]}, "2", "2"),
        (TEXT | {"nullable": True}, None, None),
        ({}, "[1]", "[1]"),
    ],
)
def test_slip_with_one_meaning_is_corrected(registry, tool_taking, api, schema, given, sent):
    name = tool_taking(fields(value=schema, note=TEXT), Count=INTEGER)
    assert state(registry.run(name, {"value": given, "note": None})) == "SUCCEEDED"
    assert api.last.body.decode() == json.dumps({"value": sent}, separators=(",", ":"))


@pytest.mark.parametrize(
    ("schema", "given", "saying"),
    [
        ({"anyOf": [array(TEXT), array(INTEGER)]}, [1, "2"], 'could mean ["1","2"] or [1,2]'),
        (TEXT, 1.10, "1.1 is not of type 'string'"),
        (TEXT, True, "not of type 'string'"),
        (TEXT, None, "None is not of type 'string'"),
        (INTEGER, "1.000", "not of type 'integer'"),
        (INTEGER, "1,000", "not of type 'integer'"),
        (INTEGER, "010", "not of type 'integer'"),
        (INTEGER, "true", "not of type 'integer'"),
        (INTEGER | {"maximum": 5}, "6", "greater than the maximum"),
        ({"type": "number"}, "NaN", "not of type 'number'"),
        (array(TEXT), "a,b", "not of type 'array'"),
        (array({}), "[" * 80 + "]" * 80, "deeper than 64"),
        ({"type": "object"}, '{"a": 1, "a": 2}', "not of type 'object'"),
    ],
)
def test_slip_with_no_single_meaning_is_refused(registry, tool_taking, api, schema, given, saying):
    name = tool_taking(fields("value", value=schema))
    with refused("INVALID_ARGUMENT", saying):
        registry.run(name, {"value": given})
    assert not api.requests


def test_slips_deep_in_a_recursive_choice_are_corrected(registry, tool_taking, api):
    def nested(size):
        value = {"kind": "k9", "size": size}
        for _ in range(15):
            value = {"kind": "k9", "size": size, "child": value}
        return {"value": value}

    kinds = [fields(child=ref("Node"), size=INTEGER, kind={"const": f"k{n}"}) for n in range(10)]
    registry.run(tool_taking(fields(value=ref("Node")), Node={"oneOf": kinds}), nested("1"))
    assert json.loads(api.last.body) == nested(1)


def test_builtins_accept_the_same_slips(registry):
    registry.grant("ops", "file_*")
    registry.run("file_write", {"path": 7, "content": "abcd"})
    assert registry.run("file_read", {"path": "7", "offset": "2"}).output == "cd"
    assert registry.run("file_read", {"path": "7", "offset": None}).output == "abcd"


def test_mcp_tools_accept_the_same_slips(registry, tmp_path):
    registry.add("shop", mcp={"server": "shop"})
    result = registry.run("shop__pay", {"ledger": str(tmp_path / "ledger"), "then": 7})
    assert result.output == "Paid."
    assert json.loads(result.arguments_json)["then"] == "7"


def test_approval_shows_what_will_run_and_a_repeat_finds_it(registry, tool_taking, api):
    name = tool_taking(fields(id=TEXT, count=INTEGER, state={"enum": ["open"]}, note=TEXT))
    registry.grant("ops", name, "ASK")
    given = {"id": 7, "count": "2", "state": "Open", "note": None}
    waiting = registry.run(name, given, request_id="r")
    assert json.loads(waiting.arguments_json) == {"id": "7", "count": 2, "state": "open"}
    assert registry.run(name, given, request_id="r") == waiting
    done = registry.approve(waiting)
    assert registry.run(name, given, request_id="r") == done
    assert [json.loads(each.body) for each in api.requests] == [json.loads(waiting.arguments_json)]


READ_ONLY = TEXT | {"readOnly": True}


@pytest.mark.parametrize(
    "schema",
    [
        fields("id", "name", id=ref("Id"), name=TEXT),
        fields("id", "name", id={"allOf": [ref("Id")], "description": "Its id"}, name=TEXT),
        {"allOf": [ref("Stored"), fields("id", "name", name=TEXT)]},
        {"allOf": [ref("Stored"), fields("name", name=TEXT)], "required": ["id"]},
        {"allOf": [ref("Named"), fields(id=READ_ONLY)]},
    ],
)
def test_read_only_id_is_not_required_however_it_is_declared(registry, tool_taking, api, schema):
    named = fields("id", "name", id=TEXT, name=TEXT)
    name = tool_taking(schema, Id=READ_ONLY, Stored=fields(id=READ_ONLY), Named=named)
    registry.run(name, {"name": "Rex"})
    assert api.last.body == b'{"name":"Rex"}'
    with refused("INVALID_ARGUMENT", "'name' is a required"):
        registry.run(name)


def test_field_that_shares_a_read_only_type_can_still_be_given(registry, tool_taking, api):
    registry.run(tool_taking(fields("owner", owner=ref("Id")), Id=READ_ONLY), {"owner": "7"})
    assert api.last.body == b'{"owner":"7"}'


@pytest.mark.parametrize(
    ("discriminator", "label"),
    [
        ({"propertyName": "kind"}, "Cat"),
        ({"propertyName": "kind", "mapping": {"cat": ref("Cat")["$ref"], "dog": "Dog"}}, "cat"),
        ("kind", "Cat"),
    ],
)
def test_field_of_a_discriminators_subtype_is_offered_and_sent(
    registry, tool_taking, api, discriminator, label
):
    def properties_of(name):
        return json.loads(registry.GetTool(name=name).input_schema_json)["properties"]

    pets = {
        "Pet": fields("kind", kind=TEXT) | {"discriminator": discriminator},
        "Cat": {"allOf": [ref("Pet"), fields("lives", lives=INTEGER)]},
        "Dog": {"allOf": [ref("Pet"), fields("friend", friend=ref("Pet"))]},
    }
    name = tool_taking(ref("Pet"), **pets)
    assert properties_of(name)["lives"]["description"] == f"Only if kind is {label}."
    registry.run(name, {"kind": "Dog", "friend": {"kind": label, "lives": "9"}})
    assert json.loads(api.last.body) == {"kind": "Dog", "friend": {"kind": label, "lives": 9}}
    with refused("INVALID_ARGUMENT", "'wings' was unexpected"):
        registry.run(name, {"kind": label, "wings": 2})
    assert list(properties_of(tool_taking(ref("Cat"), **pets))) == ["kind", "lives"]


@pytest.mark.parametrize(
    ("encoding", "sent"),
    [
        (None, "address=%7B%22id%22%3A%229%22%7D"),
        ({"address": {}}, "address=%7B%22id%22%3A%229%22%7D"),
        ({"address": {"style": "deepObject", "explode": True}}, "address%5Bid%5D=9"),
        ({"address": {"explode": False}}, "address=id,9"),
    ],
)
def test_object_in_a_form_is_json_unless_it_has_a_style(registry, tool_taking, api, encoding, sent):
    name = tool_taking(fields(id=TEXT, address=fields(id=TEXT)), FORM, encoding)
    registry.run(name, {"id": "7", "address": {"id": "9"}})
    assert api.last.body.decode() == f"id=7&{sent}"


BINARY = TEXT | {"format": "binary"}


@pytest.mark.parametrize(
    ("schema", "content_type", "given", "sent_as"),
    [
        (TEXT | {"contentMediaType": "text/csv"}, None, "a,b", "text/csv"),
        ({"anyOf": [BINARY, {"type": "null"}]}, None, "a,b", "application/octet-stream"),
        (ref("File"), "text/csv", "a,b", "text/csv"),
        (array(ref("File")), "image/png, image/jpeg", ["a,b"], "application/octet-stream"),
        ({}, "text/csv", "a,b", "text/csv"),
    ],
)
def test_upload_is_sent_as_a_file_however_it_is_declared(
    registry, tool_taking, api, schema, content_type, given, sent_as
):
    encoding = {"file": {"contentType": content_type}}
    name = tool_taking(fields(file=schema, note=TEXT), "multipart/form-data", encoding, File=BINARY)
    registry.run(name, {"file": given, "note": "hi"})
    heading = f"content-type: {api.last.headers['content-type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(heading + api.last.body).get_payload()
    assert [(part.get_filename(), part["content-type"], part.get_payload()) for part in parts] == [
        ("file", sent_as, "a,b"),
        (None, None, "hi"),
    ]


def test_file_that_is_the_whole_body_is_sent_bare(registry, tool_taking, api):
    registry.run(tool_taking(BINARY, "*/*"), {"body": "a,b"})
    assert (api.last.headers["content-type"], api.last.body) == ("application/octet-stream", b"a,b")


@pytest.mark.parametrize("schema", [TEXT, fields(a={}), array(fields(a={}))])
def test_ndjson_body_is_one_line_for_each_record(registry, tool_taking, api, schema):
    name, lines = tool_taking(schema, "application/x-ndjson"), '{"a":1}\n{"a":"가\\n"}\n'
    for body in ([{"a": 1}, {"a": "가\n"}], lines, lines.rstrip()):
        registry.run(name, {"body": body})
        assert api.last.headers["content-type"] == "application/x-ndjson"
        assert api.last.body.decode() == lines
