"""Building the HTTP request for a call, by the serialization styles of OpenAPI."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.importing.media_types import FORM, JSON, MULTIPART, is_json_lines
from hivecorp_tools.importing.parameters import PLACEHOLDER
from hivecorp_tools.json_values import Json, compact_json

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}
_DEFAULT_FORM_STYLE = {"style": "form", "explode": True}
_JSON_STYLE = {"style": "form", "explode": False, "json": True}
_PATH_CHARACTERS = "/%:@!$&'()*+,;="


class HttpRequest(NamedTuple):
    url: str
    headers: dict[str, bytes]
    content: bytes | None


class _Body(NamedTuple):
    content_type: str
    content: bytes


def build_request(binding: Json, arguments: Json, keys: Mapping[str, str]) -> HttpRequest:
    """`keys` are the secrets that fill parameters and body fields, by name."""
    path_values, query, cookies = {}, [], []
    headers: dict[str, bytes] = {}
    for parameter in [*binding["parameters"], *binding.get("supplied", [])]:
        name = parameter["name"]
        value = _value(parameter, arguments, keys)
        if value is not None and parameter.get("json"):
            value = compact_json(value)
        if parameter["in"] == "path":
            path_values[name] = _path_value(name, value, parameter)
        elif value is None:
            continue
        elif parameter["in"] == "query":
            query += _pairs(name, value, parameter)
        elif parameter["in"] == "cookie":
            cookies += _pairs(name, value, parameter)
        else:
            headers[name] = _header_value(name, value, explode=parameter["explode"])
    if "accept" not in map(str.lower, headers):
        headers["accept"] = b"application/json, */*;q=0.8"
    if cookies:
        headers["cookie"] = "; ".join(cookies).encode()

    url = _url(binding, path_values, query)
    body = _body(binding["body"], arguments, keys) if "body" in binding else None
    if body is None:
        return HttpRequest(url, headers, None)
    headers["content-type"] = body.content_type.encode()
    return HttpRequest(url, headers, body.content)


def _value(source: Json, arguments: Json, keys: Mapping[str, str]) -> Any:
    """A parameter's or a field's value: a secret, the call's argument, or the binding's own."""
    if "secret" in source:
        return keys.get(source["secret"])
    given = arguments.get(source["argument"]) if "argument" in source else None
    return source.get("value") if given is None else given


def _url(binding: Json, path_values: dict[str, str], query: list[str]) -> str:
    # Some documents tell the operations of one path apart by a query or a fragment in it.
    without_fragment = binding["path"].partition("#")[0]
    path_template, _, query_template = without_fragment.partition("?")
    path = _fill_template(path_template, path_values)
    if {".", ".."} & set(path.split("/")):
        raise ToolFailure('A path argument can\'t be "." or "..", which would name another path.')
    url: str = binding["server"].rstrip("/") + path
    whole_query = "&".join(filter(None, [_fill_template(query_template, path_values), *query]))
    return f"{url}?{whole_query}" if whole_query else url


def _fill_template(template: str, values: dict[str, str]) -> str:
    # Splitting gives literal text at the even positions, and placeholders' names at the odd ones.
    return "".join(
        values[part] if position % 2 else quote(part, _PATH_CHARACTERS)
        for position, part in enumerate(PLACEHOLDER.split(template))
    )


def _as_string(value: Any) -> str:
    """A string as it is, and any other value as JSON. A whole number such as 7.0 is written 7."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return value if isinstance(value, str) else compact_json(value)


def _escape(value: Any) -> str:
    return quote(_as_string(value), safe="")


def _items(value: Any, *, explode: bool, write: Callable[[Any], str] = _escape) -> list[str]:
    """The pieces that a style puts its delimiter between."""
    if isinstance(value, list):
        return [write(each) for each in value]
    if not isinstance(value, dict):
        return [write(value)]
    if explode:
        return [f"{write(key)}={write(each)}" for key, each in value.items()]
    return [write(part) for entry in value.items() for part in entry]


def _path_value(name: str, value: Any, parameter: Json) -> str:
    style, explode = parameter["style"], parameter["explode"]
    items = [] if value is None else _items(value, explode=explode)
    if not any(items):
        argument = parameter.get("argument", name)
        raise ToolFailure(f"{argument} is empty, which would name another path.")
    if style == "label":
        delimiter = "." if explode else ","
        return "." + delimiter.join(items)
    if style == "matrix":
        return "".join(f";{pair}" for pair in _pairs(name, value, parameter))
    return _DELIMITERS.get(style, ",").join(items)


def _pairs(name: str, value: Any, parameter: Json) -> list[str]:
    """The value as `name=value` pairs, for a query, a cookie or a form."""
    if parameter["style"] == "deepObject":
        return list(_deep_object_pairs(name, value))
    items = _items(value, explode=parameter["explode"])
    if not parameter["explode"]:
        delimiter = _DELIMITERS.get(parameter["style"], ",")
        return [f"{_escape(name)}={delimiter.join(items)}"]
    if isinstance(value, dict):
        return items
    return [f"{_escape(name)}={item}" for item in items]


def _deep_object_pairs(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        for key, each in entries:
            yield from _deep_object_pairs(f"{name}[{key}]", each)
    elif value is not None:
        yield f"{_escape(name)}={_escape(value)}"


def _header_value(name: str, value: Any, *, explode: bool) -> bytes:
    text = ",".join(_items(value, explode=explode, write=_as_string))
    if not text.isprintable():
        raise ToolFailure(f"{name} is sent as a header, so it must be one line of text.")
    return text.strip().encode()


def _body(body_binding: Json, arguments: Json, keys: Mapping[str, str]) -> _Body | None:
    """The body is either one argument, or an object whose fields are arguments."""
    sources = body_binding.get("supplied", {})
    values = {name: _value(source, arguments, keys) for name, source in sources.items()}
    supplied = {name: value for name, value in values.items() if value is not None}
    if "argument" not in body_binding:
        fields = {name: arguments[name] for name in body_binding["fields"] if name in arguments}
        fields |= supplied
        return _encode_body(body_binding, fields) if fields or body_binding["required"] else None
    if body_binding["argument"] in arguments:
        given = arguments[body_binding["argument"]]
        if supplied and not isinstance(given, dict):
            raise ToolFailure(f"Give {body_binding['argument']} as an object.")
        return _encode_body(body_binding, given | supplied if supplied else given)
    has_secret = any("secret" in source for source in sources.values())
    return _encode_body(body_binding, supplied) if has_secret else None


def _encode_body(body_binding: Json, value: Any) -> _Body:
    content_type = body_binding["type"]
    media_type = content_type.lower()
    if is_json_lines(media_type):
        return _Body(content_type, _json_lines(value).encode())
    if "json" in media_type:
        return _Body(content_type, compact_json(value).encode())
    if isinstance(value, str):
        return _Body(content_type, value.encode())
    if not isinstance(value, dict) or not media_type.startswith((FORM, MULTIPART)):
        raise ToolFailure(f"This API takes {content_type}; give the body as a string.")

    fields = {name: field for name, field in value.items() if field is not None}
    if media_type.startswith(MULTIPART):
        return _multipart_body(fields, body_binding["files"], body_binding.get("part_types", {}))
    pairs = []
    for name, field in fields.items():
        default_style = _JSON_STYLE if isinstance(field, dict) else _DEFAULT_FORM_STYLE
        style = body_binding["styles"].get(name, default_style)
        pairs += _pairs(name, compact_json(field) if style.get("json") else field, style)
    return _Body(content_type, "&".join(pairs).encode())


def _json_lines(value: Any) -> str:
    """Every line ends in a newline, the last one too. Text is taken to be the lines already."""
    if isinstance(value, str):
        return value.removesuffix("\n") + "\n"
    records = value if isinstance(value, list) else [value]
    return "".join(f"{compact_json(record)}\n" for record in records)


def _multipart_body(fields: Json, file_fields: list[str], part_types: dict[str, str]) -> _Body:
    boundary = secrets.token_hex(16)
    lines = []
    for name, value in fields.items():
        label = quote(name, safe="[] ")
        disposition = f'Content-Disposition: form-data; name="{label}"'
        if name in file_fields:
            disposition += f'; filename="{label}"'
        parts = value if isinstance(value, list) else [value]
        for part in parts:
            lines += [f"--{boundary}", disposition]
            if name in part_types:
                lines.append(f"Content-Type: {part_types[name]}")
            elif isinstance(part, dict):
                lines.append(f"Content-Type: {JSON}")
            lines += ["", _as_string(part)]
    lines += [f"--{boundary}--", ""]
    return _Body(f"{MULTIPART}; boundary={boundary}", "\r\n".join(lines).encode())
