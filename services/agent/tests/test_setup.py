from typing import get_args

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from anthropic.types import Model
from pydantic import ValidationError

from hivecorp_agent.settings import AgentSettings
from hivecorp_agent.store import MIGRATIONS, tables
from hivecorp_runtime.db.database import open_database
from hivecorp_testing.servers import portal


def test_migrations_make_the_tables_that_the_code_uses(storage):
    opening = open_database(AgentSettings(**storage), "agent", MIGRATIONS)
    with portal().wrap_async_context_manager(opening) as database:
        differences = portal().call(
            database.read,
            lambda conn: compare_metadata(MigrationContext.configure(conn), tables.metadata),
        )
    assert differences == []


def test_default_model_is_one_that_the_sdk_knows():
    assert AgentSettings().model in get_args(get_args(Model)[0])


def test_key_loses_its_newline_and_a_blank_one_is_none():
    assert AgentSettings(ANTHROPIC_API_KEY="key\n").anthropic_api_key.get_secret_value() == "key"
    assert AgentSettings(ANTHROPIC_API_KEY=" ").anthropic_api_key is None


@pytest.mark.parametrize(
    ("name", "value"), [("ANTHROPIC_API_KEY", "ke\ny…"), ("ANTHROPIC_BASE_URL", "localhost:8080")]
)
def test_bad_model_setting_is_refused_by_name(name, value):
    with pytest.raises(ValidationError, match=name):
        AgentSettings(**{name: value})
