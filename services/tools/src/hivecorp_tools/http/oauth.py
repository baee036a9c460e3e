"""Access tokens by OAuth 2's client credentials grant (RFC 6749, section 4.4)."""

import asyncio
import base64
import math
import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote_plus

import httpx2

from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.json_values import Json, as_object, as_text

_ACCESS_TOKEN = re.compile(r"[!-~]+")
_RENEW_EARLY_SECONDS = 60
_TOKENS_REMEMBERED = 8


@dataclass(repr=False)
class OAuthClient:
    """Keeps one access token, in memory only, and fetches the next when that one is due."""

    token_url: str
    client_id: str
    client_secret: str
    scope: str
    audience: str
    recent_tokens: deque[str] = field(default_factory=lambda: deque(maxlen=_TOKENS_REMEMBERED))
    """The newest is last. The others are kept to be redacted."""
    _renew_time: float = -math.inf
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def basic_credentials(self) -> str:
        pair = f"{quote_plus(self.client_id)}:{quote_plus(self.client_secret)}"
        return base64.b64encode(pair.encode()).decode()

    async def access_token(self, open_http: Callable[[], httpx2.AsyncClient]) -> str:
        """Raises ToolFailure, whose text the caller must redact."""
        async with self._lock:
            if time.monotonic() >= self._renew_time:
                asked_time = time.monotonic()
                token, seconds = self._read_grant(await self._request_grant(open_http))
                self.recent_tokens.append(token)
                self._renew_time = asked_time + max(seconds / 2, seconds - _RENEW_EARLY_SECONDS)
            return self.recent_tokens[-1]

    def discard(self, token: str) -> None:
        """Stops using a token that the API refused, unless another call has replaced it already."""
        if token == self.recent_tokens[-1]:
            self._renew_time = -math.inf

    async def _request_grant(self, open_http: Callable[[], httpx2.AsyncClient]) -> httpx2.Response:
        form = {"grant_type": "client_credentials", "scope": self.scope, "audience": self.audience}
        form = {name: value for name, value in form.items() if value}
        accept = {"accept": "application/json"}
        basic = accept | {"authorization": f"Basic {self.basic_credentials}"}
        try:
            async with open_http() as http:
                response = await http.post(self.token_url, data=form, headers=basic)
                # The RFC asks every server to take HTTP Basic, but many read only the form.
                if response.status_code in (400, 401, 403):
                    form |= {"client_id": self.client_id, "client_secret": self.client_secret}
                    response = await http.post(self.token_url, data=form, headers=accept)
        except httpx2.HTTPError as error:
            raise self._failure(f"the request failed ({type(error).__name__})") from None
        return response

    def _read_grant(self, response: httpx2.Response) -> tuple[str, float]:
        """The token, and for how many seconds it is good."""
        try:
            grant: Json = as_object(response.json())
        except (ValueError, RecursionError):
            grant = {}
        token = as_text(grant.get("access_token"))
        if not response.is_success or not _ACCESS_TOKEN.fullmatch(token):
            reasons = [as_text(grant.get(key)) for key in ("error", "error_description")]
            reason = ": ".join(filter(None, reasons)) or "no access_token"
            raise self._failure(f"it answered HTTP {response.status_code} ({reason})")
        seconds = as_text(grant.get("expires_in"))
        return token, float(seconds) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", seconds) else math.inf

    def _failure(self, cause: str) -> ToolFailure:
        return ToolFailure(
            f"The call was not sent, for lack of an access token from {self.token_url}: {cause}. "
            "If this lasts, an admin must check the source's token URL, client id, secret and "
            "scopes."
        )
