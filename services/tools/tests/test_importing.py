import copy
import json
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from hivecorp_runtime.errors import InvalidArgument
from hivecorp_tools.definitions import ImportLimits
from hivecorp_tools.errors import InvalidSource, ToolFailure
from hivecorp_tools.execution.arguments import read_arguments
from hivecorp_tools.importing.declared import DeclaredTool, import_declared
from hivecorp_tools.importing.document import parse_document
from hivecorp_tools.importing.openapi import import_openapi
from hivecorp_tools.sources.openapi.requests import build_request

LIMITS = ImportLimits(depth=64, tools=1000, schema_bytes=16 * 1024)
SMALL = """\
openapi: 3.0.0
paths:
  /a:
    get:
      parameters:
        - name: q
          in: query
"""


def imported(document, limits=LIMITS):
    text = document if isinstance(document, str) else json.dumps(document)
    return import_openapi("x", text, "https://api.example", {}, "", {}, limits)


def assert_a_model_accepts(tools, keys=True):
    assert len({tool.name for tool in tools}) == len(tools)
    for tool in tools:
        schema = json.loads(tool.schema_json)
        assert re.fullmatch(r"x__[a-zA-Z0-9_-]{1,61}", tool.name)
        assert schema["type"] == "object"
        assert not schema.keys() & {"oneOf", "anyOf", "allOf", "$ref"}
        assert not keys or all(
            re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", k) for k in schema["properties"]
        )
        Draft202012Validator.check_schema(schema)
        assert set(re.findall(r'"\$ref":"#/\$defs/([^"]+)"', tool.schema_json)) == set(
            schema.get("$defs", {})
        )


@pytest.fixture
def body_schema(openapi):
    def convert(schema, limits=LIMITS, **components):
        body = {"required": True, "content": {"application/json": {"schema": schema}}}
        result = imported(
            openapi({"POST /a": {"requestBody": body}}, components={"schemas": components}), limits
        )
        assert not result.warnings
        assert_a_model_accepts(result.tools)
        return json.loads(result.tools[0].schema_json)

    return convert


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def test_awkward_document_imports_whole(documents):
    result = imported(documents["awkward"])
    assert (len(result.tools), result.warnings) == (7, [])
    assert_a_model_accepts(result.tools)
    tools = {tool.operation: tool for tool in result.tools}
    team = json.loads(tools["GET /teams/{team-id}"].schema_json)
    assert team["required"] == ["team-id"]
    assert team["properties"]["ids"] == {"type": "array", "items": {"type": "integer"}}
    assert team["properties"]["filter_since"]["examples"] == ["2026-03-01"]
    assert '"enum":["NO","SE"]' in tools["PATCH /labels/{id}"].schema_json
    assert {tool.operation.split()[0]: tool.risk for tool in result.tools} == {
        "GET": "READ", "PUT": "WRITE", "POST": "WRITE", "PATCH": "WRITE"
    }  # fmt: skip


def test_names_do_not_depend_on_the_documents_order(documents):
    document = parse_document(documents["awkward"], 64)
    reverse = {
        path: dict(reversed(item.items())) for path, item in reversed(document["paths"].items())
    }
    names = [
        {t.operation: t.name for t in imported(d).tools}
        for d in (document, document | {"paths": reverse})
    ]
    assert names[0] == names[1]


def test_summary_and_description_are_both_kept(openapi):
    (tool,) = imported(
        openapi({"DELETE /a": {"summary": "Drop", "description": "For good."}})
    ).tools
    assert (tool.description, tool.risk) == ("Drop\nFor good.", "DANGEROUS")


@pytest.mark.parametrize(
    ("path", "name", "summary", "risk"),
    [
        ("/auth.revoke", "auth_revoke", "Revokes a token.", "DANGEROUS"),
        ("/auth.revoke", "", "", "DANGEROUS"),
        ("/a", "auth.revoke", "", "DANGEROUS"),
        ("/auth.revoke", "get_auth_revoke", "", "DANGEROUS"),
        ("/delete/{id}", "", "", "DANGEROUS"),
        ("/jobs/{id}:cancel", "", "", "WRITE"),
        ("/user/logout", "logoutUser", "Logs out the user.", "WRITE"),
        ("/session/sign-out", "", "", "WRITE"),
        ("/sendMessage", "", "", "WRITE"),
        ("/users.setPresence", "users_setPresence", "", "WRITE"),
        ("/items/deleted", "listDeletedItems", "", "READ"),
        ("/releases", "", "", "READ"),
        ("/updates", "getUpdates", "", "READ"),
        ("/add-ons", "", "Lists the add-ons", "READ"),
        ("/delete-requests", "getDeleteRequests", "", "READ"),
        ("/jobs/{id}/cancel", "cancelStatus", "", "READ"),
        ("/stops/{id}", "busStop", "", "READ"),
        ("/repos/{id}/archive", "", "", "READ"),
    ],
)
def test_get_that_is_named_for_an_action_is_no_read(openapi, path, name, summary, risk):
    (tool,) = imported(openapi({f"GET {path}": {"operationId": name, "summary": summary}})).tools
    assert tool.risk == risk


def test_source_is_described_by_its_title_and_then_its_guidance(openapi):
    info = {"title": "The\nShop", "description": "Amounts are in cents.\n\nDates are UTC."}
    assert imported(openapi({}, info=info)).description == f"The Shop\n{info['description']}"


def test_broken_operations_are_skipped_with_a_warning_and_nothing_is_fetched(
    openapi, api, tmp_path
):
    def taking(pointer):
        return {"parameters": [{"name": "a", "in": "query", "schema": {"$ref": pointer}}]}

    (tmp_path / "a.json").write_text('{"type": "string"}')
    operations = {
        "GET /remote": taking(f"{api.url}/a.json"),
        "GET /file": taking(str(tmp_path / "a.json")),
        "GET /dangling": taking("#/nothing"),
        "GET /loop": taking("#/loop"),
        "GET /nameless": {"parameters": [{"in": "query"}]},
        "GET /text": "oops",
        "GET /fine": {"responses": {"200": {"$ref": f"{api.url}/b.json"}}},
    }
    result = imported(openapi(operations, loop={"$ref": "#/loop"}))
    assert [tool.operation for tool in result.tools] == ["GET /fine"]
    assert [w.partition(":")[0] for w in result.warnings] == [
        f"skipped {o}" for o in list(operations)[:-1]
    ]
    assert not api.requests


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff\r\n\r\n" + SMALL.replace("\n", "\r\n"),
        "---\n" + SMALL.replace("\n", " \t\n\t\n") + "---\n",
        re.sub(r"(?m)^(  )+", lambda spaces: "\t" * (len(spaces[0]) // 2), SMALL),
        "\ufeff\n" + json.dumps(parse_document(SMALL, 64), indent="\t").replace("\n", "\r\n"),
        json.dumps(parse_document(SMALL, 64)).replace("]", ",]"),
        "// the API\n" + json.dumps(parse_document(SMALL, 64)),
        SMALL.replace(" ", "\xa0").replace("query", "QUERY"),
        "q: &q {in: query, name: other}\n" + SMALL.replace("in: query", "<<: *q"),
    ],
    ids=[
        "bom and crlf",
        "blank lines",
        "tabs",
        "json",
        "stray comma",
        "comment",
        "pasted",
        "merge key",
    ],
)
def test_document_is_read_as_people_save_it(saved):
    assert imported(saved) == imported(SMALL)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        (SMALL + "\tsummary: a\n", "line 8, column 1: it is indented with a tab"),
        (SMALL + "info: a: b\n", "line 8, column 8: mapping values"),
        ('{\r\n"a": 1\r\n"b": 2}', "JSON: line 3, column 1: Expecting ','"),
        ("a: *b", "line 1: the alias"),
        ("a: &a [*a]", "no anchor before it"),
        ("[" * 100_000, "deeper than 64"),
        ('{"a":' * 65 + "1" + "}" * 65, "deeper than 64"),
        ("a: " + "[" * 500, "line 1: the document nests deeper"),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), "deeper"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)),
            "aliases",
        ),
        ("a: 1", "not OpenAPI"),
        ("openapi: 3.1.0", "no `paths`"),
    ],
    ids=range(12),
)
def test_bad_document_is_refused_with_its_line_and_cause(text, saying):
    with pytest.raises(InvalidSource, match=re.escape(saying)):
        imported(text)


def test_older_dialects_become_draft_2020(body_schema):
    properties = {
        "id": {"type": "string", "readOnly": True},
        "size": {"type": "string", "enum": ["s", 1], "nullable": True, "required": True},
        "age": {"type": "integer", "minimum": 0, "exclusiveMinimum": True, "x-note": 1},
        "tag": {"allOf": [ref("Tag")], "description": "Its tag"},
    }
    schema = body_schema(
        {"allOf": [ref("Base"), {"properties": properties, "required": ["id"]}]},
        Base={"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
        Tag={"type": "string", "pattern": "^[a-z]+$"},
    )
    assert schema["required"] == ["name", "size"]
    assert schema["properties"] == {
        "name": {"type": "string"},
        "size": {"type": ["string", "null"], "enum": ["s", "1", None]},
        "age": {"type": "integer", "exclusiveMinimum": 0},
        "tag": {"type": "string", "pattern": "^[a-z]+$", "description": "Its tag"},
    }
    with pytest.raises(InvalidArgument, match="does not match the pattern"):
        read_arguments('{"name": "a", "size": null, "tag": "A"}', "a", schema, 64)


def test_schemas_that_inherit_from_their_own_choice_can_be_checked(body_schema):
    schema = body_schema(
        ref("Pet"),
        Pet={
            "required": ["kind"],
            "properties": {"kind": {"type": "string"}},
            "oneOf": [ref("Cat")],
        },
        Cat={"allOf": [ref("Pet"), {"properties": {"lives": {"type": "integer"}}}]},
    )
    assert Draft202012Validator(schema).is_valid({"body": {"kind": "cat", "lives": 9}})
    assert not Draft202012Validator(schema).is_valid({"body": {"kind": "cat", "lives": "nine"}})


def test_pattern_that_backtracks_for_ever_is_still_checked(body_schema):
    schema = body_schema({"properties": {"a": {"type": "string", "pattern": "^(a+)+$"}}})
    with pytest.raises(InvalidArgument):
        read_arguments(json.dumps({"a": "a" * 80 + "!"}), "a", schema, 64)


def test_huge_schema_loses_descriptions_then_depth_and_still_accepts_what_it_did(body_schema):
    def level(n):
        fields = {f"f{i}": {"type": "integer", "description": "Words. " * 30} for i in range(8)}
        return {
            "type": "object",
            "properties": fields | ({"next": ref(f"L{n + 1}")} if n < 7 else {}),
        }

    levels, value = {f"L{n}": level(n) for n in range(8)}, {"f0": 1}
    for _ in range(7):
        value = {"next": value}
    roomy, tight = (
        body_schema(ref("L0"), ImportLimits(64, 1, size), **levels) for size in (4096, 1024)
    )
    assert json.dumps(roomy).count('"f0"') == 8 > json.dumps(tight).count('"f0"') > 1
    assert len(json.dumps(tight, separators=(",", ":"))) <= 1024
    assert tight["properties"]["f0"]["description"] == "Words."
    assert all(Draft202012Validator(schema).is_valid(value) for schema in (roomy, tight))


WORDS = """$ref type properties items required allOf oneOf anyOf not enum schema content name in
parameters requestBody style explode description nullable additionalProperties pattern servers url
path query header body formData object array string file encoding links swagger responses 200 get
# #/paths #/components/schemas/Team #/components/schemas/Order application/json multipart/form-data
/a/{b} { \ud800 \0 가 ("""
WORD = st.sampled_from([*WORDS.split(), ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 10**30) | st.floats() | WORD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORD, inner, max_size=4),
    max_leaves=8,
)


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from containers(child)


def assert_imports_or_is_refused(importing):
    with suppress(InvalidSource):
        tools = importing().tools
        assert_a_model_accepts(tools)
        for tool in tools:
            assert "".join(map(str, vars(tool).values())).encode()
            schema, binding = json.loads(tool.schema_json), json.loads(tool.binding_json)
            arguments = dict.fromkeys(schema["properties"], "a")
            with suppress(InvalidArgument):
                read_arguments(json.dumps(arguments), tool.name, schema, 64)
            with suppress(ToolFailure):
                assert "server" not in binding or build_request(binding, arguments, {}).url


@settings(derandomize=True, database=None, deadline=None, max_examples=250)
@given(st.data())
def test_no_damage_to_a_document_crashes_the_importer(documents, data):
    document = copy.deepcopy(
        parse_document(documents[data.draw(st.sampled_from(["awkward", "shop"]))], 64)
    )
    document["paths"] = dict(list(document["paths"].items())[:4])
    if data.draw(st.booleans()):
        document["swagger"] = "2.0"
    for _ in range(data.draw(st.integers(1, 6))):
        places = list(containers(document))
        place = places[data.draw(st.integers(0, len(places) - 1))]
        keys = st.sampled_from(list(place)) | WORD if isinstance(place, dict) else st.just(0)
        place[data.draw(keys)] = data.draw(VALUES)
    assert_imports_or_is_refused(lambda: imported(document))


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.lists(
        st.tuples(st.integers(0, 2000), st.text("\t\n :-[]{}&*!|>'\"#%?<a0\0", max_size=6)),
        max_size=4,
    )
)
def test_no_damage_to_its_text_crashes_the_importer(documents, edits):
    text = documents["awkward"]
    for at, inserted in edits:
        text = text[:at] + inserted + text[at + 1 :]
    assert_imports_or_is_refused(lambda: imported(text))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(WORD, st.dictionaries(WORD, VALUES, max_size=5), VALUES)
def test_no_declared_schema_crashes_the_importer(name, schema, result):
    tools = [DeclaredTool(name, name, json.dumps(schema), "READ", result)]
    assert_imports_or_is_refused(lambda: import_declared("x", tools, {}, "", {}, LIMITS))


def test_import_worker_loads_none_of_the_services_heavy_libraries():
    modules = ["sources.worker", "importing.openapi", "importing.declared"]
    script = "".join(f"import hivecorp_tools.{name}; " for name in modules)
    script += "import sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "yaml" in loaded
    assert not loaded & {"grpc", "google.protobuf", "sqlalchemy", "pydantic", "numpy", "lxml"}
