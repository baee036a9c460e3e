"""Addresses as text."""


def host_and_port(host: str, port: int) -> str:
    return f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}"


def address_to_call(host: str, port: int) -> str:
    """Where this machine reaches a server that listens at `host`."""
    everywhere = host.strip("[]") in ("0.0.0.0", "::")
    return host_and_port("127.0.0.1" if everywhere else host, port)
