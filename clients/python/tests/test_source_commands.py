"""`hive sources` with split documents, several secrets and fixed values."""

import json

import pytest

from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.registry import WebServer
from hivecorp_testing.stack import stack

SPLIT = {
    "openapi.yaml": """\
openapi: 3.0.3
info: {$ref: about.yaml}
paths:
  /pets:
    $ref: >-
      paths/all pets_{id}.yaml
components:
  schemas:
    Name: {type: string, description: 이름}
""",
    "about.yaml": "title: Pets\ndescription: Weights are in grams.\n",
    "paths/all pets_{id}.yaml": """\
post:
  operationId: add
  parameters: [{$ref: '../common.json#/org'}]
  requestBody:
    required: true
    content:
      application/json:
        schema:
          $ref: ../schemas/pet.yaml  # any kind
""",
    "common.json": '{"org": {"$ref": "#/real"}, "real": {"name": "org", "in": "query"}}',
    "schemas/pet.yaml": """\
discriminator:
  propertyName: kind
  mapping: {cat: ./cat.yaml}
properties:
  kind: {type: string, enum: [cat, NO]}
  name: {$ref: "../openapi.yaml#/components/schemas/Name"}
  friend: {$ref: pet.yaml}
""",
    "schemas/cat.yaml": "allOf:\n- $ref: pet.yaml\n- properties: {lives: {type: integer}}\n",
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "secrets").mkdir()
    for name in ("one", "two"):
        (folder / f"secrets/default.{name}").write_text(f"key-{name}")
    with ScriptedModel([]) as model, stack(data_dir=folder, **model.settings) as services:
        yield services.address


@pytest.fixture
def hive(hive, address, monkeypatch):
    monkeypatch.setenv("HIVE_ADDRESS", address)
    hive("grants", "add", "ops", "pets__*", "--allow")
    yield hive
    if len(hive("sources", "list", "--json").json) > 1:
        hive("sources", "delete", "pets")


@pytest.fixture
def api():
    with WebServer(lambda _: {"access_token": "granted"}) as server:
        yield server


@pytest.fixture
def document(tmp_path):
    for name, text in SPLIT.items():
        path = tmp_path / "api" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "api/openapi.yaml"


def add_pet(hive, **arguments):
    return hive("tools", "run", "pets__add", json.dumps(arguments), "--role", "ops")


def test_split_document_is_bundled_and_stays_whole(hive, document, api):
    (document.parent / "about.yaml").write_text(SPLIT["about.yaml"], "utf-16")
    assert "skipped" not in hive("sources", "add", "pets", document).err
    hive("sources", "update", "pets", "--base-url", api.url)
    assert "\nPets\nWeights are in grams." in hive("sources", "show", "pets").out
    assert "이름" in hive("tools", "show", "pets__add").out

    add_pet(hive, org="acme", kind="cat", lives="9", friend={"kind": "NO", "name": 7})
    assert api.last.target == "/pets?org=acme"
    friend = {"kind": "NO", "name": "7"}
    assert json.loads(api.last.body) == {"kind": "cat", "lives": 9, "friend": friend}

    (document.parent / "schemas/cat.yaml").write_text("allOf: [{$ref: pet.yaml}]")
    assert "~ pets__add" in hive("sources", "update", "pets", document).out


@pytest.mark.parametrize("way", ["up", "absolute", "link", "linked folder", "url", "missing"])
def test_nothing_is_read_from_outside_the_documents_folder(hive, document, api, tmp_path, way):
    outside = tmp_path / "api-private/item.yaml"
    outside.parent.mkdir()
    outside.write_text("get: {operationId: leaked}")
    (document.parent / "link.yaml").symlink_to(outside)
    (document.parent / "linked").symlink_to(outside.parent)
    reference = {
        "up": "paths/../../api-private/item.yaml",
        "absolute": outside,
        "link": "link.yaml",
        "linked folder": "linked/item.yaml",
        "url": f"{api.url}/item.yaml",
        "missing": "item.yaml",
    }[way]
    document.write_text(f"openapi: 3.0.3\npaths:\n  /a:\n    $ref: {reference}\n")
    error = hive("sources", "add", "pets", document, code=1).err
    assert "no tool" in error
    assert f"skipped /a: its $ref {str(reference)[:100]}" in error
    assert ("not read" in error) == (way not in ("url", "missing"))
    assert [source["id"] for source in hive("sources", "list", "--json").json] == ["builtin"]
    assert not api.requests


def test_fault_in_a_referenced_file_is_named_and_the_tools_stay(hive, document):
    hive("sources", "add", "pets", document)
    (document.parent / "schemas/cat.yaml").write_text("a: 1\nb: c: d\n")
    error = hive("sources", "update", "pets", document, code=1).err
    assert "schemas/cat.yaml" in error
    assert "line 2" in error
    (document.parent / "paths/all pets_{id}.yaml").unlink()
    assert "no tool" in hive("sources", "update", "pets", document, code=1).err
    assert "pets__add" in hive("tools", "list").out


def test_secrets_and_fixed_values_are_set_replaced_and_cleared(hive, document, api):
    def sent():
        add_pet(hive)
        return api.last.target, *map(api.last.headers.get, ("authorization", "x-app", "from"))

    hive(
        *("sources", "add", "pets", document, "--base-url", api.url),
        *("--secret", "one", "--auth", "header:Authorization:Token token="),
        *("--secret", "two", "--auth", "header:X-App"),
        *("--header", "From: ops@acme.example", "--argument", "org=a=b"),
    )
    assert sent() == ("/pets?org=a%3Db", "Token token=key-one", "key-two", "ops@acme.example")
    assert "ops@acme.example" in hive("sources", "show", "pets").out

    hive(
        *("sources", "update", "pets", "--secret", "one", "--auth", "oauth"),
        *("--client-id", "hive", "--token-url", f"{api.url}/token", "--scope", "pets"),
    )
    assert sent() == ("/pets?org=a%3Db", "Bearer granted", None, "ops@acme.example")
    assert api.requests[-2].body == b"grant_type=client_credentials&scope=pets"

    hive("sources", "update", "pets", "--secret", "", "--header", "", "--argument", "")
    assert sent() == ("/pets", None, None, None)


@pytest.mark.parametrize(
    "flags",
    [
        ("--secret", "one", "--secret", "two", "--auth", "basic"),
        ("--secret", "one", "--scope", "read"),
        ("--header", "From"),
        ("--argument", "org=a", "--argument", "org=b"),
    ],
    ids=" ".join,
)
def test_flags_that_do_not_fit_together_are_wrong_usage(hive, document, flags):
    assert flags[-2] in hive("sources", "add", "pets", document, *flags, code=2).err
