"""The hive-gateway command."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hivecorp_gateway.server import listen, open_gateway
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_runtime.serving.command import argument_parser, load_settings, run

NAME = "hive-gateway"


@asynccontextmanager
async def _serving(settings: GatewaySettings) -> AsyncIterator[None]:
    with listen(settings, [settings.web_port]) as listener:
        async with open_gateway(settings, listener):
            yield


def main() -> None:
    description = "Serves the console, every RPC as JSON over HTTP, and MCP."
    argument_parser(NAME, description, GatewaySettings).parse_args()
    settings = load_settings(NAME, GatewaySettings)
    run(NAME, settings, _serving(settings))


if __name__ == "__main__":
    main()
