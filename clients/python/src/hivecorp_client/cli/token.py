"""hive token"""

import os
import re
import time
from typing import Annotated

import typer

from hivecorp_client.cli import exit_codes
from hivecorp_client.cli.options import Json
from hivecorp_client.cli.output import echo_error, echo_result, hint

app = typer.Typer(help="Bearer tokens, for services that have HIVE_AUTH_SECRET.")

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SHORTEST_SECRET = 32


def _check_length(value: str) -> str:
    if not 0 < len(value.encode()) <= 255:
        raise typer.BadParameter("it must have 1 to 255 bytes")
    return value


@app.command()
def create(
    user: Annotated[str, typer.Argument(callback=_check_length, help="Whose token it is.")],
    company: Annotated[
        str, typer.Option(callback=_check_length, help="Their company.")
    ] = "default",
    roles: Annotated[
        list[str] | None,
        typer.Option("--role", metavar="ROLE", help="A role they may act as; '*' is every role."),
    ] = None,
    rooms: Annotated[
        list[str] | None,
        typer.Option("--room", metavar="PATTERN", help="A room they may enter; * is any text."),
    ] = None,
    approve: Annotated[bool, typer.Option("--approve", help="May decide on tool calls.")] = False,
    admin: Annotated[bool, typer.Option("--admin", help="May do everything.")] = False,
    expires: Annotated[str, typer.Option(help="Its lifetime, such as 15m, 12h or 90d.")] = "30d",
    as_json: Json = False,
) -> None:
    """Sign a token with HIVE_AUTH_SECRET. No service is called, and nothing is stored.

    \b
    export HIVE_TOKEN=$(hive token create ops-lead --role CTO --room 'ops-*' --approve)
    """
    import jwt  # with its cryptography, too slow to load for every command

    lifetime = re.fullmatch(r"([1-9]\d{0,5})([smhd])", expires.strip().lower())
    if not lifetime:
        raise typer.BadParameter("--expires is a number and s, m, h or d, such as 90d")
    secret = os.getenv("HIVE_AUTH_SECRET", "")
    if len(secret) < _SHORTEST_SECRET:
        echo_error(
            f"set HIVE_AUTH_SECRET to the services' own secret, of {_SHORTEST_SECRET} characters "
            "or more; `openssl rand -hex 32` makes a new one"
        )
        raise typer.Exit(exit_codes.FAILED)
    amount, unit = lifetime.groups()
    claims = {
        "sub": user,
        "company": company,
        "roles": roles or [],
        "rooms": rooms or [],
        "approve": approve,
        "admin": admin,
        "aud": os.getenv("HIVE_AUTH_AUDIENCE") or "hive",
        "exp": int(time.time()) + int(amount) * _SECONDS[unit],
    }
    token = jwt.encode(claims, secret, "HS256")
    echo_result({"token": token, "claims": claims}, as_json, token)
    if not (admin or (roles and rooms)):
        hint("To chat, a token needs both a --role and a --room, or else --admin.", "yellow")
