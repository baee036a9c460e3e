"""The bot's settings, read from HIVE_MATRIX_* variables."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict


class Member(BaseModel):
    """A Matrix user's identity and rights in Hive."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_min_length=1, str_max_length=255)

    roles: tuple[str, ...]
    approve: bool = False
    company: str = "default"
    user: str | None = None

    def may_act_as(self, role: str) -> bool:
        return any(own.casefold() in ("*", role.casefold()) for own in self.roles)


class MatrixSettings(BaseSettings):
    """A field's docstring is its line in `--help` and in the settings reference."""

    model_config = SettingsConfigDict(
        env_prefix="HIVE_MATRIX_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    homeserver: HttpUrl
    """The URL of the homeserver's client API, such as https://matrix.example.org. Required."""
    access_token: SecretStr
    """An access token of the bot's Matrix account. Required."""
    users: dict[str, Member | None] = Field(min_length=1)
    """Who may use the bot, as JSON: {"@ops-lead:example.org": {"roles": ["*"], "approve": true}}.
    An entry may also name a `company` and a Hive `user`. "*:example.org" stands for everyone else
    on that server, and null leaves a user out. Required."""
    auth_secret: SecretStr | None = Field(None, min_length=32, validation_alias="HIVE_AUTH_SECRET")
    """The services' shared secret, with which the bot signs each person's token."""
    auth_audience: str = Field("hive", validation_alias="HIVE_AUTH_AUDIENCE")
    """The `aud` claim of those tokens."""
    agent: str = "cto"
    """The agent that answers when a message names none."""
    guest_history: bool = True
    """Store what people outside HIVE_MATRIX_USERS write in a room's history too."""
    max_file_bytes: int = Field(512 * 1024, ge=1)
    """The largest attached file that is read."""
    max_exchanges: int = Field(25, ge=1)
    """How often in a row a sender may answer the bot within a minute before it falls silent."""
    data_dir: Path = Path(".hive/matrix")
    """The folder in which the bot notes how far it has got."""
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"
    """debug, info, warning or error."""

    def member(self, user_id: str, company: str | None = None) -> Member | None:
        """The user's identity, or None for a guest: one who is not listed, or not of `company`."""
        server = user_id.partition(":")[2]
        found = self.users.get(user_id if user_id in self.users else f"*:{server}")
        if found is None or (company is not None and found.company != company):
            return None
        return found.model_copy(update={"user": found.user or user_id})

    @field_validator("users")
    @classmethod
    def _names_users(cls, users: dict[str, Member | None]) -> dict[str, Member | None]:
        for name in users:
            if not re.fullmatch(r"(\*|@[^\s:*]+):[^\s*]+", name):
                raise ValueError(f'write "{name}" as "@name:example.org" or "*:example.org"')
        return users

    @model_validator(mode="after")
    def _keeps_companies_apart(self) -> Self:
        companies = {member.company for member in self.users.values() if member}
        if companies - {"default"} and not self.auth_secret:
            raise ValueError(
                "HIVE_MATRIX_USERS names a company, but without authentication Hive has only "
                "`default`; give the services and the bot the same HIVE_AUTH_SECRET"
            )
        return self

    @field_validator("access_token")
    @classmethod
    def _is_one_word(cls, token: SecretStr) -> SecretStr:
        # A secret that was made from a file often ends with a line break.
        word = token.get_secret_value().strip()
        if not re.fullmatch(r"[!-~]+", word):
            raise ValueError("it holds a space or a letter that no token has; copy it again")
        return SecretStr(word)


def variable(name: str) -> str:
    """The environment variable of a field, given its name or its alias."""
    return name if name.isupper() else f"HIVE_MATRIX_{name.upper()}"


def describe() -> Iterator[tuple[str, str, str]]:
    """Each setting's variable, default and meaning."""
    for name, field in MatrixSettings.model_fields.items():
        default = "" if field.is_required() or field.default is None else field.default
        yield (
            variable(str(field.validation_alias or name)),
            str(default).lower(),
            " ".join((field.description or "").split()),
        )
