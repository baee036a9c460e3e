"""The settings that every service has, read from HIVE_* variables."""

import ipaddress
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, FilePath, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 1024 * 1024

Port = Annotated[int, Field(ge=0, le=65535)]
ClaimName = Literal["sub", "company", "roles", "rooms", "approve", "admin"]
_AnyCase = BeforeValidator(lambda value: str(value).lower())


class ProcessSettings(BaseSettings):
    """What the gateway shares with the gRPC services.

    A field's docstring is its line in `--help` and in the settings reference.
    """

    model_config = SettingsConfigDict(
        env_prefix="HIVE_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    host: str = "127.0.0.1"
    """The address to listen on. Beyond loopback it needs authentication."""
    allow_unauthenticated: bool = False
    """Listen beyond loopback without authentication, which makes everyone an admin."""
    tls_cert_file: FilePath | None = None
    """A PEM certificate chain. With it the service speaks TLS, also when it calls the others."""
    tls_key_file: FilePath | None = None
    """The certificate's PEM private key."""
    tls_ca_file: FilePath | None = None
    """The PEM roots trusted when calling other services over TLS; the system's if unset."""

    max_text_bytes: int = Field(MIB, ge=1024)
    """The longest text in a request."""
    max_document_bytes: int = Field(32 * MIB, ge=1024)
    """The largest source document, and roughly the largest request."""
    shutdown_grace_seconds: float = Field(10, ge=0)
    """How long calls under way may take to finish after SIGTERM."""

    log_level: Annotated[Literal["debug", "info", "warning", "error"], _AnyCase] = "info"
    """debug (which logs every call), info, warning or error."""
    log_format: Annotated[Literal["auto", "json", "text"], _AnyCase] = "auto"
    """json, text, or auto: text on a terminal and JSON elsewhere."""
    log_text: bool = False
    """Log error messages too, which may quote what users wrote."""
    metrics_port: Port | None = None
    """The port of the Prometheus endpoint; off if unset."""
    otlp_endpoint: str | None = Field(None, pattern=r"^https?://")
    """An OTLP/gRPC collector for traces, such as http://collector:4317; off if unset."""

    @property
    def max_request_bytes(self) -> int:
        return max(self.max_document_bytes, self.max_text_bytes) + MIB

    @property
    def is_on_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    @model_validator(mode="after")
    def _has_whole_tls_pair(self) -> Self:
        if bool(self.tls_cert_file) != bool(self.tls_key_file):
            raise ValueError("set both HIVE_TLS_CERT_FILE and HIVE_TLS_KEY_FILE, or neither")
        return self


class ServerSettings(ProcessSettings):
    """What every gRPC service has."""

    port: Port = 50051
    """The gRPC port; 0 picks a free one."""
    data_dir: Path = Path(".hive")
    """The folder for SQLite databases and other local state."""
    database_url: SecretStr | None = None
    """A postgresql:// URL, to use in place of SQLite. Each service makes its own schema there."""
    database_connections: int = Field(8, ge=2, le=256)
    """How many database connections a service may hold."""
    database_statement_seconds: int = Field(300, ge=1, le=86_400)
    """How long one statement may take on PostgreSQL, such as a purge's. Migrations are exempt."""

    auth_secret: SecretStr | None = Field(None, min_length=32)
    """The shared secret that signs callers' tokens (HS256); 32 characters or more."""
    oidc_issuer: str | None = Field(None, pattern=r"^https?://")
    """The URL of an OIDC provider whose tokens are accepted."""
    oidc_claims: dict[ClaimName, Annotated[str, Field(min_length=1)]] = {}
    """The provider's names for Hive's claims, where they differ, as JSON:
    {"roles": "https://example.com/roles"}."""
    auth_audience: str = "hive"
    """The `aud` claim that callers' tokens must carry."""
    service_secret: SecretStr | None = Field(None, min_length=32)
    """The secret that signs calls between services; HIVE_AUTH_SECRET if unset."""
    health_port: Port | None = None
    """A second port that serves health alone and without TLS, for probes."""

    rate_limit: float | None = Field(None, ge=0)
    """Calls a second for each caller; 0 is no limit. Unset: 100 with authentication, else 0."""
    max_concurrent_calls: int = Field(256, ge=1)
    """Unary calls that a service works on at once. Past it, a company that has its share of them
    gets RESOURCE_EXHAUSTED."""
    max_open_streams: int = Field(1024, ge=1)
    """Streams that a service keeps open at once. Past it, a company that has its share of them
    gets RESOURCE_EXHAUSTED."""
    max_batch_items: int = Field(1000, ge=1)
    """The most items in a repeated field of a request."""
    max_json_depth: int = Field(64, ge=1, le=200)
    """The deepest nesting in JSON or YAML."""
    request_id_days: float = Field(7, gt=0)
    """How long a request id is remembered."""

    @property
    def authenticates(self) -> bool:
        return bool(self.auth_secret or self.oidc_issuer)

    @field_validator("database_url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        schemes = ("postgresql://", "postgres://", "postgresql+psycopg://")
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError("must begin with postgresql://; for SQLite, set HIVE_DATA_DIR instead")
        return url

    @model_validator(mode="after")
    def _is_safe_to_serve(self) -> Self:
        if not (self.authenticates or self.allow_unauthenticated or self.is_on_loopback):
            raise ValueError(
                f"HIVE_HOST={self.host} would make everyone who can reach it an admin; set "
                "HIVE_AUTH_SECRET or HIVE_OIDC_ISSUER, or else HIVE_ALLOW_UNAUTHENTICATED=true"
            )
        if self.oidc_issuer and not (self.service_secret or self.auth_secret):
            raise ValueError("HIVE_OIDC_ISSUER needs HIVE_SERVICE_SECRET, to sign onward calls")
        return self
