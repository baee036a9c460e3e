"""Building the HTTP request for a call, by the serialization styles of OpenAPI."""

import secrets
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.importing.inputs import FORM, MULTIPART, PLACEHOLDER
from hivecorp_tools.json_values import Json, compact_json

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}
_DEFAULT_FORM_STYLE = {"style": "form", "explode": True}
_PATH_CHARACTERS = "/%:@!$&'()*+,;="


class HttpRequest(NamedTuple):
    url: str
    headers: dict[str, bytes]
    content: bytes | None


class _Body(NamedTuple):
    content_type: str
    content: bytes


def build_request(binding: Json, arguments: Json) -> HttpRequest:
    path_values, query, cookies = {}, [], []
    headers = {"accept": b"application/json, */*;q=0.8"}
    for parameter in binding["parameters"]:
        name = parameter["name"]
        value = arguments.get(parameter["argument"])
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
    if cookies:
        headers["cookie"] = "; ".join(cookies).encode()

    url = _url(binding, path_values, query)
    body = _body(binding["body"], arguments) if "body" in binding else None
    if body is None:
        return HttpRequest(url, headers, None)
    headers["content-type"] = body.content_type.encode()
    return HttpRequest(url, headers, body.content)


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
        raise ToolFailure(f"{parameter['argument']} is empty, which would name another path.")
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


def _body(body_binding: Json, arguments: Json) -> _Body | None:
    """The body is either one argument, or an object whose fields are arguments."""
    if "argument" in body_binding:
        name = body_binding["argument"]
        return _encode_body(body_binding, arguments[name]) if name in arguments else None
    fields = {name: arguments[name] for name in body_binding["fields"] if name in arguments}
    return _encode_body(body_binding, fields) if fields or body_binding["required"] else None


def _encode_body(body_binding: Json, value: Any) -> _Body:
    content_type = body_binding["type"]
    media_type = content_type.lower()
    if "json" in media_type:
        return _Body(content_type, compact_json(value).encode())
    if isinstance(value, str):
        return _Body(content_type, value.encode())
    if not isinstance(value, dict) or not media_type.startswith((FORM, MULTIPART)):
        raise ToolFailure(f"This API takes {content_type}; give the body as a string.")

    fields = {name: field for name, field in value.items() if field is not None}
    if media_type.startswith(MULTIPART):
        return _multipart_body(fields, body_binding["files"])
    pairs = []
    for name, field in fields.items():
        style = body_binding["styles"].get(name, _DEFAULT_FORM_STYLE)
        pairs += _pairs(name, compact_json(field) if style.get("json") else field, style)
    return _Body(content_type, "&".join(pairs).encode())


def _multipart_body(fields: Json, file_fields: list[str]) -> _Body:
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
            if isinstance(part, dict):
                lines.append("Content-Type: application/json")
            lines += ["", _as_string(part)]
    lines += [f"--{boundary}--", ""]
    return _Body(f"{MULTIPART}; boundary={boundary}", "\r\n".join(lines).encode())
