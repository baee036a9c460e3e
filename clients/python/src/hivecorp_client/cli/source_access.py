"""The flags of `hive sources` that say what goes with each request: secrets and fixed values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

from hive.tools.v1 import tools_pb2 as pb

_WAYS = (
    "bearer, basic, api-key, oauth, header:NAME, header:NAME:PREFIX, query:NAME or parameter:NAME"
)
_KINDS = {
    "bearer": pb.Credential.BEARER,
    "basic": pb.Credential.BASIC,
    "api-key": pb.Credential.API_KEY,
    "oauth": pb.Credential.OAUTH_CLIENT,
}

Secrets = Annotated[
    list[str] | None,
    typer.Option(
        "--secret",
        metavar="NAME",
        help="The name, never the value, of a secret that the service holds: shop for "
        "HIVE_SECRET_SHOP. It is sent as a bearer token unless --auth says otherwise. "
        "Repeat both for several.",
    ),
]
Auths = Annotated[list[str] | None, typer.Option("--auth", metavar="HOW", help=f"{_WAYS}.")]
ClientId = Annotated[str, typer.Option(help="For --auth oauth: the client's id.")]
TokenUrl = Annotated[
    str, typer.Option(help="For --auth oauth: where tokens come from; by default, the document's.")
]
Scopes = Annotated[
    list[str] | None, typer.Option("--scope", help="For --auth oauth: a scope. Repeatable.")
]
Audience = Annotated[str, typer.Option(help="For --auth oauth, if the provider needs one.")]
Headers = Annotated[
    list[str] | None,
    typer.Option(
        "--header", metavar="NAME:VALUE", help="A header for every request; no secret. Repeatable."
    ),
]
Arguments = Annotated[
    list[str] | None,
    typer.Option(
        "--argument",
        metavar="NAME=VALUE",
        help="A parameter or body field that Hive fills in, in place of the model. Repeatable.",
    ),
]


@dataclass(frozen=True)
class OAuthFlags:
    client_id: str
    token_url: str
    scopes: list[str] | None
    audience: str


def add_credentials(
    source: pb.Source, secrets: Sequence[str] | None, auths: Sequence[str] | None, oauth: OAuthFlags
) -> None:
    """Pairs each --secret with the --auth in the same position."""
    names = [name for name in secrets or [] if name]
    if auths and not names:
        raise typer.BadParameter("--auth says how a secret is sent; name one with --secret")
    if not auths and len(names) == 1:
        auths = ["oauth" if oauth.client_id else "bearer"]
    if len(auths or []) != len(names):
        raise typer.BadParameter("with several secrets, give one --auth for each --secret")
    pairs = zip(names, auths or [], strict=True)
    credentials = [_credential(name, auth, oauth) for name, auth in pairs]
    uses_oauth = any(each.kind == pb.Credential.OAUTH_CLIENT for each in credentials)
    if not uses_oauth and any(vars(oauth).values()):
        raise typer.BadParameter(
            "--client-id, --token-url, --scope and --audience go with --secret NAME --auth oauth"
        )
    if credentials:
        source.credential.CopyFrom(credentials[0])
        source.credentials.extend(credentials[1:])


def add_fixed_values(
    source: pb.Source, headers: Sequence[str] | None, arguments: Sequence[str] | None
) -> None:
    for name, value in _pairs("--header", headers, ":").items():
        source.fixed_headers[name] = value.strip()
    source.fixed_arguments.update(_pairs("--argument", arguments, "="))


def _credential(secret: str, auth: str, oauth: OAuthFlags) -> pb.Credential:
    credential = pb.Credential(secret=secret, kind=pb.Credential.API_KEY)
    how, _, name = (auth or "bearer").partition(":")
    match how.lower():
        case kind if kind in _KINDS and not name:
            credential.kind = _KINDS[kind]
        case "header" if name:
            credential.header, _, prefix = name.partition(":")
            credential.prefix = prefix.lstrip()
        case "query" | "parameter" as place if name:
            setattr(credential, place, name)
        case _:
            raise typer.BadParameter(f"--auth is {_WAYS}")
    if credential.kind == pb.Credential.OAUTH_CLIENT:
        credential.client_id = oauth.client_id
        credential.token_url = oauth.token_url
        credential.scopes.extend(oauth.scopes or [])
        credential.audience = oauth.audience
    return credential


def _pairs(flag: str, values: Sequence[str] | None, separator: str) -> dict[str, str]:
    pairs = {}
    for text in filter(None, values or []):
        name, found, value = text.partition(separator)
        name = name.strip()
        if not (name and found):
            raise typer.BadParameter(f"{flag} is written NAME{separator}VALUE")
        if name in pairs:
            raise typer.BadParameter(f"{flag} {name} is given twice; give it once")
        pairs[name] = value
    return pairs
