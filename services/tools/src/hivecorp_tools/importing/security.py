"""Completing a source's credentials with what its OpenAPI document says about them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import urljoin

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.http.binding import credentials_in, lacks_place, place_of
from hivecorp_tools.importing.bodies import read_body
from hivecorp_tools.importing.media_types import FORM, MULTIPART
from hivecorp_tools.importing.parameters import read_parameters
from hivecorp_tools.importing.schemas import DocumentSchemas
from hivecorp_tools.json_values import Json, as_list, as_object, as_text, is_true

type Operations = Sequence[tuple[str, str, Json]]
"""Each operation's method, path and path item."""

_TOKEN_NAMES = {"token", "accesstoken", "authtoken", "apitoken", "apikey"}


def complete_credentials(
    credential: Json, document: Json, operations: Operations, server: str, schemas: DocumentSchemas
) -> Json:
    """Adds the token URL, the place of an API key, and the parameter that takes the token."""
    credentials = [dict(each) for each in credentials_in(credential)]
    if not credentials:
        return credential
    schemes = list(_schemes(document, schemas).values())
    key_places = [place for scheme in schemes if (place := _key_place(scheme))]
    if sum(map(lacks_place, credentials)) > 1:
        known = ", ".join(f"{place}:{name[:80]}" for place, name in key_places[:10])
        raise InvalidSource(
            "several API keys can't be told apart; give each its `header` or `query` "
            f"(the API has {known or 'none'})"
        )

    token_name = _token_parameter(document, operations, schemas)
    taken = {(place, name.lower()) for place, name in map(place_of, _placed(credentials))}
    free = [(place, name) for place, name in key_places if (place, name.lower()) not in taken]
    for each in credentials:
        if each["kind"] == "OAUTH_CLIENT" and "token_url" not in each:
            each |= _token_url(schemes, server)
        elif lacks_place(each) and (free or token_name):
            each.update(free[:1] or [("parameter", token_name)])

    named = [each for each in credentials if place_of(each)[1].lower() == token_name.lower()]
    holders = named or [each for each in credentials if each["kind"] == "BEARER"]
    if token_name and holders:
        holders[0]["also_parameter"] = token_name
    return {"credentials": credentials, "headers": credential.get("headers", {})}


def missing_keys(credential: Json, document: Json, schemas: DocumentSchemas) -> list[str]:
    """A warning, if the source has one of the keys that the API wants together but not all."""
    schemes = _schemes(document, schemas)
    given = {name.lower() for _, name in map(place_of, credentials_in(credential))}
    for requirement in as_list(document.get("security")):
        places = [_key_place(schemes.get(scheme, {})) for scheme in as_object(requirement)]
        wanted = [place for place in places if place]
        lacking = [f"{place}:{name}" for place, name in wanted if name.lower() not in given]
        if not lacking and wanted:
            return []
        if len(lacking) < len(wanted):
            return [f"the API also needs a key in {lacking[0]}; add a credential for it"]
    return []


def _placed(credentials: list[Json]) -> list[Json]:
    return [each for each in credentials if not lacks_place(each)]


def _schemes(document: Json, schemas: DocumentSchemas) -> dict[str, Json]:
    declared = as_object(document.get("components")).get("securitySchemes")
    schemes = {}
    for name, entry in as_object(declared or document.get("securityDefinitions")).items():
        with suppress(InvalidSource):
            schemes[name] = as_object(schemas.resolve(entry))
    return schemes


def _key_place(scheme: Json) -> tuple[str, str] | None:
    if scheme.get("type") == "apiKey" and scheme.get("in") in ("header", "query"):
        return scheme["in"], as_text(scheme.get("name"))
    return None


def _token_url(schemes: list[Json], server: str) -> Json:
    for scheme in schemes:
        flow = as_object(as_object(scheme.get("flows")).get("clientCredentials"))
        if scheme.get("flow") == "application":  # Swagger's name for client credentials
            flow = scheme
        if address := as_text(flow.get("tokenUrl")):
            with suppress(ValueError):
                address = urljoin(server.rstrip("/") + "/", address)
            return {"token_url": address}
    return {}


def _token_parameter(document: Json, operations: Operations, schemas: DocumentSchemas) -> str:
    """The name under which the API takes the caller's token as an ordinary parameter, if any.

    Most operations must take it. In only a few, `token` is an invitation's, a device's or a page's.
    """
    taken: Counter[str] = Counter()
    required = set()
    for method, path, path_item in operations:
        with suppress(InvalidSource, RecursionError):
            operation = as_object(schemas.resolve(path_item[method]))
            inputs = list(_plain_inputs(document, path, path_item, operation, schemas))
            taken.update(dict.fromkeys((name for name, _ in inputs), 1))
            required |= {name for name, is_required in inputs if is_required}
    for name, count in taken.most_common():
        is_token = name.lower().replace("_", "").replace("-", "") in _TOKEN_NAMES
        if is_token and name in required and count > len(operations) / 2:
            return name
    return ""


def _plain_inputs(
    document: Json, path: str, path_item: Json, operation: Json, schemas: DocumentSchemas
) -> Iterator[tuple[str, bool]]:
    """The name of each header, query parameter and form field, and whether it is required."""
    parameters = read_parameters(path, path_item, operation, schemas)
    for (location, name), parameter in parameters.items():
        if location in ("header", "query"):
            yield name, is_true(parameter.get("required"))
    content = read_body(document, operation, parameters, schemas).get("content", {})
    for media_type, media in content.items():
        if media_type.lower().startswith((FORM, MULTIPART)):
            form = schemas.merged(schemas.clean(as_object(media).get("schema")))
            for name in form.get("properties", {}):
                yield name, name in form.get("required", [])
