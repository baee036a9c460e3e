"""Bearer tokens: checking callers', and signing those with which services call each other."""

import asyncio
import json
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import jwt

from hivecorp_runtime.auth.identity import LOCAL_ADMIN, Caller
from hivecorp_runtime.errors import Unauthenticated, Unavailable
from hivecorp_runtime.settings import ServerSettings

_SERVICE_KEY_ID = "hive-service"
_SERVICE_TOKEN_SECONDS = 120
_CLOCK_SKEW_SECONDS = 10
_PROVIDER_TIMEOUT_SECONDS = 5
_PROVIDER_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "ES256", "ES384", "EdDSA"]


class Tokens:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        secret = settings.service_secret or settings.auth_secret
        self._service_secret = secret.get_secret_value() if secret else ""
        # Threads of their own: a provider that hangs must not hold up tools, nor they a sign-in.
        self._key_threads = ThreadPoolExecutor(4, "oidc-keys")

    def on_behalf_of(self, caller: Caller, service: str) -> str:
        """A short-lived token naming the caller and the service; empty without authentication."""
        if not self._settings.authenticates:
            return ""
        claims = caller.to_claims() | {
            "act": {"sub": service},
            "aud": _SERVICE_KEY_ID,
            "exp": int(time.time()) + _SERVICE_TOKEN_SECONDS,
        }
        if caller.approver:
            claims["approver"] = caller.approver.to_claims()
        return jwt.encode(claims, self._service_secret, "HS256", {"kid": _SERVICE_KEY_ID})

    async def authenticate(self, authorization: str) -> Caller:
        if not self._settings.authenticates:
            return LOCAL_ADMIN
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthenticated(
                "send the header `authorization: Bearer <token>`; `hive token create` makes one",
                reason="TOKEN_MISSING",
            )
        try:
            return await self._verify(token.strip())
        except jwt.ExpiredSignatureError:
            raise Unauthenticated(
                "the token has expired; get a new one", reason="TOKEN_EXPIRED"
            ) from None
        except (jwt.PyJWKClientConnectionError, OSError) as error:
            raise Unavailable(
                f"the keys of HIVE_OIDC_ISSUER can't be fetched; try again ({error})",
                reason="ISSUER_UNAVAILABLE",
            ) from None
        except (jwt.PyJWTError, ValueError) as error:
            raise Unauthenticated(
                f"the token is not valid: {error}", reason="TOKEN_INVALID"
            ) from None

    async def _verify(self, token: str) -> Caller:
        settings = self._settings
        # The header only picks the key. Each key is bound to its own algorithms and audience.
        header = jwt.get_unverified_header(token)
        if header.get("kid") == _SERVICE_KEY_ID:
            claims = _decode(token, self._service_secret, ["HS256"], _SERVICE_KEY_ID, "act")
            return _service_caller(claims)
        if settings.oidc_issuer and header.get("alg") in _PROVIDER_ALGORITHMS:
            key = await asyncio.get_running_loop().run_in_executor(
                self._key_threads, lambda: self._provider.get_signing_key_from_jwt(token)
            )
            claims = _decode(token, key, _PROVIDER_ALGORITHMS, settings.auth_audience, "iss")
            if str(claims["iss"]).rstrip("/") != settings.oidc_issuer.rstrip("/"):
                raise jwt.InvalidIssuerError("it is from another issuer")
            return _provider_caller(claims, settings, token)
        if not settings.auth_secret:
            raise jwt.InvalidAlgorithmError("it is not signed with the OIDC provider's keys")
        secret = settings.auth_secret.get_secret_value()
        claims = _decode(token, secret, ["HS256"], settings.auth_audience)
        return Caller.from_claims(claims, token=token)

    @cached_property
    def _provider(self) -> jwt.PyJWKClient:
        url = f"{str(self._settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration"
        with urllib.request.urlopen(url, timeout=_PROVIDER_TIMEOUT_SECONDS) as response:
            try:
                keys_url = json.load(response)["jwks_uri"]
            except (ValueError, LookupError, TypeError):
                raise OSError(f"{url} names no jwks_uri") from None
        return jwt.PyJWKClient(keys_url, timeout=_PROVIDER_TIMEOUT_SECONDS)


def _service_caller(claims: dict[str, Any]) -> Caller:
    """Only a service's token can name an approver."""
    caller = Caller.from_claims(claims, via=claims["act"]["sub"])
    if "approver" in claims:
        return replace(caller, approver=Caller.from_claims(claims["approver"]))
    return caller


def _provider_caller(claims: dict[str, Any], settings: ServerSettings, token: str) -> Caller:
    """A claim that the provider names differently is read under that name alone."""
    names = settings.oidc_claims
    renamed = {name: value for name, value in claims.items() if name not in names}
    renamed |= {ours: claims[theirs] for ours, theirs in names.items() if theirs in claims}
    try:
        return Caller.from_claims(renamed, token=token)
    except ValueError as error:
        raise ValueError(f"{error}; check its name in HIVE_OIDC_CLAIMS") from None


def _decode(
    token: str, key: str | jwt.PyJWK, algorithms: list[str], audience: str, *required: str
) -> dict[str, Any]:
    return jwt.decode(
        token,
        key,
        algorithms,
        audience=audience,
        leeway=_CLOCK_SKEW_SECONDS,
        options={"require": ["exp", *required]},
    )
