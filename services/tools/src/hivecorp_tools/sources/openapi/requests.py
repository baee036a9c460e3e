"""From a call's arguments to the HTTP request that its operation declares."""

import secrets
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from hivecorp_tools.definitions import Json, ToolFailure
from hivecorp_tools.importing.fitting import compact
from hivecorp_tools.importing.inputs import FORM, MULTIPART, PLACEHOLDER

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}
_FORM_FIELD = {"style": "form", "explode": True}
_PATH_CHARACTERS = "/%:@!$&'()*+,;="


class Request(NamedTuple):
    url: str
    headers: dict[str, bytes]
    content: bytes | None


def build_request(binding: Json, arguments: Json) -> Request:
    in_path, query, cookies = {}, [], []
    headers = {"accept": b"application/json, */*;q=0.8"}
    for parameter in binding["parameters"]:
        name, value = parameter["name"], arguments.get(parameter["argument"])
        if value is not None and parameter.get("json"):
            value = compact(value)
        if parameter["in"] == "path":
            in_path[name] = _path_value(name, value, parameter)
        elif value is None:
            continue
        elif parameter["in"] == "query":
            query += _pairs(name, value, parameter)
        elif parameter["in"] == "cookie":
            cookies += _pairs(name, value, parameter)
        else:
            headers[name] = _header_value(name, value, parameter["explode"])
    if cookies:
        headers["cookie"] = "; ".join(cookies).encode()

    # Some documents tell operations of one path apart by a query or a fragment in it.
    template, _, fixed_query = binding["path"].partition("#")[0].partition("?")
    path, fixed_query = _filled(template, in_path), _filled(fixed_query, in_path)
    if {".", ".."} & set(path.split("/")):
        raise ToolFailure('A path argument can\'t be "." or "..", which would name another path.')
    url = binding["server"].rstrip("/") + path
    if search := "&".join(filter(None, [fixed_query, *query])):
        url += f"?{search}"

    content = None
    if (body := binding.get("body")) and (value := _body_value(body, arguments)):
        media_type, content = _encoded(body, *value)
        headers["content-type"] = media_type.encode()
    return Request(url, headers, content)


def _filled(template: str, values: dict[str, str]) -> str:
    parts = PLACEHOLDER.split(template)
    return "".join(
        values[part] if number % 2 else quote(part, _PATH_CHARACTERS)
        for number, part in enumerate(parts)
    )


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return value if isinstance(value, str) else compact(value)


def _escaped(value: Any) -> str:
    return quote(_text(value), safe="")


def _items(value: Any, explode: bool, write: Any = _escaped) -> list[str]:
    """The pieces between a style's delimiters."""
    if isinstance(value, dict):
        pairs = [(write(key), write(each)) for key, each in value.items()]
        return ["=".join(pair) for pair in pairs] if explode else [x for p in pairs for x in p]
    return [write(each) for each in (value if isinstance(value, list) else [value])]


def _path_value(name: str, value: Any, parameter: Json) -> str:
    style, explode = parameter["style"], parameter["explode"]
    if value is None or not any(items := _items(value, explode)):
        raise ToolFailure(f"{parameter['argument']} is empty, which would name another path.")
    if style == "label":
        return "." + ("." if explode else ",").join(items)
    if style == "matrix":
        return "".join(f";{pair}" for pair in _pairs(name, value, parameter))
    return _DELIMITERS.get(style, ",").join(items)


def _pairs(name: str, value: Any, parameter: Json) -> list[str]:
    if parameter["style"] == "deepObject":
        return list(_bracketed(name, value))
    if not parameter["explode"]:
        delimiter = _DELIMITERS.get(parameter["style"], ",")
        return [f"{_escaped(name)}={delimiter.join(_items(value, False))}"]
    items = _items(value, True)
    return items if isinstance(value, dict) else [f"{_escaped(name)}={item}" for item in items]


def _bracketed(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", each)
    elif value is not None:
        yield f"{_escaped(name)}={_escaped(value)}"


def _header_value(name: str, value: Any, explode: bool) -> bytes:
    text = ",".join(_items(value, explode, _text))
    if not text.isprintable():
        raise ToolFailure(f"{name} is sent as a header, so it must be one line of text.")
    return text.strip().encode()


def _body_value(body: Json, arguments: Json) -> tuple[Any] | None:
    """In a tuple, because a body of `null` is not the same as none."""
    if "argument" in body:
        return (arguments[body["argument"]],) if body["argument"] in arguments else None
    fields = {name: arguments[name] for name in body["fields"] if name in arguments}
    return (fields,) if fields or body["required"] else None


def _encoded(body: Json, value: Any) -> tuple[str, bytes]:
    media_type = body["type"].lower()
    if "json" in media_type:
        return body["type"], compact(value).encode()
    if not isinstance(value, dict) or not media_type.startswith((FORM, MULTIPART)):
        if not isinstance(value, str):
            raise ToolFailure(f"This API takes {body['type']}; give the body as a string.")
        return body["type"], value.encode()
    fields = {name: each for name, each in value.items() if each is not None}
    if media_type.startswith(MULTIPART):
        return _multipart(fields, body["files"])
    pairs = []
    for name, each in fields.items():
        style = body["styles"].get(name, _FORM_FIELD)
        pairs += _pairs(name, compact(each) if style.get("json") else each, style)
    return body["type"], "&".join(pairs).encode()


def _multipart(fields: Json, files: list[str]) -> tuple[str, bytes]:
    boundary, parts = secrets.token_hex(16), []
    for name, value in fields.items():
        label = quote(name, safe="[] ")
        heading = f'form-data; name="{label}"' + (f'; filename="{label}"' if name in files else "")
        for each in value if isinstance(value, list) else [value]:
            kind = "Content-Type: application/json\r\n" if isinstance(each, dict) else ""
            parts.append(
                f"--{boundary}\r\nContent-Disposition: {heading}\r\n{kind}\r\n{_text(each)}\r\n"
            )
    return f"{MULTIPART}; boundary={boundary}", f"{''.join(parts)}--{boundary}--\r\n".encode()
